"""The record's tables, in SQL that SQLite and PostgreSQL share.

A passage's `number` is never used again, and its rows never change: an edit deletes them and writes new
ones, and only which namesake it means is changed in place. A document's `number` is its first passage's,
and a file's passages are numbered in one run.
"""

TABLES = {
    "meta": "(key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # The log of changes: each block of passage numbers, with a mark of its last change.
    "changes": "(block INTEGER PRIMARY KEY, mark TEXT NOT NULL)",
    "files": """(name TEXT, added INTEGER, digest TEXT, tag TEXT, reader INTEGER, problems TEXT,
        start INTEGER, stop INTEGER, PRIMARY KEY (name, added))""",
    # What the parser found in each file, so that a rename is not parsed again; or what a program gave.
    "parsed": "(name TEXT, added INTEGER, contents BLOB, PRIMARY KEY (name, added))",
    "renames": "(old TEXT PRIMARY KEY, new TEXT NOT NULL)",
    "documents": """(number INTEGER PRIMARY KEY, size INTEGER, id TEXT, name TEXT, file TEXT, title TEXT,
        kind TEXT, date TEXT, date_source TEXT, language TEXT, fields TEXT, digest TEXT)""",
    "passages": "(number INTEGER PRIMARY KEY, id TEXT, document TEXT, title TEXT, location TEXT, text TEXT)",
    # Apart from the text, since a search reads thousands of these and few of those.
    "analyses": """(number INTEGER PRIMARY KEY, key INTEGER, section INTEGER, work INTEGER,
        terms BLOB, title_terms BLOB, links BLOB, meaning BLOB)""",
    "mentions": """(number INTEGER, place INTEGER, key INTEGER, spelling TEXT, uses INTEGER, about REAL,
        sure INTEGER, inside INTEGER, alone INTEGER, common INTEGER, alias_of INTEGER, short_for INTEGER,
        namesake INTEGER, split_from INTEGER, basis INTEGER, PRIMARY KEY (number, place)) WITHOUT ROWID""",
    "relationships": """(number INTEGER, place INTEGER, source INTEGER, target INTEGER, weight REAL,
        description TEXT, PRIMARY KEY (number, place)) WITHOUT ROWID""",
    "vectors": """(number INTEGER, embedder TEXT, key INTEGER, vector BLOB,
        PRIMARY KEY (number, embedder)) WITHOUT ROWID""",
    # What depends on the whole collection is kept as counts, and `names` has what follows from them.
    "lower_case": "(key INTEGER PRIMARY KEY, passages INTEGER)",
    "names": """(key INTEGER PRIMARY KEY, counts TEXT, alias_of INTEGER, spelling TEXT,
        entity INTEGER, title TEXT, type TEXT, listed INTEGER, passages INTEGER, candidate INTEGER)""",
    # What a model made of a name in a sample of its passages. It is stale if any of its passages changed.
    "judgements": "(key INTEGER PRIMARY KEY, model TEXT, sample INTEGER, verdict TEXT, stale INTEGER)",
    # What people have said of entities. One that was undone keeps its number, and is empty.
    "corrections": "(number INTEGER PRIMARY KEY, correction TEXT, checksum INTEGER)",
    "communities": "(entity INTEGER PRIMARY KEY, path BLOB)",
    # A graph that a model built: its entities and reports for search, and GraphRAG's tables as they are.
    "descriptions": "(key INTEGER PRIMARY KEY, title TEXT, type TEXT, description TEXT)",
    "reports": "(community INTEGER PRIMARY KEY, title TEXT, summary TEXT, meaning BLOB)",
    "graphrag_tables": "(name TEXT PRIMARY KEY, parquet BLOB)",
    "cells": "(document TEXT, key TEXT, value TEXT, PRIMARY KEY (document, key))",
}

INDEXES = {
    "files_with_problems": "files (name) WHERE problems != '[]'",
    "documents_by_name": "documents (name)",
    "passages_by_id": "passages (id)",
    "names_by_target": "names (alias_of) WHERE alias_of != 0",
}

# The tables with rows for each passage, which go when it does.
OF_PASSAGES = ("documents", "passages", "analyses", "mentions", "relationships", "vectors")
# Search structures are kept, and changes logged, by blocks of this many passage numbers.
BLOCK = 4096


def statements() -> list[str]:
    return [
        *(f"CREATE TABLE IF NOT EXISTS {name} {columns}" for name, columns in TABLES.items()),
        *(f"CREATE INDEX IF NOT EXISTS {name} ON {target}" for name, target in INDEXES.items()),
    ]
