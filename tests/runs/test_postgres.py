"""What only PostgreSQL does. The other tests of this folder run on it too, through the `store` fixture."""

import asyncio
from pathlib import Path

import httpx
import pytest

from graphcrew import GraphcrewError, InputError, Runs, Workflow
from support.durable import CREW_FILE, CREWS, address_of, calls
from support.forked import PATIENCE, command, until
from support.places import free_port
from support.serving import message, rpc, start_and_leave, streamed

pytestmark = pytest.mark.slow


async def test_two_servers_act_as_one(postgres, script, model):
    Path("crew.yaml").write_text(CREW_FILE)

    def serve(home):
        return command("serve", "--port", 0, "--crew", "crew.yaml", env={"GRAPHCREW_HOME": home})

    async def client_of(server):
        return httpx.AsyncClient(base_url=await address_of(server), timeout=PATIENCE, trust_env=False)

    async def is_interrupted():
        return (await other.get(f"/api/runs/{run_id}")).json()["status"] == "interrupted"

    with serve("one") as first, serve("other") as second:
        async with await client_of(first) as one, await client_of(second) as other:
            sent = (await one.post("/a2a/pair", **rpc("SendMessage", message=message("Hello")))).json()
            task = sent["result"]["task"]
            seen = (await other.post("/a2a/pair", **rpc("GetTask", id=task["id"]))).json()["result"]
            assert (seen["status"]["state"], seen["artifacts"]) == ("TASK_STATE_COMPLETED", task["artifacts"])

            turn = {"query": "Go on", "workflow": "pair", "thread_id": task["contextId"]}
            assert (await other.post("/api/runs", json=turn)).json()["status"] == "completed"
            assert "Hello" in model.requests[2].text

            script.held = {"second"}
            run_id = await start_and_leave(one, **turn)
            await script.reached("second")
            assert (await other.post("/api/runs", json=turn)).status_code == 409
            await other.post("/a2a/pair", **rpc("CancelTask", id=run_id))
            assert (await streamed(one, "GET", f"/api/runs/{run_id}/events"))[-1]["result"][
                "status"
            ] == "cancelled"

            run_id = await start_and_leave(one, **turn)
            await script.reached("second", 2)
            first.kill()
            await until(is_interrupted)
            script.release()
            assert (await other.post(f"/api/runs/{run_id}/resume", json={})).json()["status"] == "completed"
            assert len((await other.get("/api/runs")).json()) == 4

    assert calls(model) == {"first": 4, "second": 5}
    assert not list(Path().rglob("runs.sqlite"))


async def test_a_run_is_resumed_after_postgres_was_down(
    postgres, postgres_server, script, model, monkeypatch
):
    script.held = {"second"}
    async with Workflow(CREWS["row"]) as workflow:
        running = asyncio.create_task(workflow.run("Go", run_id="r"))
        await script.reached("second")
        postgres_server.stop()
        try:
            with monkeypatch.context() as patch:  # Or each of its last writes would wait for 10 s.
                patch.setattr(workflow.runs.database._pool, "timeout", 0.1)
                script.release()
                failed = await running
        finally:
            assert await asyncio.to_thread(postgres_server.start)
        assert failed.status == "failed" and "PostgreSQL at 127.0.0.1" in failed.error

        async def is_freed():
            try:
                return (await workflow.runs.get("r")).status == "interrupted"
            except GraphcrewError:
                return False

        await until(is_freed)
        assert (await workflow.resume("r")).status == "completed"
    assert (calls(model)["first"], calls(model)["third"]) == (1, 1)


async def test_a_wrong_address_is_explained_without_its_password(postgres):
    for url, kind, fix in [
        (f"postgresql://me:secret@127.0.0.1:{free_port()}/runs", GraphcrewError, "Connection refused"),
        (postgres.replace("postgres@", "postgres:secret@") + "x", GraphcrewError, "does not exist"),
        ("postgresql://me:secret%zz@127.0.0.1/runs", InputError, "percent-encoded"),
    ]:
        with pytest.raises(kind, match=fix) as refusal:
            await Runs(database_url=url).__aenter__()
        assert "secret" not in str(refusal.value)

    async with Runs(database_url=postgres.replace("postgresql:", "postgresql+psycopg:")) as runs:
        assert await runs.list() == []
