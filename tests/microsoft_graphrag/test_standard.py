"""`--method standard` against the scripted server."""

import re
import threading
from collections import Counter
from pathlib import Path

import pytest

from graphcrew.errors import GraphcrewError, InputError
from graphcrew.library import open_library
from graphcrew.lifecycle.build import build_index
from graphcrew.search.local import local_search
from graphcrew.settings import Settings
from support.graphrag_model import graphrag_model, links, step_of, text_to_extract
from support.indexes import tables_of
from support.places import free_port
from support.scripted import Reply, ScriptedServer

FILES = {
    "harbour.md": "# Harbour\n\n## Pilots\n\nIda Voss pilots for North Ferry.\n\n"
    "## Repairs\n\nOtto Lind repairs ships at Grey Dock. Grey Dock belongs to North Ferry"
    + ", and has done for long" * 20
    + ".",
    "orchard.md": "# Orchard\n\nMara Quill grows pears at Long Acre. Long Acre supplies Cider House.",
    "school.md": "# School\n\nPetra Holm teaches at Hill School. Hill School thanks Rolf Eck.",
    "choir.md": "# Choir\n\nSven Roos leads Valley Choir. Valley Choir sings at Stone Chapel.",
    "mill.txt": "Una Berg runs Red Mill. Red Mill buys from Oat Farm.",
    "wolf.txt": "Lone Wolf howls <|endoftext|> {at} night.",
}


@pytest.fixture(autouse=True)
def docs():
    Path("docs").mkdir()
    for name, text in FILES.items():
        Path("docs", name).write_text(text)


def settings_for(server, **more):
    address = f"{server.address}/v1"
    return Settings.load(docs="docs", index="index", model="scripted", openai_base_url=address, **more)


def index(script=graphrag_model, *, max_tokens=None, dry_run=False, **settings):
    with ScriptedServer(script) as server:
        summary = build_index(
            settings_for(server, **settings), method="standard", max_tokens=max_tokens, dry_run=dry_run
        )
    return summary, server


def tables():
    return tables_of("index")


def entities():
    return {row["title"]: row for row in tables().entities.to_pylist()}


def steps(server):
    return Counter(map(step_of, server.requests))


def about(request, step, words):
    return step_of(request) == step and words in request.text


def test_the_model_builds_a_graph_over_our_passages():
    summary, server = index()

    found, units = entities(), {unit["id"]: unit for unit in tables().text_units.to_pylist()}
    assert [units[unit]["title"] for unit in found["OTTO LIND"]["text_unit_ids"]] == ["Harbour > Repairs"]
    assert len(found["NORTH FERRY"]["text_unit_ids"]) == 2
    assert set(tables().relationships["weight"].to_pylist()) == {5.0}
    assert (steps(server)["extraction"], steps(server)["summary"]) == (len(FILES), 2)
    assert summary.failures == []
    assert summary.usage.model_calls == len(server.requests)
    assert summary.usage.input_tokens == sum(request.prompt_tokens for request in server.requests)
    best = local_search(open_library(Settings.load(index="index")).current(), "Who is Otto Lind?").sources[0]
    assert (best.document, best.title) == ("harbour.md", "Harbour > Repairs")


def test_every_entity_is_in_a_community_and_reports_cite_the_right_rows():
    index()

    placed = {member for members in tables().communities["entity_ids"].to_pylist() for member in members}
    assert placed == {row["id"] for row in entities().values()}
    *written, quoted = tables().community_reports["full_content"].to_pylist()
    assert "Lone Wolf howls <|endoftext|> {at} night." in quoted
    assert len(written) >= len(FILES) - 1
    for report in written:
        name, number = re.search(r"(.+) is central \[Data: Entities \((\d+)\)\]", report).groups()
        assert entities()[name]["human_readable_id"] == int(number)


def test_a_dry_run_estimates_and_neither_calls_nor_writes():
    planned, server = index(dry_run=True)
    assert not server.requests
    assert not Path("index").exists()

    built, _ = index()
    assert 0.5 < planned.estimate["input_tokens"] / built.usage.input_tokens < 2
    assert index(dry_run=True)[0].estimate["model_calls"] == 0


def test_it_rides_out_rate_limits_server_errors_and_one_bad_reply():
    seen = Counter()

    def flaky(request):
        seen[request.text] += 1
        faults = {
            "extraction": [Reply(status=429), Reply(status=500), "I cannot help."],
            "report": ['{"title": "cut'],
        }.get(step_of(request), [])
        return (
            faults[seen[request.text] - 1] if seen[request.text] <= len(faults) else graphrag_model(request)
        )

    summary, _ = index(flaky)

    assert summary.failures == []
    assert {"IDA VOSS", "MARA QUILL", "UNA BERG"} <= entities().keys()


def test_failures_are_named_and_only_they_are_paid_for_again():
    def broken(request):
        if about(request, "extraction", "Mara Quill"):
            return Reply("overloaded", status=500)
        if about(request, "summary", '"GREY DOCK"'):
            return ""
        return "{not json" if about(request, "report", "PETRA HOLM") else graphrag_model(request)

    summary, _ = index(broken, model_retries=0)

    extraction, report, described = summary.failures
    assert extraction["step"] == "extraction" and extraction["name"].startswith("orchard.md")
    assert "overloaded" in extraction["cause"]
    assert report["step"] == "report" and "HILL SCHOOL" in report["name"] and "JSON" in report["cause"]
    assert (described["step"], described["name"]) == ("summary", "GREY DOCK")
    assert "repairs ships" in entities()["GREY DOCK"]["description"]
    assert len(tables().community_reports) == len(tables().communities)

    summary, server = index()
    assert summary.failures == []
    assert steps(server)["extraction"] == 1
    assert "MARA QUILL" in entities()


def test_a_failed_second_look_keeps_the_first():
    summary, _ = index(
        lambda request: Reply(status=400) if about(request, "gleaning", "Sven") else graphrag_model(request)
    )

    assert [failure["name"].split()[0] for failure in summary.failures] == ["choir.md"]
    assert "SVEN ROOS" in entities()


def test_an_update_pays_only_for_what_changed_and_keeps_ids():
    index()
    before = entities()
    assert not index()[1].requests
    Path("docs/mill.txt").rename("docs/flour.txt")
    assert not index()[1].requests

    Path("docs/a-first.md").write_text("# Bees\n\nKai Moor keeps Sun Hives.")
    _, server = index()

    assert steps(server) == {"extraction": 1, "gleaning": 1, "report": 1}
    assert all(entities()[name]["id"] == row["id"] for name, row in before.items())


def test_deleted_text_leaves_the_model_cache():
    def stored():
        return b"".join(path.read_bytes() for path in Path("index/model-cache").iterdir()).lower()

    index()
    assert b"mara quill" in stored()
    Path("docs/orchard.md").unlink()
    index()

    assert b"mara quill" not in stored() and b"pears" not in stored()
    assert b"ida voss" in stored()


def test_the_cap_holds_with_calls_in_flight_and_later_runs_pay_nothing_twice():
    def wordy(request):
        reply = graphrag_model(request)
        if step_of(request) != "extraction":
            return reply
        return Reply(reply.ljust(request.body["max_tokens"] * 4 - 4), delay=0.02)

    cap, asked = 30_000, []
    for _ in range(20):
        with ScriptedServer(wordy) as server:
            try:
                finished = build_index(settings_for(server), method="standard", max_tokens=cap)
            except GraphcrewError as error:
                assert "--max-tokens" in str(error)
                finished = None
        replies = [
            reply.text if isinstance(reply, Reply) else str(reply) for reply in map(wordy, server.requests)
        ]
        assert sum(r.prompt_tokens for r in server.requests) + sum(len(r) // 4 + 1 for r in replies) <= cap
        asked.append([request.text for request in server.requests])
        if finished:
            break

    assert finished and len(asked) > 1
    prompts = [prompt for run in asked for prompt in run]
    assert len(prompts) == len(set(prompts))


def test_an_interrupted_build_keeps_the_replies_in_flight():
    def interrupt(stage, done, total):
        if stage.startswith("Extracting"):
            raise KeyboardInterrupt

    with ScriptedServer(graphrag_model) as first, pytest.raises(KeyboardInterrupt):
        build_index(settings_for(first, model_concurrency=2), method="standard", progress=interrupt)
    _, second = index()

    assert first.requests and steps(second)["extraction"] > 0
    assert not {request.text for request in first.requests} & {request.text for request in second.requests}


def test_calls_run_together_up_to_the_set_concurrency():
    together = threading.Barrier(len(FILES), timeout=20)

    def waiting(request):
        if step_of(request) == "extraction":
            together.wait()
        return graphrag_model(request)

    assert index(waiting, model_concurrency=len(FILES))[0].failures == []


def test_records_survive_a_fence_a_preamble_and_missing_delimiters():
    def chatty(request):
        if step_of(request) != "extraction":
            return graphrag_model(request)
        return "Here you are:\n```\n" + graphrag_model(request).replace("\n##\n", "\n") + "\n```"

    index(chatty)

    assert entities()["IDA VOSS"]["description"] == "Ida Voss pilots for North Ferry."
    assert len(tables().relationships) == len(
        {frozenset(ends) for text in FILES.values() for *ends, _ in links(text)}
    )


def test_a_refused_key_stops_the_build_at_once():
    with ScriptedServer(lambda request: Reply(status=401)) as server, pytest.raises(InputError, match="key"):
        build_index(settings_for(server, model_concurrency=1), method="standard")
    assert len(server.requests) == 1


def test_a_model_that_is_down_or_useless_leaves_the_old_index():
    build_index(Settings.load(docs="docs", index="index"))
    down = Settings.load(
        docs="docs",
        index="index",
        model="m",
        model_retries=0,
        openai_base_url=f"http://127.0.0.1:{free_port()}",
    )
    with pytest.raises(GraphcrewError, match="Cannot reach"):
        build_index(down, method="standard")
    with pytest.raises(GraphcrewError, match="no records"):
        index(lambda request: "As a small model, I like pears.")

    assert open_library(Settings.load(index="index")).origin.method == "fast"


def test_it_needs_a_model():
    with pytest.raises(InputError, match="--model"):
        build_index(Settings.load(docs="docs"), method="standard")


def test_a_named_embedding_model_is_paid_for_once():
    summary, server = index(embedding_model="vectors")
    embedded = [text for request in server.embedding_requests for text in request.body["input"]]

    assert "IDA VOSS:Ida Voss pilots for North Ferry." in embedded
    assert summary.usage.model_calls == len(server.requests) + len(server.embedding_requests)
    assert not index(embedding_model="vectors")[1].embedding_requests


def test_copies_of_a_document_are_read_once():
    Path("docs/copy.md").write_text(FILES["choir.md"])

    _, server = index()

    read = [text_to_extract(request) for request in server.requests if step_of(request) == "extraction"]
    assert len(read) == len(FILES)
    assert len(entities()["SVEN ROOS"]["text_unit_ids"]) == 2
