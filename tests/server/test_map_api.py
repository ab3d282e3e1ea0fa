"""The explorer's routes: under a user's rights, and while the entity model is at work."""

import asyncio
import threading
from pathlib import Path

from graphcrew.errors import GraphcrewError
from graphcrew.ingest.graph.judging import STAGE
from graphcrew.library import Library
from support.files import write_files
from support.places import EXAMPLE_DOCS
from support.serving import PATIENCE, serving
from support.team import team

SHOWN = {f"handbook/{path.name}": path.read_bytes() for path in EXAMPLE_DOCS.rglob("*.md")}
HIDDEN = {
    f"a/{number}.md": f"The auditor Odile Varnhagen saw Declan Achterberg pay {name} at Selkie Sound."
    for number, name in enumerate(["Sunniva Reyes", "Tomas Brandvold", "Quentin Marsh", "Corrigan Marine"])
}


async def test_a_users_map_is_that_of_an_index_without_what_is_hidden():
    asked = [
        ("map", {"limit": 500}),
        ("map", {"search": "Odile Varnhagen"}),
        ("map", {"names": ["Declan Achterberg", "Odile Varnhagen"], "neighbours": True}),
        ("path", {"source": "Declan Achterberg", "target": "Sunniva Reyes"}),
    ]

    async def replies(client):
        return [
            (await client.post(f"/api/{route}", json=body)).raise_for_status().json() for route, body in asked
        ]

    async with team(docs=write_files(Path("whole"), SHOWN | HIDDEN)) as users:
        bobs, roots = await replies(users.bob), await replies(users.root)
    async with team(docs=write_files(Path("without"), SHOWN)) as users:
        alone = await replies(users.bob)

    assert bobs == alone
    assert all(one != other for one, other in zip(bobs, roots, strict=True))
    assert len(bobs[0]["entities"]) > 20


async def test_only_opening_the_explorer_runs_the_model_and_the_map_stands_still_meanwhile(monkeypatch):
    libraries, going_on = [], threading.Event()

    def type_entities(library, progress):
        progress(STAGE, 25, 100)
        libraries.append(library)
        going_on.wait(PATIENCE)
        raise GraphcrewError("The disk is full.")

    monkeypatch.setattr(Library, "type_entities", type_entities)
    monkeypatch.setattr(Library, "has_untyped", True)
    monkeypatch.setattr(Library, "corrections", [])  # So that one can stand in for the model's verdict.
    async with serving(docs=EXAMPLE_DOCS) as client:

        async def view(**body):
            return (await client.post("/api/map", json=body)).raise_for_status().json()

        await client.post("/api/runs", json={"query": "Who leads Project Undertow?"})
        assert (await view())["typing"] is None and not libraries

        assert (await view(start_typing=True))["typing"] is not None
        while not libraries:
            await asyncio.sleep(0.01)
        during = await view(start_typing=True)
        libraries[0].correct("hide", "Maren Okafor")
        assert during["typing"] == 0.25 and await view() == during

        going_on.set()
        while (after := await view())["typing"] is not None:
            await asyncio.sleep(0.01)

    assert len(libraries) == 1 and after["total"] == during["total"] - 1
    assert after["notices"] == ["The entities could not be typed. The disk is full."]
