"""Entities against people's labels in GUM; or a folder's top entities, and the time that typing takes."""

import re
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from harness import arguments, print_table, read_rows

from graphcrew.index.whole_graph import whole_graph
from graphcrew.library import Library
from graphcrew.lifecycle.build import build_index
from graphcrew.search.lookup import list_entities
from graphcrew.settings import Settings

TYPES = ("PERSON", "ORGANIZATION", "GEO")


def plain(name):
    """With no case, punctuation, leading article or possessive."""
    words = re.findall(r"\w+", re.sub(r"\s?['’]s\b", "", name.casefold()))
    return " ".join(words[1:] if words[:1] in (["the"], ["a"], ["an"]) and len(words) > 1 else words)


def entities_of(library):
    """Each one's name, type and documents."""
    index = library.current()
    graph = whole_graph(index.reader.connection)
    for place, name in enumerate(index.graph.names(graph.keys.tolist()).values()):
        numbers = index.document_numbers[index.structures.rows_of(graph.passages[place])]
        yield name.title, name.type, set(map(index.catalog.name, numbers.tolist()))


def score(library, labels):
    named = defaultdict(list)
    for row in labels:
        for place, entity in enumerate(row["entities"]):
            for name in set(map(plain, entity["names"] + entity["mentions"])):
                named[row["document"], name].append((row["document"], place, entity["type"]))
    ours, real, typed, matches = list(entities_of(library)), 0, 0, Counter()
    for title, kind, documents in ours:
        theirs = {each for document in documents for each in named[document, plain(title)]}
        real += bool(theirs)
        typed += any(label == (kind if kind in TYPES else "other") for *_, label in theirs)
        matches.update(each[:2] for each in theirs)
    wanted = [
        matches[row["document"], place]
        for row in labels
        for place, entity in enumerate(row["entities"])
        if entity["named"] > 1
    ]
    found = sum(count > 0 for count in wanted)
    shares = real / len(ours), typed / real, found / len(wanted), sum(count > 1 for count in wanted) / found
    return [len(ours), *(f"{100 * share:.1f}" for share in shares)]


def opened(docs, work):
    settings = Settings.load(docs=docs, index=work / docs.parent.name, home=work / "home", embedder="none")
    build_index(settings)
    return Library.open(settings)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--top", action="append", metavar="FOLDER", help="list this folder of real/ instead")
    parser.add_argument("--most", type=int, default=1_000, help="with --top, how many names to judge")
    parser.add_argument("--work", type=Path, help="keep the indexes here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        for folder in options.top or ():
            library = opened(options.data / "real" / folder / "documents", work)
            began, cpu = time.perf_counter(), time.process_time()
            library.type_entities(most=options.most)
            seconds = f"{time.perf_counter() - began:.0f} s, {time.process_time() - cpu:.0f} s of CPU"
            print(f"\n{folder}: typed up to {options.most:,} names in {seconds}")
            print(
                "; ".join(
                    f"{each.name} {each.type}" for each in list_entities(library.current(), limit=30).entities
                )
            )
        if not options.top:
            labels = read_rows(options.data / "gum" / "entities.jsonl")
            library = opened(options.data / "gum" / "documents", work)
            rows = [["rules alone", *score(library, labels)]]
            library.type_entities()
            rows.append([library.settings.entity_model, *score(library, labels)])
            print_table(["judged by", "entities", "real", "typed", "found", "split"], rows)


if __name__ == "__main__":
    main()
