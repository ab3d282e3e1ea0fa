"""What global search knows about communities: each passage's own, and their reports."""

from copy import copy
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..ingest.graph.communities import NOWHERE
from ..ingest.graph.reports import QUOTED_RATING, rows_of
from ..models.encoders.static import embed
from .arrays import Array, Ragged, best_of_each, find, load_arrays, save_arrays
from .records import Tables

FILE = "themes.arrow"


class ThemeIndex:
    """Communities by their row in the `communities` table.

    `homes` is levels × passages: the community that a passage belongs to most, or NOWHERE. Below the level
    at which a community is no longer split, its passages stay in it. `written` has the communities whose
    report a model wrote, in order; `report_vectors` runs parallel to it.
    """

    def __init__(self, folder: Path) -> None:
        arrays = load_arrays(folder / FILE)
        self.homes: Array = arrays["homes"]
        self.written: Array = arrays["written"]
        self._titles: pa.Array = arrays["titles"]
        self._summaries: pa.Array = arrays["summaries"]
        self.report_vectors: Array = arrays["report_vectors"]

    def without_reports(self) -> "ThemeIndex":
        bare = copy(self)
        bare.written = self.written[:0]
        return bare

    def report(self, community: int | None) -> tuple[str, str]:
        """The title and summary that a model wrote for a community, or else empty strings."""
        place = find(self.written, np.array([NOWHERE if community is None else community]))[0]
        return ("", "") if place < 0 else (str(self._titles[place]), str(self._summaries[place]))


def write_theme_index(tables: Tables, folder: Path) -> None:
    reports = tables.community_reports
    reports = reports.filter(pc.not_equal(reports["rating_explanation"], QUOTED_RATING).fill_null(True))
    written = rows_of(reports["community"], tables.communities["community"])
    order = np.argsort(written, kind="stable")[np.count_nonzero(written == NOWHERE) :]
    reports = reports.take(order)
    arrays = {
        "homes": _homes(tables),
        "written": written[order],
        "titles": reports["title"],
        "summaries": reports["summary"],
        "report_vectors": embed(reports["full_content"].to_pylist()),
    }
    save_arrays(folder / FILE, arrays)


def _homes(tables: Tables) -> Array:
    """Each passage's entities vote for their communities, from the top level down."""
    passages, communities = len(tables.text_units), tables.communities
    entity, passage = _pairs(tables.entities["text_unit_ids"], tables.text_units["id"])
    frequency = np.bincount(entity)[entity]
    # A name that is everywhere, or nowhere else, says little of where a passage belongs.
    vote = np.log(1 + passages / frequency) * np.where(frequency > 1, 1, 0.25)

    community, member = _pairs(communities["entity_ids"], tables.entities["id"])
    level = communities["level"].to_numpy()
    parent = rows_of(communities["parent"], communities["community"])
    levels = np.unique(level)
    homes = np.full((max(len(levels), 1), passages), NOWHERE, np.int32)
    for depth, number in enumerate(levels):
        above = homes[depth] = homes[max(depth - 1, 0)]
        belongs = np.full(len(tables.entities), NOWHERE)
        belongs[member[level[community] == number]] = community[level[community] == number]
        choice = belongs[entity]
        valid = (choice != NOWHERE) & ((above[passage] == NOWHERE) | (parent[choice] == above[passage]))
        ballots, ballot = np.unique(passage[valid] * len(communities) + choice[valid], return_inverse=True)
        voter, candidate = np.divmod(ballots, len(communities))
        winners = best_of_each(voter, np.bincount(ballot, vote[valid]))
        homes[depth, voter[winners]] = candidate[winners]
    return homes


def _pairs(lists: pa.ChunkedArray, ids: pa.ChunkedArray) -> tuple[Array, Array]:
    """For each known id in a column of lists: its list's row, and its own row in `ids`."""
    whole = lists.combine_chunks()
    rows = Ragged.of_sizes(pc.list_value_length(whole).to_numpy(), rows_of(whole.flatten(), ids))
    known = rows.values != NOWHERE
    return rows.owners[known], rows.values[known]
