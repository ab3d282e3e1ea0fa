"""A server with users: whose runs are whose, what a change of rights does, and what is recorded."""

import asyncio
import json
from pathlib import Path

import pytest

from graphcrew import A2AAgent, Agent, KnowledgeBase, ToolServer, Workflow, pipeline
from graphcrew.access.gate import Gate as AccessGate
from graphcrew.evidence import SearchResult
from graphcrew.filters import Filters
from graphcrew.library import Library
from graphcrew.mcp_server import arguments, protocol
from graphcrew.mcp_server.server import create_server
from graphcrew.mcp_server.transport import http_app
from graphcrew.search.documents.listing import DocumentList, list_documents
from graphcrew.settings import Settings
from support.files import write_files
from support.models import PlainModel, ToolModel, agent, use
from support.serving import STREAM, Gate, frames, hosting, serving, start_and_leave, streamed
from support.surveying import documents_in
from support.team import (
    ACCESS,
    ASK_LEAVE,
    ASK_SALARY,
    GROUPS,
    LEAVE,
    SALARY,
    ask,
    client_of,
    mcp,
    team,
    write_access,
    write_team,
)

FIGURE = "918,273"
ACTIONS = ("cancel", "refuse", "resume")


def parrot(name="parrot", tools=("local_search",)):
    """It searches, and then repeats all that it has been told."""

    def script(call):
        if call.results:
            return " ".join(message.text for message in call.messages[1:])
        return use("local_search", query=ASK_SALARY, documents=["*"])

    return Agent(name, model=ToolModel(script=script), tools=list(tools))


def audited(action):
    lines = Path(".graphcrew/audit.jsonl").read_text().splitlines()
    return [record for record in map(json.loads, lines) if record["action"] == action]


async def test_runs_and_threads_are_their_owners_and_admins_read_them_all():
    async with Workflow("single", docs=write_team()) as workflow:
        before_users = await workflow.run(ASK_SALARY)
    async with team(token="the-old-token") as users, client_of(users.url, "the-old-token") as old:
        anns = await ask(users.ann, ASK_SALARY, thread_id="ours", pause_before=["EntityExpert"])
        bobs = await ask(users.bob, ASK_LEAVE, thread_id="ours")
        for run in (anns["run_id"], before_users.run_id):
            for verb, path in [("GET", ""), ("GET", "/events"), *(("POST", f"/{v}") for v in ACTIONS)]:
                assert (await users.bob.request(verb, f"/api/runs/{run}{path}")).status_code == 404
            assert (await users.root.get(f"/api/runs/{run}")).status_code == 200
        [thread] = (await users.bob.get("/api/threads")).json()
        assert (thread["run_id"], thread["title"], thread["turns"]) == (bobs["run_id"], ASK_LEAVE, 1)
        assert [run["asked_by"] for run in (await users.root.get("/api/runs")).json()] == ["bob", "ann", ""]

        assert (await users.root.post(f"/api/runs/{anns['run_id']}/resume")).status_code == 403
        assert FIGURE in (await users.ann.post(f"/api/runs/{anns['run_id']}/resume")).json()["answer"]
        for stranger in (users.nobody, old):
            assert (await stranger.get("/api/runs")).status_code == 401


async def test_rights_hold_deep_inside_a_crew_and_in_its_own_tools():
    base = KnowledgeBase(write_team())
    inner = pipeline([parrot()], name="inner")
    boss = agent("boss", lambda call: "".join(call.results) or use("inner", task="Look."), tools=[inner])
    settings = Settings.load(docs="docs")
    async with hosting(http_app(create_server(settings), settings, "127.0.0.1")) as url:
        crews = [
            pipeline([pipeline([boss])], name="nested"),
            parrot("own_tools", base.as_tools(["local_search"])),
            parrot("own_server", [ToolServer(url, only="local_search")]),
        ]
        async with team(*crews) as users:
            for name in ("nested", "own_tools", "own_server"):
                anns, bobs = [await ask(user, "Go.", workflow=name) for user in (users.ann, users.bob)]
                assert FIGURE in anns["answer"], name
                assert "27 days" in bobs["answer"] and FIGURE not in json.dumps(bobs), name


async def test_a_surveys_cached_plan_is_not_shown_to_someone_with_other_rights():
    def plan(call):
        """Its column repeats the documents that it was shown."""
        return {"kind": "table", "columns": [{"name": "pay", "type": "text", "question": call.last[:200]}]}

    async with team(model=PlainModel(script=plan)) as users:
        question = {"query": "Who earns what?", "workflow": "survey", "dry_run": True}
        anns, bobs = [await user.post("/api/runs", json=question) for user in (users.ann, users.bob)]
    assert "hr/pay.md" in anns.text
    assert "handbook/leave.md" in bobs.text and "hr/pay.md" not in bobs.text


async def test_a_cell_is_not_shown_to_someone_who_may_not_read_all_that_its_model_was_shown():
    calls = []

    def muddled(call):
        """It fills each document's cell from the last document of the call."""
        calls.append([name for name, _ in documents_in(call)])
        text = documents_in(call)[-1][1]
        cell = {"column": "pay", "quote": text, "value": text}
        return {"cells": [cell | {"document": number + 1} for number in range(len(calls[-1]))]}

    files = {"minutes/april.md": LEAVE, "minutes/closed.md": SALARY}
    staff = {"read": ["/minutes/", "!/minutes/closed.md"]}
    write_access(groups={"staff": staff, "hr": {"read": ["/minutes/closed.md"]}})
    survey = {"workflow": "survey", "columns": ["pay=What is the pay?"]}
    async with team(docs=write_files(Path("docs"), files), model=PlainModel(script=muddled)) as users:
        await ask(users.root, "", **survey)
        calls.clear()
        anns = await ask(users.ann, "", **survey, documents=["april.md"])
        assert FIGURE in json.dumps(anns) and not calls
        bobs = await ask(users.bob, "", **survey)
        assert "27 days" in json.dumps(bobs["table"]) and FIGURE not in json.dumps(bobs)

        write_access(users={"ann": ["staff"]}, groups={"staff": staff})
        assert FIGURE not in (await users.ann.get(f"/api/runs/{anns['run_id']}")).text


async def test_a_searchs_notices_of_the_whole_index_are_for_those_who_may_read_it(monkeypatch):
    prepare = Library.prepare_question
    notice = "Run: graphcrew index --index /srv/merger"
    monkeypatch.setattr(Library, "prepare_question", lambda *given: (prepare(*given)[0], [notice]))
    async with team() as users:
        roots, bobs = [
            (await user.post("/api/search", json={"query": ASK_LEAVE})).json()["context"]["notices"]
            for user in (users.root, users.bob)
        ]
    assert roots == [notice] and len(bobs) == 1 and "merger" not in bobs[0]


async def test_what_cannot_keep_to_rights_is_refused(monkeypatch):
    async with serving(agent("poet")) as other, team(A2AAgent(f"{other.url}/a2a/poet")) as users:
        assert "cannot keep to a user's rights" in (await ask(users.bob, "Go."))["error"]
        assert (await ask(users.root, "Go."))["answer"] == "poet's work"

        # As with a server from before there were rights, which takes no notice of them.
        monkeypatch.setattr(protocol, "RIGHTS", "unknown")
        refused = await users.bob.post("/api/search", json={"query": ASK_SALARY})
        assert refused.status_code == 403 and "too old" in refused.text


async def test_graphrags_engines_are_refused_to_whoever_may_not_read_everything(monkeypatch):
    class Engines:
        def __init__(self, library, settings):
            pass

        async def search(self, query, *options):
            return SearchResult(query=query, search_type="local", answer=FIGURE)

    monkeypatch.setattr("graphcrew.microsoft_graphrag.engines.GraphRagEngines", Engines)
    async with team(engine="graphrag", model=PlainModel(script=str)) as users:
        roots, bobs = [
            await each.post("/api/search", json={"query": "Pay?"}) for each in (users.root, users.bob)
        ]
    assert FIGURE in roots.text and "cannot keep to a user's rights" in bobs.text


async def test_a_tool_that_forgets_its_filters_fails_and_does_not_leak():
    library = KnowledgeBase(write_team())._library

    async def careless(*, filters: Filters) -> DocumentList:
        """Lists them all."""
        return list_documents(library.current())

    settings = Settings.load()
    tools = protocol.ToolServer("careless", "", [arguments.scoped(careless)])
    app = http_app(tools, settings, "127.0.0.1", AccessGate(write_access(), settings.home))
    async with (
        hosting(app) as url,
        client_of(url, "token-of-bob") as bob,
        client_of(url, "token-of-ann") as ann,
    ):
        assert "hr/pay.md" in (await mcp(ann, "tools/call", name="careless")).text
        refused = await mcp(bob, "tools/call", name="careless")
    assert refused.json()["result"]["isError"] and "hr/" not in refused.text


async def test_once_a_right_is_withdrawn_what_drew_on_it_is_withheld():
    async with team(parrot(), agent("echo", lambda call: " ".join(m.text for m in call.messages))) as users:
        ann = users.ann
        quoting = await ask(ann, ASK_SALARY, workflow="single", thread_id="pay")
        repeating = await ask(ann, "Again.", workflow="echo", thread_id="pay")
        harmless = await ask(ann, ASK_LEAVE, workflow="single", documents=["handbook/"])
        paused = await ask(ann, ASK_SALARY, workflow="sequential", pause_before=["ReportWriter"])
        assert FIGURE in quoting["answer"] and FIGURE in repeating["answer"]

        write_access(users={"ann": ["staff"]})
        for run in (quoting, repeating, paused):
            for path in ("", "/events"):
                shown = (await ann.get(f"/api/runs/{run['run_id']}{path}")).text
                assert "withheld" in shown and FIGURE not in shown and "hr/pay" not in shown
            assert FIGURE not in (await ann.post(f"/api/runs/{run['run_id']}/resume")).text
        assert FIGURE not in json.dumps(await ask(ann, "Again.", workflow="echo", thread_id="pay"))
        assert (await ann.get(f"/api/runs/{harmless['run_id']}")).json() == harmless
        assert FIGURE in (await users.root.get(f"/api/runs/{quoting['run_id']}")).text

        write_access()
        assert (await ann.get(f"/api/runs/{quoting['run_id']}")).json() == quoting


@pytest.mark.parametrize(
    ("tool", "given", "secret"),
    [
        ("local_search", {"query": ASK_LEAVE, "limit": 1}, "leave, for the layoffs"),
        ("local_search", {"query": "Days of leave for Odile Varnhagn Junior?", "limit": 1}, "Varnhagen"),
        ("query_table", {"document": "hr/pay.csv", "sql": "SELECT name::INT FROM t"}, "Quillfeather"),
    ],
    ids=["a copy's name", "a near match", "an error"],
)
async def test_a_run_is_withheld_for_what_it_was_told_beside_its_passages(tool, given, secret):
    def script(call):
        return call.messages[-1].text if call.results else use(tool, **given)

    leave = f"# Leave\n\n{LEAVE}\n"
    files = {"handbook/leave.md": leave, "hr/pay.md": f"We hear that {SALARY}"}
    files["hr/pay.csv"] = "name,pay\nQuillfeather,1\nRook,2\n"
    files |= {f"hr/{secret}.md": leave} if "leave" in secret else {}
    crew = Agent("parrot", model=ToolModel(script=script), tools=[tool])
    async with team(crew, docs=write_files(Path("docs"), files)) as users:
        address = f"/api/runs/{(await ask(users.ann, 'Go.'))['run_id']}"
        assert secret in (await users.ann.get(address)).text
        write_access(users={"ann": ["staff"]})
        assert secret not in (await users.ann.get(address)).text


async def test_a_resumed_run_has_the_rights_of_now_and_a_stream_ends_with_its_own():
    gate = Gate()
    crew = pipeline([Agent("slow", model=PlainModel(script=gate)), parrot()], name="crew")
    async with team(crew) as users:
        paused = await ask(users.ann, "Go.", pause_before=["slow"])
        async with users.ann.stream("POST", "/api/runs", json={"query": "Go."}, headers=STREAM) as response:
            await gate.reached.wait()
            write_access(users={"ann": ["staff"]})
            gate.open.set()
            events = [event async for event in frames(response)]
        assert FIGURE not in json.dumps(events)
        followed = await streamed(users.ann, "GET", f"/api/runs/{events[0]['run_id']}/events")
        assert FIGURE not in json.dumps(followed) and "withheld" in followed[-1]["result"]["answer"]

        resumed = (await users.ann.post(f"/api/runs/{paused['run_id']}/resume")).json()
        assert "27 days" in resumed["answer"] and FIGURE not in json.dumps(resumed)


async def test_the_file_is_followed_and_a_wrong_one_refuses_everyone():
    told = []
    write_access(groups={"typo": {"read": ["/Handbook/"]}})
    async with team(tell=told.append) as users:
        assert "/Handbook/" in (await users.root.get("/api/workflows")).text
        assert (await users.bob.get("/api/workflows")).json()["notices"] == []

        ACCESS.write_text(ACCESS.read_text() + "[groups.quillon")
        refusals = [await each.get("/api/documents") for each in (users.root, users.bob, users.nobody)]
        assert [(each.status_code, "quillon" in each.text) for each in refusals] == [(503, False)] * 3
        assert len(told) == 1 and "TOML" in told[0]

        write_access(users={"ann": None, "bob": ["hr"]})
        assert (await users.ann.get("/api/documents")).status_code == 401
        assert [each["name"] for each in (await users.bob.get("/api/documents")).json()["documents"]] == [
            "hr/pay.md"
        ]


async def upload(client, name, text="The canteen opens at noon.", **fields):
    return await client.post("/api/documents", files={"file": (name, text.encode())}, data=fields)


async def test_an_upload_goes_to_a_folder_that_its_user_may_write():
    async with team(allow_uploads=True) as users:
        assert (await upload(users.bob, "menu.md")).json()["name"] == "uploads/staff/menu.md"
        assert (await upload(users.ann, "offer.md", folder="uploads/hr")).status_code == 201
        for folder in ("hr", "uploads/hr", "uploads", "staff/../hr", "STAFF"):
            assert (await upload(users.bob, "offer.md", folder=folder)).status_code in (403, 422)
        assert (await upload(users.root, "menu.md")).status_code == 403
        assert (await users.bob.delete("/api/documents/uploads/hr/offer.md")).status_code == 404

        anns, bobs, roots = [(await u.get("/api/library")).json() for u in (users.ann, users.bob, users.root)]
        assert anns["upload_folders"] == ["uploads/hr", "uploads/staff"]
        assert (bobs["uploads"], bobs["documents"]) == (["uploads/staff/menu.md"], 2)
        assert (roots["uploads"], roots["documents"], roots["max_upload_bytes"]) == ([], 4, None)

        Path("docs/uploads/hr/offer.md").write_text("The owner has edited it.")
        assert (await users.ann.get("/api/library")).json()["uploads"] == ["uploads/staff/menu.md"]
        assert (await users.bob.delete("/api/documents/uploads/staff/menu.md")).status_code == 204
    assert [(each["user"], *each["documents"]) for each in audited("uploaded") + audited("removed")] == [
        ("bob", "uploads/staff/menu.md"),
        ("ann", "uploads/hr/offer.md"),
        ("bob", "uploads/staff/menu.md"),
    ]


async def test_a_rename_across_rights_is_told_to_neither_side():
    async with team(allow_uploads=True) as users:
        Path("docs/hr/pay.md").rename("docs/handbook/pay.md")
        Path("docs/handbook/leave.md").rename("docs/hr/closed.md")
        await upload(users.bob, "menu.md")  # It updates the index.
        for old in ("hr/pay.md", "handbook/leave.md"):
            assert (await users.ann.get(f"/api/documents/{old}")).json()["renamed_from"] == old
            bobs = await users.bob.get(f"/api/documents/{old}")
            assert bobs.status_code == 404 and "closed" not in bobs.text

        # Nor is the new name taken for a short form of one that he may read.
        Path("docs/uploads/staff/menu.md").rename("docs/pay.md")
        await upload(users.bob, "other.md", "Tea is at four.")
        assert (await users.bob.get("/api/documents/uploads/staff/menu.md")).status_code == 404


async def test_one_user_cannot_take_every_place():
    gate = Gate()
    async with team(Agent("slow", model=PlainModel(script=gate)), max_runs=4) as users:
        replies = [asyncio.create_task(users.bob.post("/api/runs", json={"query": "Go."})) for _ in range(3)]
        assert (await next(asyncio.as_completed(replies))).status_code == 429
        await start_and_leave(users.ann, query="Go.")
        gate.open.set()
        assert sorted(reply.status_code for reply in await asyncio.gather(*replies)) == [200, 200, 429]


async def test_a_days_tokens_bound_a_users_runs_together(monkeypatch):
    gate = Gate()
    write_access(groups={"staff": GROUPS["staff"] | {"daily_tokens": 1000}})
    async with team(Agent("slow", model=PlainModel(script=gate))) as users:
        first = await start_and_leave(users.bob, query="Go.")
        assert "held by a run in flight" in (await ask(users.bob, "Go."))["detail"]
        gate.open.set()
        assert (await streamed(users.bob, "GET", f"/api/runs/{first}/events"))[-1]["result"]["usage"][
            "input_tokens"
        ] == 10

        write_access(groups={"staff": GROUPS["staff"] | {"daily_tokens": 16}})
        assert (await ask(users.bob, "Go.", max_tokens=9999))["stop_reason"] == "max_tokens"
        write_access(groups={"staff": GROUPS["staff"] | {"daily_tokens": 15}})
        refused = await users.bob.post("/api/runs", json={"query": "Go."})
        assert refused.status_code == 429 and "15 tokens for today" in refused.text
        assert (await ask(users.root, "Go."))["status"] == "completed"

        monkeypatch.setattr("graphcrew.runs.ownership._today", lambda: "2999-01-01")
        assert (await users.bob.post("/api/runs", json={"query": "Go."})).status_code == 200


async def test_the_audit_log_has_who_did_what_and_no_token_or_text():
    async with team() as users, client_of(users.url, "a-wrong-token") as stranger:
        run = await ask(users.ann, ASK_SALARY)
        await users.ann.get("/api/originals/hr/pay.md")
        await mcp(users.bob, "tools/call", name="read_document", arguments={"document": "leave.md"})
        await mcp(users.bob, "tools/call", name="read_document", arguments={"document": "hr/pay.md"})
        await users.bob.get("/api/originals/hr/pay.md")
        await stranger.get("/api/runs?token=a-wrong-token")

    assert [(each["user"], each["run_id"]) for each in audited("asked")] == [("ann", run["run_id"])]
    assert [(each["user"], each["documents"]) for each in audited("read")] == [
        ("ann", ["handbook/leave.md", "hr/pay.md"]),
        ("ann", ["hr/pay.md"]),
        ("bob", ["handbook/leave.md"]),
    ]
    assert [(each["user"], each["path"], each.get("status")) for each in audited("refused")] == [
        ("bob", "/mcp", None),
        ("bob", "/api/originals/hr/pay.md", 404),
        (None, "/api/runs", 401),
    ]
    log = Path(".graphcrew/audit.jsonl").read_text()
    assert not [text for text in ("token", FIGURE, "Odile", "27 days") if text in log]
