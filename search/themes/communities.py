"""The communities that passages belong to, and what a model wrote about them."""

from functools import cached_property

import numpy as np

from ...index.arrays import Array, best_of_each
from ...index.snapshot import Index
from ...ingest.graph.communities import NOWHERE
from ...models.encoders.static import DIMENSIONS


class Communities:
    def __init__(self, index: Index) -> None:
        self._index = index

    def homes(self, rows: Array) -> Array:
        """Levels × passages: the community that each belongs to most, or NOWHERE.

        Its entities vote, from the top level down. Below the level at which a community is no longer split,
        its passages stay in it.
        """
        graph = self._index.graph
        passage, links = graph.links(rows)
        select = "SELECT entity, path FROM communities WHERE entity IN ?"
        paths: dict[int, bytes] = dict(
            self._index.reader.connection.rows(select, np.unique(links["key"]).tolist())
        )
        placed = np.isin(links["key"], list(paths))
        if not placed.any():
            return np.full((1, len(rows)), NOWHERE)
        passage, entities = passage[placed], links["key"][placed].tolist()
        levels = np.array([np.frombuffer(paths[entity], "<i4") for entity in entities], np.int64).T
        names = graph.names(entities)
        frequency = np.array([max(names[entity].passages, 1) for entity in entities])
        # A name that is everywhere, or nowhere else, says little of where a passage belongs.
        vote = np.log(1 + self._index.passage_count / frequency) * np.where(frequency > 1, 1, 0.25)
        homes = np.full((len(levels), len(rows)), NOWHERE)
        for depth, choice in enumerate(levels):
            above = homes[depth] = homes[max(depth - 1, 0)]
            valid = (choice != NOWHERE) & (
                (above[passage] == NOWHERE) | (levels[max(depth - 1, 0)] == above[passage])
            )
            ballots, ballot = np.unique(passage[valid] << 32 | choice[valid], return_inverse=True)
            winners = ballots[best_of_each(ballots >> 32, np.bincount(ballot, vote[valid]))]
            homes[depth, winners >> 32] = winners & 0xFFFFFFFF
        return homes

    @cached_property
    def reported(self) -> tuple[Array, Array]:
        """The communities that a model wrote a report on, in order, and the reports' embeddings.

        None in a scope, since each report draws on passages anywhere in the index.
        """
        memo = self._index.lexicon.scope.memo
        if "reported" not in memo:
            select = "SELECT community, meaning FROM reports ORDER BY community"
            rows = self._index.reader.connection.rows(select) if self._index.lexicon.scope.is_whole else []
            vectors = np.frombuffer(b"".join(meaning for _, meaning in rows), "<f4").reshape(-1, DIMENSIONS)
            memo["reported"] = np.array([community for community, _ in rows], np.int64), vectors
        return memo["reported"]  # type: ignore[no-any-return]

    def report(self, community: int | None) -> tuple[str, str]:
        """The title and summary that a model wrote for a community, or else empty strings."""
        if community is None or community not in self.reported[0]:
            return "", ""
        select = "SELECT title, summary FROM reports WHERE community = ?"
        ((title, summary),) = self._index.reader.connection.rows(select, community)
        return title, summary
