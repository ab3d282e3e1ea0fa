"""A program searches, reads and adds documents over HTTP."""

import asyncio
from pathlib import Path

import pytest

from graphcrew import InputError
from graphcrew.server.dispatcher import Dispatcher
from support.files import write_files
from support.serving import serving

FILES = {
    "logs/2031-03-04.md": "---\nowner: ann\n---\nThe kiln was fired to 900 degrees.",
    "logs/2032-03-04.md": "---\nowner: bo\n---\nThe kiln was fired to 1200 degrees.",
    "café menu.html": "<p>Soup is served daily.</p><script>alert(1)</script>",
    "old.pages": "Unreadable",
    ".env": "KEY=secret",
}
KILN = {"query": "How hot was the kiln fired?"}


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "shelf", FILES)


def upload(client, name, content="The ferry leaves at noon.", **fields):
    return client.post("/api/documents", files={"file": (name, content)}, data=fields)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


async def test_searches_and_runs_keep_to_their_scope(folder):
    scopes = [{"documents": ["logs/2032*"]}, {"where": {"owner": "bo"}}, {"since": 2032}]
    async with serving(docs=folder) as client:
        for scope in scopes:
            found = (await client.post("/api/search", json=KILN | scope)).json()
            assert [source["document"] for source in found["sources"]] == ["logs/2032-03-04.md"]
        result = (await client.post("/api/runs", json=KILN | {"until": "2031-12"})).json()
        nothing = (await client.post("/api/search", json=KILN | {"documents": "none/"})).json()
        for path in ("/api/search", "/api/runs"):
            wrong = await client.post(path, json=KILN | {"since": "soon"})
            assert wrong.status_code == 422 and "not a date" in wrong.json()["detail"]
            none = await client.post(path, json=KILN | {"documents": []})
            assert none.status_code == 422 and "documents is empty" in none.json()["detail"]
        unverifiable = await client.post("/api/runs", json=KILN | {"verify": True})
        assert "needs a model" in " ".join(unverifiable.json()["notices"])
        assert (await client.post("/api/search", json={"query": " "})).status_code == 422

    assert {citation["document"] for citation in result["citations"]} == {"logs/2031-03-04.md"}
    assert result["filters"]["until"] == "2031-12"
    assert not nothing["sources"] and "No document matches" in nothing["context"]["notices"][0]


async def test_documents_are_listed_and_read_also_through_another_servers_tools(folder):
    async with serving(docs=folder) as near, serving(mcp_url=f"{near.url}/mcp") as far:
        for client in (near, far):
            listed = (await client.get("/api/documents?search=LOGS&offset=1")).json()
            read = (await client.get("/api/documents/logs/2031-03-04.md")).json()
            assert (listed["total"], [each["date"] for each in listed["documents"]]) == (2, ["2032-03-04"])
            assert "900 degrees" in read["sources"][0]["text"]
            assert (await client.get("/api/library")).json()["documents"] == 3
            assert (await client.get("/api/documents/none.md")).status_code == 404
        assert (await near.get("/api/library")).json()["folders"] == {"logs": 2}
        assert [each["path"] for each in (await near.get("/api/documents")).json()["skipped"]] == [
            "old.pages"
        ]
        assert "MCP server" in (await far.get("/api/originals/logs/2031-03-04.md")).json()["detail"]


async def test_only_indexed_files_are_served_unchanged_and_as_attachments(folder):
    outside = write_files(folder.parent, {"outside.md": "Private."}) / "outside.md"
    async with serving(docs=folder) as client:
        sent = await client.get("/api/originals/café menu.html")
        for name in [".env", "old.pages", "..%2Foutside.md", str(outside), "logs", "%00"]:
            assert (await client.get(f"/api/originals/{name}")).status_code == 404, name
        no_pdf = await client.post("/api/pages", json={"document": "café menu.html", "page": 1})
        write_files(folder, {"logs/2031-03-04.md": "Edited."})
        (folder / "logs/2032-03-04.md").unlink()
        assert "changed" in (await client.get("/api/originals/logs/2031-03-04.md")).json()["detail"]
        assert "gone" in (await client.get("/api/originals/logs/2032-03-04.md")).json()["detail"]

    assert sent.text == FILES["café menu.html"] and no_pdf.status_code == 422
    assert sent.headers["content-type"] == "application/octet-stream"
    assert sent.headers["content-disposition"] == "attachment; filename*=UTF-8''caf%C3%A9%20menu.html"
    assert "sandbox" in sent.headers["content-security-policy"]


async def test_uploads_are_found_at_once_and_replaced_only_when_asked(tmp_path):
    (folder := tmp_path / "empty").mkdir()
    async with serving(docs=folder, allow_uploads=True) as client:
        assert (await client.post("/api/runs", json=KILN)).json()["status"] == "no_evidence"
        twins = await asyncio.gather(upload(client, "ferry.md"), upload(client, "ferry.md"))
        assert sorted(reply.status_code for reply in twins) == [201, 409]
        assert (await upload(client, "ferry.md", "The ferry leaves at dusk.", replace="true")).json() == {
            "name": "uploads/ferry.md",
            "documents": 1,
            "problems": [],
        }
        assert "empty" in (await upload(client, "ferry.md", "", replace="true")).json()["detail"]
        found = (await client.post("/api/search", json={"query": "ferry"})).json()
        assert [source["text"] for source in found["sources"]] == ["The ferry leaves at dusk."]

    async with serving(docs=folder, allow_uploads=True) as client:
        assert (await client.delete("/api/documents/uploads/ferry.md")).status_code == 204
        assert (await client.get("/api/documents")).json()["total"] == 0
    assert contents(folder) == {}


async def test_a_refused_upload_or_removal_leaves_the_folder_as_it_was(folder):
    write_files(folder, {"uploads/own.md": "The owner wrote this."})
    before = contents(folder)
    async with serving(docs=folder, allow_uploads=True, max_upload_mb=1) as client:
        for name in ["../out.md", "/tmp/out.md", "a\\b.md", ".env", "..", "n" * 300 + ".md", "torn.pdf"]:
            assert (await upload(client, name)).status_code == 422, name
        assert (await upload(client, "own.md", replace="true")).status_code == 409
        for size, limit in [(2**20 + 1, "1 MB"), (3 * 2**20, "2,097,152 bytes")]:
            large = await upload(client, "large.txt", b"a" * size)
            assert large.status_code == 413 and limit in large.json()["detail"]
        assert "multipart" in (await client.post("/api/documents", json={})).json()["detail"]
        for name in ["uploads/own.md", "logs/2031-03-04.md", "uploads%2F..%2Fold.pages"]:
            assert (await client.delete(f"/api/documents/{name}")).status_code == 404
        assert contents(folder) == before

        await upload(client, "edited.md")
        write_files(folder, {"uploads/edited.md": "The owner has added to it."})
        assert (await client.delete("/api/documents/uploads/edited.md")).status_code == 404


async def test_an_upload_to_an_unmounted_share_costs_the_index_nothing(folder):
    async with serving(docs=folder, allow_uploads=True) as client:
        folder.rename(folder.with_name("away"))
        gone = await upload(client, "ferry.md")
        folder.mkdir()
        for reply in (gone, await upload(client, "ferry.md")):
            assert "unmounted" in reply.json()["detail"]
        assert ((await client.get("/api/documents")).json()["total"], list(folder.iterdir())) == (3, [])


async def test_uploads_need_the_flag_the_token_the_servers_own_page_and_a_real_folder(folder, tmp_path):
    async with serving(docs=folder) as client:
        assert "--allow-uploads" in (await upload(client, "a.md")).json()["detail"]
        assert (await client.delete("/api/documents/logs/2031-03-04.md")).status_code == 403
    async with serving(docs=folder, allow_uploads=True, token="s3cret") as client:
        assert (await upload(client, "a.md")).status_code == 401
        assert (await client.get("/api/originals/logs/2031-03-04.md")).status_code == 401
        client.headers.update({"Authorization": "Bearer s3cret", "Origin": "https://x.test"})
        assert (await upload(client, "a.md")).status_code == 403
        assert not (folder / "uploads").exists()

        del client.headers["Origin"]
        Path("elsewhere").mkdir()
        (folder / "uploads").symlink_to(tmp_path / "elsewhere")
        assert "link" in (await upload(client, "a.md")).json()["detail"]
        assert not list(Path("elsewhere").iterdir())
    with pytest.raises(InputError, match="need a folder"):
        await Dispatcher(
            [], with_built_ins=True, docs=folder / "café menu.html", allow_uploads=True
        ).__aenter__()
