"""Dividing the candidates into themes, and finding the terms that set each apart."""

from dataclasses import dataclass

import numpy as np

from ...index.arrays import Array, find, top
from ...index.snapshot import Index
from ...ingest.graph.communities import NOWHERE
from .communities import Communities
from .selection import Candidates
from .subject import unit

MOST_COMMUNITIES = 12
# What makes two passages alike, beside their embeddings, which count for 1.
SHARED_TERMS = 1.5
SAME_COMMUNITY = 0.15
SAME_DOCUMENT = 0.3
SAME_PART = 0.6  # Of a long work, falling off with the distance.

_CLOSE = 0.5
_MOST_TO_CLUSTER = 400
_MOST_DISTINCTIVE = 150


@dataclass(frozen=True)
class Group:
    """`members` are places among the candidates. `community` is set when the theme is one community."""

    members: Array
    community: int | None = None


def group_by_theme(index: Index, candidates: Candidates, level: int | None, wanted: int) -> list[Group]:
    """Themes, the one with the most relevance first.

    At a given level, each is one community; a level past the deepest means the deepest. With no level,
    communities that a model has written reports on are used, at the level that has about `wanted` of them.
    Other communities know only names, so they are joined and split by what their passages say.
    """
    communities = Communities(index)
    homes = communities.homes(candidates.rows)
    if level is None and len(communities.reported[0]):
        level = min(range(len(homes)), key=lambda depth: abs(len(np.unique(homes[depth])) - wanted))
    home = homes[min(level or 0, len(homes) - 1)]
    if level is None or (home == NOWHERE).all():
        labels = np.full(len(home), NOWHERE)
        best = top(candidates.relevance, _MOST_TO_CLUSTER)
        labels[best] = _ward(_main_axes(_likeness(index, candidates, best, homes[:, best]), wanted), wanted)
        groups = [Group(members) for members in _members(candidates, labels)]
    else:
        known, place = np.unique(home, return_inverse=True)
        weight = np.bincount(place, candidates.weight) * (known != NOWHERE)
        chosen = np.sort(known[top(weight, min(MOST_COMMUNITIES, int(np.count_nonzero(weight))))])
        groups = list(map(Group, _members(candidates, find(chosen, home)), chosen.tolist()))
    return sorted(groups, key=lambda group: -float(candidates.weight[group.members].sum()))


def distinctive_terms(index: Index, rows: Array) -> dict[int, float]:
    """By key, the terms that these passages use more than the collection does, scored up to 1."""
    known, counts = _term_counts(index, rows)
    here = np.count_nonzero(counts, axis=0)
    anywhere = index.lexicon.frequencies(known).clip(min=1) / (index.lexicon.passage_count + len(rows))
    # A passage repeats the word for its subject, but not its figures of speech.
    scores = (here - 0.7) ** 0.7 * np.log(here / len(rows) / anywhere) * np.sqrt(counts.sum(axis=0) / here)
    scores[anywhere > 0.5] = 0
    best = top(scores, min(_MOST_DISTINCTIVE, int((scores > 0).sum())))
    return dict(zip(known[best].tolist(), (scores[best] / scores.max(initial=0)).tolist(), strict=True))


def _term_counts(index: Index, rows: Array) -> tuple[Array, Array]:
    own = index.analyses(rows).terms
    known, term = np.unique(own.values, return_inverse=True)
    counts = np.zeros((len(rows), len(known)), np.float32)
    np.add.at(counts, (own.owners, term), np.float32(1))
    return known, counts


def _likeness(index: Index, candidates: Candidates, places: Array, homes: Array) -> Array:
    rows, vectors = candidates.rows[places], candidates.vectors[places]
    known, counts = _term_counts(index, rows)
    shared = np.count_nonzero(counts, axis=0) > 1
    rarity = index.lexicon.rarity(index.lexicon.frequencies(known[shared])).astype(np.float32)
    terms = unit(np.log1p(counts[:, shared]) * rarity)
    together = np.mean([(home == home[:, None]) & (home != NOWHERE) for home in homes], 0)
    likeness = vectors @ vectors.T + SHARED_TERMS * (terms @ terms.T)
    # Near copies, such as overlapping parts of one talk, would each make a theme of their own.
    likeness = np.minimum(likeness + SAME_COMMUNITY * together, _CLOSE)
    documents = index.document_numbers[rows]
    positions = candidates.positions[places]
    likeness += SAME_PART * np.nan_to_num(np.exp(-abs(positions - positions[:, None])))
    return np.asarray(likeness + SAME_DOCUMENT * (documents == documents[:, None]), np.float32)


def _main_axes(likeness: Array, count: int) -> Array:
    """Each passage's direction in the few ways that the passages differ most, as in spectral clustering."""
    centred = likeness - likeness.mean(axis=0) - likeness.mean(axis=1, keepdims=True) + likeness.mean()
    spread, axes = np.linalg.eigh(centred)
    return unit(axes[:, -count:] * np.sqrt(spread[-count:].clip(min=0)))


def _ward(points: Array, wanted: int) -> Array:
    """Ward's method: join the two groups whose union is least spread out, until `wanted` are left."""
    labels, sizes = np.arange(len(points)), np.ones(len(points))
    cost = 2 - 2 * points @ points.T
    np.fill_diagonal(cost, np.inf)
    for _ in range(len(labels) - wanted):
        kept, gone = divmod(int(cost.argmin()), len(labels))
        # The Lance-Williams update: the union's cost to each other group follows from its parts' costs.
        parts = (sizes + sizes[kept]) * cost[kept] + (sizes + sizes[gone]) * cost[gone]
        cost[kept] = cost[:, kept] = (parts - sizes * cost[kept, gone]) / (sizes + sizes[kept] + sizes[gone])
        cost[gone] = cost[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        labels[labels == gone] = kept
    return labels


def _members(candidates: Candidates, labels: Array) -> list[Array]:
    """The places with each label, in order of label. A passage with none joins the nearest."""
    known = np.unique(labels[labels >= 0])
    centres = unit(np.array([candidates.vectors[labels == label].sum(axis=0) for label in known]))
    labels = np.where(labels >= 0, labels, known[(candidates.vectors @ centres.T).argmax(axis=1)])
    return [np.flatnonzero(labels == label) for label in known]
