"""Entities are corrected over HTTP by admins, where uploads are allowed."""

from pathlib import Path

from support.files import write_files
from support.serving import serving
from support.team import team

HIDE = {"action": "hide", "name": "Maren Holt"}


async def test_a_correction_is_made_listed_and_undone():
    docs = write_files(Path("docs"), {"a.md": "The ferry is steered by Maren Holt."})
    async with serving(docs=docs) as client:
        assert (await client.post("/api/corrections", json=HIDE)).status_code == 403
    async with serving(docs=docs, allow_uploads=True) as client:
        made = (await client.post("/api/corrections", json=HIDE)).json()
        assert made["text"] == "Maren Holt is hidden" and (await client.get("/api/corrections")).json() == [
            made
        ]
        assert not (await client.get("/api/entities/Maren Holt")).json()["found"]
        assert (await client.post("/api/corrections", json=HIDE)).status_code == 422
        for status in (204, 404):
            assert (await client.delete(f"/api/corrections/{made['number']}")).status_code == status
        assert (await client.get("/api/entities/Maren Holt")).json()["found"]


async def test_only_an_admin_sees_or_makes_corrections():
    async with team(allow_uploads=True) as users:
        for verb, path in [("GET", ""), ("POST", ""), ("DELETE", "/1")]:
            assert (await users.ann.request(verb, f"/api/corrections{path}", json=HIDE)).status_code == 403
        assert (await users.root.get("/api/corrections")).json() == []
        allowed = [(await each.get("/api/library")).json()["may_correct"] for each in (users.ann, users.root)]
        assert allowed == [False, True]
