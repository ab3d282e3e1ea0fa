from support.scripted import ScriptedServer
from support.serving import message, rpc, serving
from support.surveying import COLUMNS, LEASES, surveyor, write_documents


async def test_a_table_is_served_over_http_and_a2a(tmp_path, monkeypatch):
    with ScriptedServer(surveyor()) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        async with serving(docs=write_documents(tmp_path / "docs", LEASES), model="scripted") as client:
            run = (await client.post("/api/runs", json={"workflow": "survey", "columns": COLUMNS})).json()
            wrong = await client.post("/api/runs", json={"workflow": "survey", "columns": ["rent"]})
            request = rpc(
                "SendMessage", message=message("Rents"), metadata={"graphcrew": {"columns": COLUMNS}}
            )
            task = (await client.post("/a2a/survey", **request)).json()["result"]["task"]

    assert [row["cells"]["rent"]["value"] for row in run["table"]["rows"]] == [900, 1250.5, 2000, 700]
    assert (wrong.status_code, "NAME[:TYPE]=QUESTION" in wrong.text) == (422, True)
    (data,) = (each["parts"][0]["data"] for each in task["artifacts"] if each["name"] == "table")
    assert (data["table"], data["coverage"]["read"]) == (run["table"], 4)
