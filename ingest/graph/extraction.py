"""The fast method's entities and relationships as GraphRAG's tables, described by quoted sentences."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...index.arrays import Array, Ragged, best_of_each, run_starts
from ...index.phrases import text_keys
from ...index.tables import SCHEMAS
from ...language.names import PRONOUNS
from .analysis import Analysis
from .entities import Entities, link_keys
from .subjects import OUTER_TITLE

_DESCRIPTION_SENTENCES = 2
_TELLING_WORDS = 12


@dataclass(frozen=True)
class Relationships:
    """Pairs of entities, by row. `passages` has the rows of the passages that relate each pair."""

    source: Array
    target: Array
    weight: Array
    descriptions: pa.DictionaryArray
    passages: Ragged


def find_relationships(analysis: Analysis, entities: Entities) -> Relationships:
    """A name is related to the next one in its sentence, and to the subject of its passage.

    Relating all pairs in a sentence would grow with the square of a list's length, and say no more.
    """
    mentions = entities.mentions[~entities.mentions["nested"]]
    node, sentence = mentions["node"].astype(np.int64), mentions["sentence"]
    follows = np.flatnonzero(sentence[1:] == sentence[:-1])
    subject, about = (column[mentions["passage"]] for column in _subjects(entities, len(analysis.keys)))
    # Where the sentence itself already joins a name to the subject, it must not count twice.
    beside = np.zeros(len(node), bool)
    beside[follows[node[follows + 1] == subject[follows]]] = True
    beside[follows[node[follows] == subject[follows]] + 1] = True
    under = np.flatnonzero((subject >= 0) & ~beside)

    source = np.concatenate([node[follows], subject[under]])
    target = np.concatenate([node[follows + 1], node[under]])
    evidence = np.concatenate([follows, under])
    strength = np.concatenate([np.ones(len(follows)), about[under] ** 2])
    quality = _fullness(analysis)[sentence[evidence]] + strength + (np.arange(len(evidence)) < len(follows))
    pair = np.minimum(source, target) << 32 | np.maximum(source, target)
    order = np.lexsort((-quality, pair))
    order = order[source[order] != target[order]]
    starts = run_starts(pair[order])
    repeats = np.diff(starts, append=len(order))
    passages = np.unique(
        np.repeat(np.arange(len(starts)), repeats) << 32 | mentions["passage"][evidence[order]]
    )
    best = order[starts]
    quoted, description = np.unique(sentence[evidence[best]], return_inverse=True)
    return Relationships(
        source=source[best],
        target=target[best],
        weight=np.add.reduceat(strength[order], starts),
        descriptions=pa.DictionaryArray.from_arrays(description, analysis.quotes.values.take(quoted)),
        passages=Ragged.of_sizes(np.bincount(passages >> 32), passages.astype(np.int32)),
    )


def graph_tables(
    analysis: Analysis, entities: Entities, relationships: Relationships, passage_ids: pa.Array
) -> tuple[pa.Table, pa.Table, dict[str, pa.Array]]:
    """The `entities` and `relationships` tables, and the columns of `text_units` that point to them."""
    count, names = len(entities.names), entities.names
    source, target = relationships.source, relationships.target
    links = entities.links[entities.links["node"] < count]
    mentioned_in = Ragged.grouped(links["node"], links["passage"], count)
    degree = np.bincount(np.concatenate([source, target]), minlength=count)
    entity_ids = _hexadecimal(entities.keys[:count])
    relationship_ids = _hexadecimal(entities.keys[source] + entities.keys[target])
    entity_columns = {
        "id": entity_ids,
        "human_readable_id": np.arange(count),
        "title": names,
        "type": entities.types,
        "description": _descriptions(analysis, entities),
        "text_unit_ids": mentioned_in.lists_of(passage_ids),
        "frequency": mentioned_in.sizes,
        "degree": degree,
    }
    relationship_columns = {
        "id": relationship_ids,
        "human_readable_id": np.arange(len(source)),
        "source": names.take(source),
        "target": names.take(target),
        "description": relationships.descriptions.dictionary_decode(),
        "weight": relationships.weight,
        "combined_degree": degree[source] + degree[target],
        "text_unit_ids": relationships.passages.lists_of(passage_ids),
    }
    related = Ragged.grouped(relationships.passages.values, relationships.passages.owners, len(passage_ids))
    return (
        pa.table(entity_columns, SCHEMAS["entities"]),
        pa.table(relationship_columns, SCHEMAS["relationships"]),
        {
            "entity_ids": Ragged.grouped(links["passage"], links["node"], len(passage_ids)).lists_of(
                entity_ids
            ),
            "relationship_ids": related.lists_of(relationship_ids),
        },
    )


def _subjects(entities: Entities, passages: int) -> tuple[Array, Array]:
    """The entity that each passage is most surely about, or -1, and how surely."""
    links = entities.links
    links = links[(links["about"] >= OUTER_TITLE) & (links["node"] < len(entities.names))]
    best = links[best_of_each(links["passage"], links["about"] + 1e-3 * links["count"].clip(max=9))]
    subject, about = np.full(passages, -1), np.zeros(passages)
    subject[best["passage"]], about[best["passage"]] = best["node"], best["about"]
    return subject, about


def _fullness(analysis: Analysis) -> Array:
    """From 0 to 1 for each sentence: whether it has words enough to tell something, and is prose."""
    sentences = analysis.sentences.values
    length = sentences["words"].clip(max=_TELLING_WORDS) / _TELLING_WORDS
    return np.asarray(length * np.where(sentences["prose"], 1, 0.5))


def _points_back(analysis: Analysis) -> Array:
    """Which sentences open with a pronoun, and so are about something that an earlier one names."""
    sizes = analysis.sentences.values["words"]
    first_words = np.append(analysis.words.values["key"], np.uint64(0))[np.cumsum(sizes) - sizes]
    return np.isin(first_words, text_keys(PRONOUNS))


def _descriptions(analysis: Analysis, entities: Entities) -> pa.Array:
    """The sentences that best introduce each entity, one on each line."""
    mentions, links = entities.mentions, entities.links
    node, sentence, passage = mentions["node"].astype(np.int64), mentions["sentence"], mentions["passage"]
    link = np.searchsorted(link_keys(links), link_keys(mentions))
    leads = np.zeros(len(mentions), bool)
    leads[run_starts(sentence)] = True
    depth = sentence - analysis.sentences.offsets[passage]
    score = leads - 2 * mentions["nested"] - 0.5 * mentions["short"]
    score += links["about"][link] ** 2 * (1 + 2 / (1 + depth))
    # A heading that is only the name says nothing, so the sentence after it stands in.
    sentences = analysis.sentences.values
    is_bare = sentences["bare"][sentence]
    is_replaced = is_bare & (sentence + 1 < analysis.sentences.offsets[passage + 1])
    is_replaced &= sentences["heading"][sentence]
    sentence = sentence + is_replaced
    score += 2 * _fullness(analysis)[sentence] - 2 * is_replaced
    telling = ~sentences["bare"][sentence] & (is_replaced | ~_points_back(analysis)[sentence])
    node, sentence, score = node[telling], sentence[telling], score[telling]
    # A sentence that several documents repeat is quoted once.
    wording = pc.dictionary_encode(analysis.quotes.values).indices.to_numpy()[sentence]
    distinct = best_of_each(node << 32 | wording, score)
    distinct = distinct[np.lexsort((sentence[distinct], -score[distinct]))]
    ranked = Ragged.grouped(node[distinct], sentence[distinct], len(entities.names))
    _, chosen = ranked.take(np.arange(len(ranked)), _DESCRIPTION_SENTENCES)
    quotes = Ragged.of_sizes(ranked.sizes.clip(max=_DESCRIPTION_SENTENCES), chosen)
    return pc.binary_join(quotes.lists_of(analysis.quotes.values), pa.scalar("\n", pa.large_string()))


def _hexadecimal(keys: Array) -> pa.Array:
    digits = pa.py_buffer(keys.astype(">u8").tobytes().hex().encode())
    return pa.Array.from_buffers(pa.binary(16), len(keys), [None, digits]).cast(pa.string())
