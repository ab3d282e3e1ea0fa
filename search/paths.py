"""A beam search for short paths of linked passages that cover a question between them."""

from dataclasses import dataclass

import numpy as np

from ..index.arrays import Array, top
from ..index.snapshot import Index
from .coverage import Coverage
from .links import Links, links_from
from .weights import PLACES, WEIGHTS, features

_STEPS = ("second", "third", "fourth")
_STARTS, _JUMPS = 30, 20
# Of the paths of each length, how many are kept, and how many of those are extended.
_KEPT, _BEAM = 120, 10
_USUAL_COSINE = 0.4
_FEW_TERMS = 10
_LONG_TEXT = 12  # Passages in a row with one title.


@dataclass(frozen=True)
class Paths:
    """Paths of one length, best first. A passage that no entity led to has a source of -1."""

    rows: Array
    sources: Array
    nodes: Array
    features: Array
    covered: Array

    def take(self, which: Array | slice) -> "Paths":
        return Paths(*(column[which] for column in vars(self).values()))


def start_scores(coverage: Coverage, rows: Array) -> Array:
    """Each passage's score as a path by itself."""
    return np.asarray(_starts(coverage, rows).features @ WEIGHTS, float)


def best_paths(index: Index, coverage: Coverage, at_hand: Array, scores: Array) -> list[Paths]:
    """The best paths of each length, from those of the passages at hand that have the best `scores`."""
    rows = at_hand[top(scores, _STARTS)]
    levels, followed = [_starts(coverage, rows)], rows[:_BEAM]
    links = links_from(index, coverage, followed, at_hand)
    for step in _STEPS:
        beam = levels[-1].take(slice(_BEAM))
        fresh = np.array([row for row in dict.fromkeys(beam.rows.flat) if row not in followed], np.int64)
        if len(fresh):
            more = links_from(index, coverage, fresh, at_hand)
            links, followed = (
                Links(*map(np.concatenate, zip(links, more, strict=True))),
                np.append(followed, fresh),
            )
        levels.append(_extended(index, coverage, beam, _moves(beam, links, rows[:_JUMPS]), step))
    return levels


def _starts(coverage: Coverage, rows: Array) -> Paths:
    covered, none = coverage.by(rows), np.full((len(rows), 1), -1)
    overall = features(
        len(rows), start_meaning=coverage.meaning(rows), start_whole=coverage.wholeness(covered)
    )
    return Paths(rows[:, None], none, none + 1, covered @ coverage.start_features + overall, covered)


def _moves(beam: Paths, links: Links, starts: Array) -> tuple[Array, Links]:
    """Every way on: a link from any passage of a path, or a jump to another start. And each one's path."""
    path, link = np.nonzero((beam.rows[:, :, None] == links.sources).any(axis=1))
    jumper, start = np.indices((len(beam.rows), len(starts))).reshape(2, -1)
    none = np.full(len(start), -1)
    jumps = Links(none, starts[start], none + 1, features(len(start), jump=1))
    path = np.concatenate([path, jumper])
    moves = Links(*(np.concatenate([some[link], more]) for some, more in zip(links, jumps, strict=True)))
    new = (beam.rows[path] != moves.targets[:, None]).all(axis=1)
    return path[new], Links(*(column[new] for column in moves))


def _extended(index: Index, coverage: Coverage, beam: Paths, ways: tuple[Array, Links], step: str) -> Paths:
    path, moves = ways
    before, rows = beam.rows[path], moves.targets
    own_parts = coverage.by(rows)
    covered = np.maximum(beam.covered[path], own_parts)
    added = (covered - beam.covered[path]) @ coverage.features
    distinct, which = np.unique(rows, return_inverse=True)
    reached, sections, works = index.analyses(distinct), index.structures.sections, index.structures.works
    on_paths = index.analyses(beam.rows.ravel()).vectors.reshape(*beam.rows.shape, reached.vectors.shape[1])
    cosines = (on_paths @ reached.vectors.T).max(axis=1)[path, which]
    same_title = sections[before] == sections[rows, None]
    same_work = works[before] == works[rows, None]
    next_to = same_title & same_work & (abs(before - rows[:, None]) == 1)
    # In a short section, a passage that goes on with the subject is found by the heading.
    near = np.flatnonzero(next_to.any(axis=1))
    next_to[near[~_in_a_long_text(index, rows[near])]] = False
    jump = moves.sources < 0
    own = features(
        len(rows),
        **{step: 1},
        long_question=np.log1p(coverage.term_count) - 2,
        meaning=coverage.meaning(rows),
        bm25=coverage.bm25(own_parts),
        length=np.log((reached.terms.sizes[which] + _FEW_TERMS) / (index.lexicon.usual_length + _FEW_TERMS)),
        alike=cosines - _USUAL_COSINE,
        adjacent=next_to.any(axis=1),
        same_title=same_title.any(axis=1),
        jump_to_subject=jump * added[:, PLACES["subject"]],
        branch=~jump & (beam.sources[path] == moves.sources[:, None]).any(axis=1),
    )
    paths = Paths(
        np.column_stack([before, rows]),
        np.column_stack([beam.sources[path], moves.sources]),
        np.column_stack([beam.nodes[path], moves.nodes]),
        beam.features[path] + moves.features + added + own,
        covered,
    )
    # The same passages in another order, or by other links, count once.
    ranked = top(paths.features @ WEIGHTS, 4 * _KEPT)
    _, firsts = np.unique(np.sort(paths.rows[ranked]), axis=0, return_index=True)
    return paths.take(ranked[np.sort(firsts)[:_KEPT]])


def _in_a_long_text(index: Index, rows: Array) -> Array:
    around = rows[:, None] + np.arange(1 - _LONG_TEXT, _LONG_TEXT)
    inside = around.clip(0, index.passage_count - 1)
    same = (inside == around) & (index.structures.works[inside] == index.structures.works[rows, None])
    same &= index.structures.sections[inside] == index.structures.sections[rows, None]
    return np.asarray(same.sum(axis=1) >= _LONG_TEXT)
