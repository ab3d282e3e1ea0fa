"""What rights add to a search: POST /api/search with 100 patterns, against a server with no users."""

import asyncio
import os
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

import httpx
import tomlkit
from harness import arguments, print_table, read_rows, write_rows

from graphcrew.access.rules import digest_of
from graphcrew.server.app import create_app
from graphcrew.server.dispatcher import Dispatcher

FOLDERS, GRANTED = 110, 100
TOKEN = "the-benchmarks"


def write_team(rows, place):
    for number in range(FOLDERS):
        (folder := place / "docs" / f"team-{number:03}").mkdir(parents=True)
        write_rows(folder / "rows.jsonl", rows[number::FOLDERS])
    forms = ("/team-{:03}/", "/team-{:03}/**/*.jsonl")
    rules = {
        "users": {"ann": {"token_sha256": digest_of(TOKEN), "groups": ["staff"]}},
        "groups": {"staff": {"read": [forms[number % 2].format(number) for number in range(GRANTED)]}},
    }
    (place / "access.toml").write_text(tomlkit.dumps(rules))


async def measure(questions, place, models):
    """The CPU seconds of each search. The two servers take turns at going first."""
    seconds = {None: [], place / "access.toml": []}
    async with AsyncExitStack() as stack:
        clients = {}
        for access in seconds:
            dispatcher = Dispatcher([], with_built_ins=True, access=access, docs=place / "docs", **models)
            app = create_app(await stack.enter_async_context(dispatcher), "127.0.0.1")
            clients[access] = httpx.AsyncClient(
                transport=httpx.ASGITransport(app),
                base_url="http://127.0.0.1",
                headers={"Authorization": f"Bearer {TOKEN}"},
            )
        for turn, question in enumerate(questions):
            for access in list(clients)[:: 1 if turn % 2 else -1]:
                began = time.process_time()
                (await clients[access].post("/api/search", json={"query": question})).raise_for_status()
                seconds[access].append(time.process_time() - began)
    return list(seconds.values())


def main():
    parser = arguments(__doc__)
    parser.add_argument("--set", default="2wiki")
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--no-models", action="store_true", help="the cheapest search, so the worst ratio")
    given = parser.parse_args()
    data = given.data.resolve() / given.set
    rows = [{key: row[key] for key in ("id", "title", "text")} for row in read_rows(data / "corpus.jsonl")]
    questions = [row["question"] for row in read_rows(data / "questions.jsonl")][: given.questions + 2]
    models = {"embedder": "none", "reranker": "none"} if given.no_models else {}
    with tempfile.TemporaryDirectory() as place:
        os.chdir(place)
        write_team(rows, Path(place))
        # The first searches load what later ones share.
        no_users, with_rights = (each[2:] for each in asyncio.run(measure(questions, Path(place), models)))
    print_table(
        ["CPU ms for a search", "no users", f"{GRANTED} patterns", "ratio"],
        [
            [
                name,
                f"{of(no_users) * 1000:.1f}",
                f"{of(with_rights) * 1000:.1f}",
                f"{of(with_rights) / of(no_users):.2f}",
            ]
            for name, of in (("median", statistics.median), ("mean", statistics.mean))
        ],
    )


if __name__ == "__main__":
    main()
