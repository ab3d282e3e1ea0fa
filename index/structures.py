"""Writing the arrays that an `Index` maps."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.graph.analysis import Analysis
from ..ingest.graph.entities import Entities
from ..ingest.graph.extraction import Relationships
from .arrays import Array, Ragged, run_starts, save_arrays
from .lexicon import Lexicon
from .phrases import lead_keys, pair_keys, text_keys
from .records import Tables
from .snapshot import STRUCTURES_FILE

# BM25's usual constants.
_K1, _B = 1.2, 0.75
_LEAD_TERMS = 4


def write_structures(
    tables: Tables,
    analysis: Analysis,
    entities: Entities,
    relationships: Relationships,
    documents: Array,
    folder: Path,
) -> None:
    arrays = _passage_arrays(tables.text_units, documents) | _lexicon_arrays(analysis)
    arrays |= _entity_arrays(analysis, entities, Lexicon(arrays, len(documents)))
    arrays |= _edge_arrays(relationships, len(entities.names))
    save_arrays(folder / STRUCTURES_FILE, arrays | {"descriptions": tables.entities["description"]})


def _passage_arrays(units: pa.Table, documents: Array) -> dict[str, Any]:
    keys = text_keys(units["id"].to_pylist())
    # Rows that follow one another under one title are parts of one text, as a document's passages are.
    titles = pc.list_element(pc.split_pattern(units["title"].combine_chunks(), " > "), 0)
    title = pc.dictionary_encode(titles).indices.to_numpy()
    whole_title = pc.dictionary_encode(units["title"].combine_chunks()).indices.to_numpy()
    titled = pc.binary_length(titles).to_numpy() > 0
    continues = (documents[1:] == documents[:-1]) | ((title[1:] == title[:-1]) & titled[1:])
    return {name: units[name] for name in ("id", "document", "title", "location", "text")} | {
        "id_keys": np.sort(keys),
        "id_rows": np.argsort(keys),
        "document_numbers": documents,
        "continues": continues,
        "title_numbers": np.where(titled, whole_title, -1 - documents),
    }


def _lexicon_arrays(analysis: Analysis) -> dict[str, Any]:
    """Postings of every term, every two in a row and each passage's lead, with BM25's weights worked in."""
    body, title, count = analysis.terms, analysis.title_terms, len(analysis.keys)
    owners = body.owners
    together = owners[1:] == owners[:-1]
    openers, opening = body.take(np.arange(count), _LEAD_TERMS)
    lead = lead_keys(np.concatenate([title.values, opening]))
    keys = np.concatenate([body.values, title.values, pair_keys(body.values)[together], lead])
    rows = np.concatenate([owners, title.owners, owners[1:][together], title.owners, openers])
    vocabulary, term = np.unique(keys, return_inverse=True)
    postings = np.sort(term << 32 | rows)
    starts = run_starts(postings)
    repeats, term, rows = (
        np.diff(starts, append=len(postings)),
        postings[starts] >> 32,
        postings[starts].astype(np.int32),
    )
    lengths = body.sizes + title.sizes
    damping = _K1 * (1 - _B + _B * lengths * count / max(lengths.sum(), 1))
    return {
        "vocabulary": vocabulary,
        "postings": Ragged.of_sizes(np.bincount(term), rows),
        "saturation": (repeats * (_K1 + 1) / (repeats + damping[rows])).astype(np.float32),
    }


def _entity_arrays(analysis: Analysis, entities: Entities, lexicon: Lexicon) -> dict[str, Any]:
    passages, mentions = len(analysis.keys), entities.mentions
    links = entities.links
    main_first = links[np.lexsort((-links["count"], -links["about"]))]
    listed = main_first[main_first["node"] < len(entities.names)]
    by_node = Ragged.grouped(main_first["node"], main_first, len(entities.keys))
    return {
        "names": entities.names,
        "types": entities.types,
        "alias_keys": entities.alias_keys,
        "alias_nodes": entities.alias_nodes,
        "alias_names": entities.alias_names,
        "node_links": by_node,
        "word_uses": _word_uses(analysis, entities, lexicon),
        "passage_links": Ragged.grouped(links["passage"], links, passages),
        "passage_entities": Ragged.grouped(listed["passage"], listed["node"], passages),
        "places": Ragged.grouped(mentions["passage"], mentions, passages),
    }


def _word_uses(analysis: Analysis, entities: Entities, lexicon: Lexicon) -> Array:
    """For a name that is only ever one term, such as "Jones" or "Brand", how many passages hold that term."""
    spelt = entities.mentions[~entities.mentions["short"]]
    single = spelt[spelt["terms"] == 1]
    single = single[np.unique(single["node"], return_index=True)[1]]
    uses = np.zeros(len(entities.keys), np.int32)
    keys = analysis.terms.values[analysis.terms.offsets[single["passage"]] + single["term"]]
    uses[single["node"]] = lexicon.frequencies(keys)
    uses[spelt["node"][spelt["terms"] > 1]] = 0
    return uses


def _edge_arrays(relationships: Relationships, entities: int) -> dict[str, Any]:
    heaviest = np.argsort(-relationships.weight, kind="stable").astype(np.int32)
    ends = np.stack([relationships.source[heaviest], relationships.target[heaviest]], axis=1).astype(np.int32)
    order = Ragged.grouped(ends.ravel(), np.arange(ends.size), entities)
    return {
        "neighbours": Ragged(order.offsets, ends[:, ::-1].ravel()[order.values]),
        "edges": Ragged(order.offsets, heaviest[order.values // 2]),
        "edge_sources": relationships.source,
        "edge_targets": relationships.target,
        "edge_weights": relationships.weight,
        "edge_quotes": relationships.descriptions.indices.to_numpy(),
        "quotes": relationships.descriptions.dictionary,
        "edge_passages": relationships.passages,
    }
