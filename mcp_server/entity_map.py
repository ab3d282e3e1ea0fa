"""The tool behind the page's explorer. No built-in writer is offered it."""

import asyncio
import logging
import threading
from bisect import bisect
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field, FiniteFloat

from ..errors import GraphcrewError
from ..filters import Filters, Permitted
from ..ingest.graph.judging import STAGE
from ..library import Library
from ..search.explorer.entity_map import EntityMap
from ..search.explorer.view import MapView, view_map

MOST_MAPPED = 2_000
_REDRAWN_AFTER = (200, 1_000)  # Names judged. The most mentioned come first, and matter most.

_Text = Annotated[str, Field(max_length=500)]
Box = Annotated[
    list[FiniteFloat] | None,
    Field(description="Only within this left, top, right and bottom.", min_length=4, max_length=4),
]
Types = Annotated[list[_Text] | None, Field(description="Only entities of these types.", max_length=100)]
Search = Annotated[str, Field(description="Only entities whose names hold these words.", max_length=500)]
Names = Annotated[list[_Text] | None, Field(description="Just the entities of these names.", max_length=50)]
Neighbours = Annotated[bool, Field(description="With `names`: also the entities that they are linked to.")]
Limit = Annotated[int, Field(description="The most entities to return.", ge=1, le=MOST_MAPPED)]
StartTyping = Annotated[
    bool, Field(description="Have the entity model judge any new names, in the background. See `typing`.")
]

_log = logging.getLogger(__name__)


def map_tool(library: Library) -> Callable[..., Any]:
    typing = _Typing(library)

    async def map_entities(
        box: Box = None,
        types: Types = None,
        search: Search = "",
        names: Names = None,
        neighbours: Neighbours = False,
        limit: Limit = 50,
        start_typing: StartTyping = False,
        *,
        filters: Filters,
    ) -> MapView:
        """Get entities with their communities, links and places on a map, to draw the knowledge graph.

        It holds no passages. To answer a question use local_search, and for one entity get_entity.
        """

        def look() -> MapView:
            if start_typing:
                typing.start()
            # Read first: once it says that the typing is over, the map must hold all that came of it.
            done, held = typing.done, typing.held_maps()
            chosen: dict[str, Any] = {
                "box": box,
                "types": types or (),
                "names": names or (),
                "search": search,
            }
            view = view_map(
                library.current(), limit, neighbours=neighbours, held=held, filters=filters, **chosen
            )
            if isinstance(filters, Permitted):  # How far it is depends on every document.
                view.typing = None if done is None else 0
            else:
                view.typing, view.notices = done, view.notices + typing.notices
            return view

        return await asyncio.to_thread(look)

    return map_entities


class _Typing:
    """One run of the entity model at a time. `done` is its share so far, or None between runs."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._running = threading.Lock()
        self._held: dict[bytes, EntityMap] = {}
        self._stage, self._held_for = 0, object()
        self.done: float | None = None
        self.notices: list[str] = []

    def start(self) -> None:
        if self._library.has_untyped and self._running.acquire(blocking=False):
            self.done, self.notices = 0, []
            # It stores its work as it goes, so it need not keep a server from stopping.
            threading.Thread(target=self._run, name="graphcrew-typing", daemon=True).start()

    def held_maps(self) -> dict[bytes, EntityMap] | None:
        """A run changes the graph every few seconds. A map that followed it would never stand still."""
        if self.done is None:
            return None
        if (now := (self._stage, self._library.corrections)) != self._held_for:
            self._held, self._held_for = {}, now
        return self._held

    def _run(self) -> None:
        try:
            self.notices = self._library.type_entities(self._note)
        except GraphcrewError as error:
            self.notices = [f"The entities could not be typed. {error}"]
        except Exception as error:
            _log.error("Typing entities failed", exc_info=error)
            self.notices = [f"Typing the entities failed with {type(error).__name__}. Run: graphcrew index"]
        finally:
            self.done, self._held, self._stage = None, {}, 0
            self._running.release()

    def _note(self, stage: str, done: int, total: int) -> None:
        self.done = round(done / total, 2) if total else 0
        if stage == STAGE:
            self._stage = bisect(_REDRAWN_AFTER, done)
