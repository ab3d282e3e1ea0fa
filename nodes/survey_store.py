"""Where a survey keeps its work: cells and plans in a cache that outlives it, and rows beside its state."""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..access.principal import current_rights, may_read_all, note_influence
from ..agents.member import Member
from ..agents.step import Step
from ..state import Dumped
from ..surveys.cell_file import CellFile
from ..surveys.reading import Listed
from ..table import Cell, Column, Row

_FORMAT = 1  # Raise it when the same model would now fill a cell differently.


class Cache:
    """One agent's entries. It is only ever asked about documents that the run's own listing gave.

    They are kept with the index, so they go with their document. Behind `mcp_url`, or where the index cannot
    be written to, they are kept in `home`, where they can be read only while their document is there.
    """

    def __init__(self, step: Step, agent: Member, is_kept: bool = True) -> None:
        services, settings = step.scope.services, step.settings
        library = services.knowledge.library
        self._in_index, self._in_home = library.cells if library else None, CellFile(settings.home)
        self._notices, self._is_kept = step.notices, is_kept
        model: Any = agent.chosen_model(services)
        if model is None:
            model = [settings.embedder, settings.reranker]
        elif not isinstance(model, str):
            model = [type(model).__qualname__, getattr(model, "model_name", None), model._identifying_params]
        self._whose = [_FORMAT, model, agent.chosen_instructions(settings)]

    def key(self, about: object) -> str:
        return _hashed([self._whose, about])

    async def cells(
        self, documents: Sequence[Listed], columns: Sequence[Column]
    ) -> dict[str, dict[str, Cell]]:
        """By document and column. Those of a document's earlier text are left out.

        So are those read beside a document that the user may not read, since a model may mix the two up.
        """
        keys = {column.name: self.key(column.model_dump()) for column in columns}
        found = await self.get([(each, key) for each in documents for key in keys.values()])
        beside = {key: entry.get("read_with", ()) for key, entry in found.items()}
        found = {key: entry for key, entry in found.items() if may_read_all(current_rights(), beside[key])}
        await note_influence({name for key in found for name in beside[key]})
        return {
            each.name: {
                name: Cell(**entry["cell"])
                for name, key in keys.items()
                if (entry := found.get((each.name, key))) and entry["digest"] == each.digest
            }
            for each in documents
        }

    async def keep_cells(self, cells: Sequence[tuple[Listed, Column, Cell]]) -> None:
        """Those of one call of the model."""
        names, rows = {each.name for each, _, _ in cells}, []
        for each, column, cell in cells:
            entry = {
                "digest": each.digest,
                "cell": cell.model_dump(),
                "read_with": sorted(names - {each.name}),
            }
            rows.append((each, self.key(column.model_dump()), entry))
        await self.put(rows)

    async def get(self, keys: Sequence[tuple[Listed, str]]) -> dict[tuple[str, str], Any]:
        """By the document's name and the key."""
        found: dict[tuple[str, str], Any] = {}
        if self._in_index:
            with suppress(OSError):
                found = await asyncio.to_thread(self._in_index.get, [(each.name, key) for each, key in keys])
        with suppress(OSError):
            found |= await asyncio.to_thread(self._in_home.get, keys)
        return found

    async def put(self, rows: Sequence[tuple[Listed, str, Any]]) -> None:
        if not (rows and self._is_kept):
            return
        if self._in_index:
            with suppress(OSError):
                await asyncio.to_thread(
                    self._in_index.put, [(each.name, key, value) for each, key, value in rows]
                )
                return
        try:
            await asyncio.to_thread(self._in_home.put, rows)
        except OSError as error:
            self._notices.append(f"The cells were not cached, so they will be paid for again. {error}")


def _hashed(about: object) -> str:
    return hashlib.sha256(json.dumps(about, default=str).encode()).hexdigest()[:32]


def keep_rows(step: Step, start: int, rows: Sequence[Row]) -> None:
    """A checkpoint holds the whole state, so rows in it would be stored again with every batch."""
    dumped = [row.model_dump(exclude_defaults=True) for row in rows]
    step.scope.shared.setdefault((step.state["turn_id"], "rows"), {})[start] = dumped
    if step.scope.replies is not None:
        step.scope.replies.keep_reply(f"{_prefix(step)}{start}", dumped)


def kept_rows(step: Step) -> dict[str, Row]:
    """By document: those of this process, and of the run's earlier attempts and other workers."""
    stored, prefix = step.scope.replies.replies if step.scope.replies else {}, _prefix(step)
    batches: list[list[Dumped]] = [rows for key, rows in stored.items() if key.startswith(prefix)]
    batches += step.scope.shared.get((step.state["turn_id"], "rows"), {}).values()
    return {row["document"]: Row(**row) for rows in batches for row in rows}


def _prefix(step: Step) -> str:
    return f"rows-{step.state['turn_id']}-"
