"""A graph that a model extracted, joined with the names that we find in the same passages."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...index.arrays import Array, Ragged, find
from ...index.phrases import phrase_key
from ...index.records import Tables
from .entities import Entities, link_rows, merged_links
from .extraction import Relationships


def with_model_entities(found: Entities, tables: Tables) -> Entities:
    """The table's entities in its own order. Names that the model missed still link passages, unlisted."""
    names = tables.entities["title"].combine_chunks().cast(pa.large_string())
    keys = np.fromiter(map(phrase_key, names.to_pylist()), np.uint64)
    known, first = np.unique(keys, return_index=True)
    same = find(known, found.alias_keys)
    node = np.full(len(found.keys), -1)
    node[found.alias_nodes[same >= 0]] = first[same[same >= 0]]
    own = find(known, found.keys)
    node[own >= 0] = first[own[own >= 0]]
    missed = node < 0
    node[missed] = len(keys) + np.arange(missed.sum())

    mentions, links = found.mentions.copy(), found.links.copy()
    mentions["node"], links["node"] = node[mentions["node"]], node[links["node"]]
    extracted = _passage_rows(tables.entities, tables)
    alias_keys, alias = np.unique(np.concatenate([known, found.alias_keys]), return_index=True)
    return Entities(
        keys=np.concatenate([keys, found.keys[missed]]),
        names=names,
        alias_keys=alias_keys,
        alias_nodes=np.concatenate([first, node[found.alias_nodes]])[alias],
        alias_names=pa.concat_arrays([names.take(first), found.alias_names]).take(alias),
        types=tables.entities["type"].combine_chunks(),
        mentions=mentions,
        links=merged_links(links, link_rows(extracted.values, extracted.owners, 0, 1)),
    )


def model_relationships(tables: Tables) -> Relationships:
    table, names = tables.relationships, tables.entities["title"]
    return Relationships(
        source=_rows(table["source"], names),
        target=_rows(table["target"], names),
        weight=table["weight"].to_numpy(),
        descriptions=pc.dictionary_encode(table["description"].combine_chunks()),
        passages=_passage_rows(table, tables),
    )


def _passage_rows(table: pa.Table, tables: Tables) -> Ragged:
    lists = table["text_unit_ids"].combine_chunks()
    rows = _rows(lists.flatten(), tables.text_units["id"])
    owners = pc.list_parent_indices(lists).to_numpy()
    return Ragged.grouped(owners[rows >= 0], rows[rows >= 0], len(table))


def _rows(values: pa.Array, column: pa.ChunkedArray) -> Array:
    return np.asarray(pc.index_in(values, value_set=column.combine_chunks()).fill_null(-1))
