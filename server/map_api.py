"""The routes of the page's explorer. Their docstrings are the OpenAPI description."""

from typing import Any

from pydantic import Field

from ..mcp_server import entity_map
from ..search.explorer.view import MapView
from ..search.lookup import EntityPath
from .routing import Scoped, Served, api_router


class MapRequest(Scoped):
    box: entity_map.Box = None
    types: entity_map.Types = None
    search: entity_map.Search = ""
    names: entity_map.Names = None
    neighbours: entity_map.Neighbours = False
    limit: entity_map.Limit = 50
    start_typing: entity_map.StartTyping = False


class PathRequest(Scoped):
    source: str = Field(description="An entity's name.", max_length=500)
    target: str = Field(description="Another's.", max_length=500)


router = api_router()


@router.post("/map", response_model=MapView)
async def map_entities(body: MapRequest, served: Served) -> dict[str, Any]:
    """Entities with their communities, links and places on the map of the scope."""
    return await served.knowledge.call("map_entities", _arguments(body))


@router.post("/path", response_model=EntityPath)
async def find_path(body: PathRequest, served: Served) -> dict[str, Any]:
    """The shortest chain of relationships between two entities, with the sentence behind each."""
    return await served.knowledge.call("find_path", _arguments(body))


def _arguments(body: Scoped) -> dict[str, Any]:
    return body.model_dump(exclude=set(Scoped.model_fields), exclude_defaults=True) | body.filters.arguments()
