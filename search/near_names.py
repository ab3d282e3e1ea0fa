"""The entities that a misspelt or partial name may mean."""

from ..index.snapshot import Index
from ..index.words import by_weights
from ..language.names import name_key
from ..language.terms import fold, terms, words
from .expansion import corrections

_NEAR = 60
_PART_OF_NAME = 80
_PASSAGES = 200
# All the entities of most indexes. In a larger one, the rest are found by the words that they share.
_ALWAYS_COMPARED = 30_000
_SHORTLIST = 40


def near_names(index: Index, name: str, limit: int = 5) -> list[str]:
    """The likeliest first, and only as the passages in scope write them."""
    from rapidfuzz import fuzz, process

    wanted, graph = name_key(name[:200]), index.graph
    meant = terms(" ".join([wanted, *corrections(index, wanted).values()]))
    rows = index.lexicon.best(by_weights(dict.fromkeys(meant, 1.0)), _PASSAGES)
    nearby = graph.names(index.analyses(rows).links.values["key"].tolist())
    memo = index.structures.memo
    if "spellings" not in memo:
        select = f"SELECT key, spelling FROM names WHERE listed = 1 LIMIT {_ALWAYS_COMPARED}"
        memo["spellings"] = {
            key: spelling.casefold() for key, spelling in index.reader.connection.rows(select)
        }
    alike = process.extract_iter(wanted, memo["spellings"], scorer=fuzz.ratio, score_cutoff=_NEAR - 10)
    ranked = []
    for key, found in (nearby | graph.names(key for _, _, key in alike)).items():
        spelt = name_key(found.spelling)
        likeness = max(fuzz.ratio(wanted, spelt), _PART_OF_NAME * (f" {wanted} " in f" {spelt} "))
        if found.is_entity and likeness >= _NEAR:
            ranked.append((-likeness, found.spelling, key, found.entity))
    shortlist: dict[int, float] = {}
    for unlikeness, _, key, entity in sorted(ranked):
        if len(shortlist) < _SHORTLIST and graph.is_written(key):
            shortlist.setdefault(entity, unlikeness)
    best = sorted(
        (unlikeness, -graph.count(entity), graph.name(entity)) for entity, unlikeness in shortlist.items()
    )
    return [title for *_, title in best[:limit]]


def entities_named(index: Index, search: str) -> set[int]:
    """Those with a name, written in scope, that holds each of these words."""
    wanted, graph, parted = words(search[:200]), index.graph, index.graph.parted
    return {
        parted[key].entity if key in parted else entity
        for page in index.reader.connection.pages("key, entity, spelling", "names", "listed = 1")
        for key, entity, spelling in page
        if wanted and all(map(fold(spelling).__contains__, wanted)) and graph.is_written(key)
    }
