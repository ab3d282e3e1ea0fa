"""A beam search for short paths of linked passages that cover a question between them."""

from dataclasses import dataclass

import numpy as np

from ..index.arrays import Array, top
from ..index.snapshot import Index
from .coverage import Cover
from .links import Links, links_from
from .weights import PLACES, WEIGHTS, features, weighed

_STEPS = ("second", "third", "fourth")
_STARTS, _JUMPS = 30, 20
# Of the paths of each length, how many are kept, and how many of those are extended.
_KEPT, _BEAM = 120, 10
_USUAL_COSINE = 0.4
_LONG_TEXT = 12  # Passages in a row with one title.


@dataclass(frozen=True)
class Paths:
    """Paths of one length, best first. A passage that no entity led to has a source and a node of -1."""

    rows: Array
    sources: Array
    nodes: Array
    features: Array
    covered: Array

    def take(self, which: Array | slice) -> "Paths":
        return Paths(*(column[which] for column in vars(self).values()))


def start_scores(cover: Cover) -> Array:
    """Every passage's score as a path by itself."""
    overall = weighed(start_meaning=cover.meaning, start_whole=cover.wholeness)
    return np.asarray(cover.total(cover.start_features @ WEIGHTS) + overall)


def best_paths(index: Index, cover: Cover, scores: Array) -> list[Paths]:
    """The best paths of each length, from the passages in scope that have the best `scores`."""
    inside = np.flatnonzero(index.lexicon.inside)
    rows = inside[top(scores[inside], _STARTS)]
    covered, none = cover.by(rows), np.full((len(rows), 1), -1)
    overall = features(len(rows), start_meaning=cover.meaning[rows], start_whole=cover.wholeness[rows])
    levels = [Paths(rows[:, None], none, none, covered @ cover.start_features + overall, covered)]
    links = links_from(index, cover, rows[:_BEAM])
    followed = rows[:_BEAM]
    for step in _STEPS:
        beam = levels[-1].take(slice(_BEAM))
        if len(fresh := np.setdiff1d(beam.rows, followed)):
            links = Links(*map(np.concatenate, zip(links, links_from(index, cover, fresh), strict=True)))
            followed = np.concatenate([followed, fresh])
        levels.append(_extended(index, cover, beam, _moves(beam, links, rows[:_JUMPS]), step))
    return levels


def _moves(beam: Paths, links: Links, starts: Array) -> tuple[Array, Links]:
    """Every way on: a link from any passage of a path, or a jump to another start. And each one's path."""
    path, link = np.nonzero((beam.rows[:, :, None] == links.sources).any(axis=1))
    jumper, start = np.indices((len(beam.rows), len(starts))).reshape(2, -1)
    none = np.full(len(start), -1)
    jumps = Links(none, starts[start], none, features(len(start), jump=1))
    path = np.concatenate([path, jumper])
    moves = Links(*(np.concatenate([some[link], more]) for some, more in zip(links, jumps, strict=True)))
    new = (beam.rows[path] != moves.targets[:, None]).all(axis=1)
    return path[new], Links(*(column[new] for column in moves))


def _extended(index: Index, cover: Cover, beam: Paths, ways: tuple[Array, Links], step: str) -> Paths:
    path, moves = ways
    before, rows = beam.rows[path], moves.targets
    covered = np.maximum(beam.covered[path], cover.by(rows))
    added = (covered - beam.covered[path]) @ cover.features
    distinct, which = np.unique(rows, return_inverse=True)
    cosines = (index.vectors[beam.rows] @ index.vectors[distinct].T).max(axis=1)[path, which]
    same_title = index.title_numbers[before] == index.title_numbers[rows, None]
    same_work = index.works[before] == index.works[rows, None]
    next_to = same_title & same_work & (abs(before - rows[:, None]) == 1)
    # In a short section, a passage that goes on with the subject is found by the heading.
    near = np.flatnonzero(next_to.any(axis=1))
    next_to[near[~_in_a_long_text(index, rows[near])]] = False
    jump = moves.sources < 0
    own = features(
        len(rows),
        **{step: 1},
        long_question=np.log1p(cover.term_count) - 2,
        meaning=cover.meaning[rows],
        bm25=cover.bm25[rows],
        length=index.relative_lengths[rows],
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
    same = (inside == around) & (index.works[inside] == index.works[rows, None])
    same &= index.title_numbers[inside] == index.title_numbers[rows, None]
    return np.asarray(same.sum(axis=1) >= _LONG_TEXT)
