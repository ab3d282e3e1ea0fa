"""A beam search for short paths of linked passages that cover a question between them."""

from dataclasses import dataclass

import numpy as np

from ...language.terms import terms, words
from ...models.embedding import embed
from ..arrays import Array, best_of_each, top
from ..graph.phrases import pair_keys, text_keys
from ..index import Index
from .question import Named

W = dict(
    terms=4.0,
    pairs=0.5,
    mention=1.0,
    subject=4.0,
    subject_nested=1.0,
    subject_plain=0.0,
    first_terms=1.0,
    first_meaning=4.0,
    first_context=1.0,
    first_subject=0.0,
    first_pairs=0.0,
    next_terms=0.0,
    next_meaning=2.0,
    next_context=0.0,
    rest_meaning=0.0,
    rarity=5.0,
    about_target=3.0,
    about_source=1.0,
    about_both=-2.0,
    about_rare=0.0,
    close=1.0,
    asked=-2.0,
    count_target=0.0,
    count_source=0.0,
    early=0.0,
    nested=0.0,
    adjacent=0.0,
    reused=0.0,
    branch=0.0,
    jump=0.0,
    jump_subject=0.0,
    step2=-3.0,
    step3=-5.0,
    step4=-5.0,
)
NAMES = list(W)
F = {name: at for at, name in enumerate(NAMES)}
WEIGHTS = np.array(list(W.values()), np.float32)
SEEDS, BEAM, FAN, HUB, DEPTH, KEEP = 10, 10, 40, 300, 4, 150


@dataclass
class Paths:
    rows: Array
    sources: Array
    nodes: Array
    features: Array
    covered: Array

    def take(self, at):
        return Paths(self.rows[at], self.sources[at], self.nodes[at], self.features[at], self.covered[at])


class Walk:
    def __init__(self, index: Index, query: str, named: list[Named]):
        self.index, self.named = index, named
        lex, n = index.lexicon, index.passage_count
        self.unit = unit = float(lex.rarity(1)) if n > 1000 else 6.5
        sequence = text_keys(terms(query))
        columns, kinds = [], []
        self.keys = []
        for kind, keys in (("terms", sequence), ("pairs", pair_keys(sequence))):
            for key in dict.fromkeys(keys):
                rows, part = lex.postings_of_key(key)
                if len(rows):
                    columns.append((rows, part / unit))
                    kinds.append(F[kind])
                    if kind == "terms":
                        self.keys.append((key, lex.rarity(len(rows)) / unit))
        self.T = len(self.keys)
        for name in named:
            links = index.graph.node_links[name.node]
            rarity = lex.rarity(len(links)) / unit
            sure = name.certainty**0.5
            if not name.nested:
                columns.append((links["passage"], rarity * sure))
                kinds.append(F["mention"])
            about = links[links["about"] > 0]
            if len(about):
                value = about["about"] * lex.rarity(len(about)) / unit
                columns.append((about["passage"], value * sure * rarity))
                kinds.append(F["subject_nested" if name.nested else "subject"])
                if not name.nested:
                    columns.append((about["passage"], value * sure))
                    kinds.append(F["subject_plain"])
        self.S = np.zeros((n, len(columns)), np.float32)
        for at, (rows, part) in enumerate(columns):
            self.S[rows, at] = part
        self.K = np.zeros((len(columns), len(NAMES)), np.float32)
        self.K[np.arange(len(columns)), kinds] = 1
        self.cw = self.K @ WEIGHTS
        self.bm = self.S @ self.K[:, F["terms"]]
        self.words = [w for w in dict.fromkeys(words(query)) if terms(w)]
        wk = [text_keys(terms(w))[0] for w in self.words]
        vec = embed([query, *self.words])
        self.meaning = index.vectors @ vec[0]
        self.meaning -= self.meaning.max()
        col = {k: i for i, (k, _) in enumerate(self.keys)}
        self.wcol = np.array([col.get(k, -1) for k in wk], int)
        self.wvec = (
            vec[1:] * np.array([self.keys[c][1] if c >= 0 else 1 for c in self.wcol], np.float32)[:, None]
        )
        gap = np.diff(self.bm) * index.continues
        self.context = np.append(gap, 0) - np.append(0, gap)
        self.asked = np.array([x.node for x in named if x.certainty > 0.3], int)
        innames = {k for x in named if x.certainty > 0.5 for k in text_keys(x.terms)}
        self.loose = [(k, w) for k, w in self.keys if k not in innames]
        self.cache = {}

    def first(self, count):
        score = self.S @ (
            self.cw
            + WEIGHTS[F["first_terms"]] * self.K[:, F["terms"]]
            + WEIGHTS[F["first_subject"]] * self.K[:, F["subject"]]
            + WEIGHTS[F["first_pairs"]] * self.K[:, F["pairs"]]
        )
        score = (
            score + WEIGHTS[F["first_meaning"]] * self.meaning + WEIGHTS[F["first_context"]] * self.context
        )
        rows = top(score, count)
        f = self.S[rows] @ self.K
        f[:, F["first_terms"]], f[:, F["first_subject"]], f[:, F["first_pairs"]] = (
            f[:, F["terms"]],
            f[:, F["subject"]],
            f[:, F["pairs"]],
        )
        f[:, F["first_meaning"]], f[:, F["first_context"]] = self.meaning[rows], self.context[rows]
        none = np.full((len(rows), 1), -1)
        return Paths(rows[:, None], none, none, f, self.S[rows])

    def edges(self, row):
        if row in self.cache:
            return self.cache[row]
        g = self.index.graph
        own = g.passage_links[row]
        places = g.places[row]
        stream = self.index.term_keys[row]
        close = np.zeros(len(places), np.float32)
        for key, weight in self.loose:
            at = np.flatnonzero(stream == key)
            if len(at) and len(places):
                close += weight * np.exp(-np.abs(places["term"][:, None] - at).min(axis=1) / 6)
        slot = np.searchsorted(own["node"], places["node"])
        closest, early, whole = np.zeros((3, len(own)), np.float32)
        np.maximum.at(closest, slot, close)
        np.maximum.at(early, slot, np.exp(-places["term"] / 20).astype(np.float32))
        np.maximum.at(whole, slot, (~places["nested"]).astype(np.float32))
        size = g.node_links.offsets[own["node"] + 1] - g.node_links.offsets[own["node"]]
        rarity = self.index.lexicon.rarity(size) / self.unit
        which, links = g.node_links.take(own["node"], HUB)
        keep = links["passage"] != row
        which, links = which[keep], links[keep]
        f = np.zeros((len(links), len(NAMES)), np.float32)
        a, b = own["about"][which], links["about"]
        f[:, F["rarity"]] = rarity[which]
        f[:, F["about_target"]], f[:, F["about_source"]], f[:, F["about_both"]] = b, a, a * b
        f[:, F["about_rare"]] = b * rarity[which]
        f[:, F["close"]] = closest[which]
        f[:, F["early"]] = early[which] * (1 - a)
        f[:, F["nested"]] = ((whole == 0) & (own["count"] > 0))[which]
        f[:, F["asked"]] = np.isin(own["node"], self.asked)[which]
        f[:, F["count_target"]] = np.log1p(links["count"])
        f[:, F["count_source"]] = np.log1p(own["count"])[which]
        score = f @ WEIGHTS
        best = best_of_each(links["passage"], score)
        rows = links["passage"][best]
        gain = (
            np.maximum(self.S[rows] - self.S[row], 0) @ self.cw
            + WEIGHTS[F["next_meaning"]] * self.meaning[rows]
        )
        best = best[top(score[best] + gain, FAN)]
        self.cache[row] = out = links["passage"][best], links["node"][best], f[best]
        return out

    def extend(self, beam, seeds):
        jump = np.zeros((len(seeds), len(NAMES)), np.float32)
        jump[:, F["jump"]] = 1
        parts = []
        for at, path in enumerate(beam.rows):
            for row in path:
                rows, nodes, f = self.edges(row)
                parts.append((np.full(len(rows), at), rows, np.full(len(rows), row), nodes, f))
            none = np.full(len(seeds), -1)
            parts.append((np.full(len(seeds), at), seeds, none, none, jump))
        at, rows, sources, nodes, f = map(np.concatenate, zip(*parts))
        new = (beam.rows[at] != rows[:, None]).all(axis=1)
        at, rows, sources, nodes, f = at[new], rows[new], sources[new], nodes[new], f[new]
        covered = np.maximum(beam.covered[at], self.S[rows])
        f += (covered - beam.covered[at]) @ self.K
        f[:, F["jump_subject"]] = f[:, F["jump"]] * f[:, F["subject"]]
        f[:, F["next_terms"]], f[:, F["next_meaning"]], f[:, F["next_context"]] = (
            self.bm[rows],
            self.meaning[rows],
            self.context[rows],
        )
        left = np.append(beam.covered, np.zeros((len(beam.rows), 1)), axis=1)[:, self.wcol] == 0
        rest = left.astype(np.float32) @ self.wvec
        rest /= np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), 1)
        f[:, F["rest_meaning"]] = np.einsum("ij,ij->i", rest[at], self.index.vectors[rows])
        f[:, F["reused"]] = (nodes >= 0) & (beam.nodes[at] == nodes[:, None]).any(axis=1)
        f[:, F["branch"]] = (sources >= 0) & (beam.sources[at] == sources[:, None]).any(axis=1)
        d = beam.rows[at] - rows[:, None]
        cont = np.append(self.index.continues, False)
        f[:, F["adjacent"]] = ((np.abs(d) == 1) & cont[np.minimum(beam.rows[at], rows[:, None])]).any(axis=1)
        f[:, F[f"step{beam.rows.shape[1] + 1}"]] = 1
        f += beam.features[at]
        out = Paths(
            *(
                np.column_stack([old[at], x])
                for old, x in ((beam.rows, rows), (beam.sources, sources), (beam.nodes, nodes))
            ),
            f,
            covered,
        )
        score = f @ WEIGHTS
        r = out.rows.astype(np.uint64) + np.uint64(1)
        r = r * np.uint64(0x9E3779B97F4A7C15)
        r ^= r >> np.uint64(29)
        r = r * np.uint64(0xBF58476D1CE4E5B9)
        r ^= r >> np.uint64(32)
        best = best_of_each(r.sum(axis=1), score)
        return out.take(best[top(score[best], KEEP)])

    def run(self, k):
        levels = [self.first(max(k, 30))]
        seeds = levels[0].rows[:20, 0]
        for _ in range(DEPTH - 1):
            if not len(levels[-1].rows):
                break
            levels.append(self.extend(levels[-1].take(slice(BEAM)), seeds))
        return levels
