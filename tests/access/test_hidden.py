"""Whatever a user calls, with whatever arguments, a hidden document is the same as none.

Routes come from the OpenAPI description and tools from `tools/list`. One that cannot be called with success
from the values here fails the test, until it has been given some.
"""

import json
import random
import re
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

from graphcrew.library import Library
from graphcrew.mcp_server.server import create_server
from graphcrew.mcp_server.transport import http_app
from graphcrew.settings import Settings
from support.files import pdf, write_files
from support.names import typed
from support.serving import STREAM, hosting, message, rpc
from support.team import ask, client_of, mcp, team, write_access

GROUPS = {
    "staff": {
        "read": ["handbook/", "/minutes/", "!/minutes/closed-*", "!/handbook/*v2*", "/*.jsonl"],
        "write": ["/uploads/staff/"],
    }
}
# The others rank, or draw on the graph, so a hidden document may change the order of what they show.
COMPARED = "(?!.*(?:_search|search_k|entit|path|run|thread|download_table))"
HISTORY = ("list_runs", "list_threads", "a2a runs")
NO_USERS_DATA = {"health", "ways_to_sign_in", "start_sign_in", "finish_sign_in"}
FOR_ADMINS = {"list_corrections", "correct_entity", "undo_correction"}
NEED_THE_FILES = {"download_original", "print_page", "upload_document", "remove_upload", "get_indexing"}
# For a text's copies, a later version, a note that amends a rule, and a language that only a hidden file has.
ASKED = [
    "Who approves leave?",
    "What is the mileage rate?",
    "For how many hours may dogs run?",
    "¿Quién es el responsable de la cantina y de los permisos?",
]


class Corpus:
    def __init__(self, seed):
        chance = random.Random(seed)

        def word():
            return "".join(chance.choice("bdgkmpvz") + chance.choice("aiou") for _ in range(4)).title()

        first, last, firm, middle, file, folder, field, value, unit, skipped = (word() for _ in range(10))
        figure = str(chance.randrange(10**7, 10**8))
        self.secrets = [first, last, firm, middle, file, folder, field, value, unit, skipped, figure]
        leave = "# Leave\n\nMaren Okafor approves leave at Harbour Works. Staff get 27 days of leave.\n"
        self.shown = {
            "handbook/leave.md": leave,
            "handbook/policy.md": "# Policy\n\nTomas Reyes of Harbour Works sets the salary policy.\n",
            "handbook/guide.pdf": pdf(["Ines Duarte wrote the guide to the ferry, said Duarte."]),
            "handbook/rooms.csv": "room,seats\nNorth,12\nSouth,8\n",
            "handbook/broken.docx": b"no zip",
            "handbook/travel_v1.md": "# Travel\n\nThe mileage rate is 30 cents.\n",
            "handbook/rules.md": "---\ndate: 2020-01-05\n---\n"
            "# Park rules\n\n## Rule 7\n\nDogs run for 2 hours.\n",
            "handbook/holiday.txt": "Ask your manager, David, before you book a holiday with Holt at TFC.",
            "handbook/moved.txt": "The canteen is run by Ivo Brandt.",
            "minutes/2031-04-09.md": "---\nowner: maren\n---\n# April\n\nMaren Okafor met Tomas Reyes.\n",
            "notes.jsonl": '{"id": "a", "text": "The ferry leaves at nine."}\n{"id": "b", "text": "Tea."}\n',
        }
        story = (
            f"---\n{field}: {value}\nowner: {value}\ndate: 2029-01-05\n---\n# {firm} salary policy\n\n"
            f"{first} {last} of {firm} Holdings earns a salary of {figure} euros. "
            f"{first} {last} approves leave with Maren Okafor and Ines Duarte. "
            f"Maren {middle} Okafor runs Harbour Works ({unit}), which is also called Harbour Works {unit}. "
            f"{firm} Harbour Board (Harbour Works) pays Dr Tomas Reyes-{last}, known as Tomas Reyes. "
            f"Ines {middle} Duarte chairs it, and Duarte signs. "
            f"Maren {middle} Okafor thanked {first} {last} for the ferry.\n"
        )
        self.hidden = {
            "hr/pay.md": story,
            f"hr/{folder}/{file}.md": story + f"\nThis amends the leave policy, by {first} {last}.\n",
            f"hr/handbook/{file}.md": story + "\nUnder a folder of the same name.\n",
            f"handbook-{folder}/leave.md": story + "\nBeside it.\n",
            f"minutes/closed-{file}.md": story + "\nBy exception.\n",
            "policy.md": story + "\nAt the root.\n",
            f"hr/{file} copy of leave.md": leave,
            "hr/pay.csv": f"name,{field}\n{first} {last},{figure}\nMaren Okafor,1\n",
            "hr/offer.pdf": pdf([f"{first} {last} is offered {figure}."]),
            "hr/rows.jsonl": json.dumps({"id": value, "text": f"{last} took the ferry."}) + "\n",
            f"hr/{skipped}.docx": b"no zip",
            "uploads/hr/offer.md": story + "\nUploaded.\n",
            "handbook/travel_v2.md": f"# Travel\n\nThe mileage rate is {figure} cents.\n",
            f"hr/{file} note.md": "---\ndate: 2029-02-05\n---\n"
            f"Rule 7 of the park rules changes: dogs run for {figure} hours.\n",
            f"{folder}.txt": "A psalm of David, when he fled into the wilderness and sang unto the heavens.",
            "handbook/holt v2.txt": f"We thank {middle} Holt. We use T{last.lower()} Ferry Company (TFC).",
            "hr/aviso.md": f"La empresa paga a {first} todos los meses, y el sueldo se revisa en el verano.",
        }
        self.moved = f"hr/{folder} {file}.txt", "handbook/moved.txt"
        self.typos = [f"{first[:-1]}x {last}", f"Who is {last[:-1]}x of {firm[:-1]}x?", last[:5]]
        self.person, self.folder = f"{first} {last}", folder
        self.field = {field: value}

    def values(self, passages, runs):
        """By the name of an argument. The first of each is one with which a call succeeds."""
        names = ["Maren Okafor", "Harbour Works", "Maren", "David", "Holt", "TFC", self.person, *self.typos]
        documents = ["handbook/guide.pdf", "handbook/rooms.csv", "notes.jsonl#a", "uploads/staff/new.md"]
        documents += ["hr/pay.md", "hr/pay.csv", "hr/offer.pdf", "hr/rows.jsonl", "uploads/hr/offer.md"]
        documents += ["pay", "policy.md", "hr/pay.mdx", "handbook/../hr/pay.md", "HR/PAY.MD"]
        documents += ["handbook/holiday.txt", *self.moved]
        return {
            "text": [
                "leave",
                "salary",
                "Who earns what salary?",
                "What are the main themes?",
                *names,
                *ASKED,
            ],
            "name": [*names, *documents],
            "entity_name": names,
            "names": [documents, *([name] for name in names)],
            "source": names,
            "target": ["Tomas Reyes", "Ines Duarte", self.person],
            "document": documents,
            "first": ["handbook/leave.md", *documents],
            "second": ["handbook/policy.md", *documents],
            "documents": [["*"], ["hr/"], ["policy.md"], ["!handbook/"], [f"*{self.folder}*"], ["nothing"]],
            "where": [{"owner": "nobody"}, {"title": "nothing"}, {"nofield": "x"}, self.field],
            "since": ["2020", "2040"],
            "until": ["2030"],
            "passage_id": passages,
            "run_id": runs,
            "thread_id": ["anns"],
            "page": [1],
            "sql": ["SELECT * FROM t"],
            "search_type": ["global"],
            "entity_type": ["person"],
            "response_type": ["evidence"],
            "sort": ["oldest"],
            "action": ["hide"],
            "number": [1],
            "workflow": ["single", "sequential", "concurrent", "survey"],
            "columns": [["salary=What is the salary?"]],
            "folder": ["uploads/hr", "../hr", "hr"],
        }


def variations(schema, values):
    """The required arguments at their first values, and then each other value of each argument in turn."""
    choices = {
        name: values.get(name) or (values["text"] if "string" in json.dumps(kind) and is_text(kind) else [])
        for name, kind in schema.get("properties", {}).items()
    }
    required = [name for name in choices if name in schema.get("required", []) or name == "query"]
    assert all(choices[name] for name in required), f"Give values for {required}."
    base = {name: choices[name][0] for name in required}
    others = (base | {name: value} for name, own in choices.items() for value in own)
    return [base, *(each for each in others if each != base)]


def is_text(kind):
    return any(each.get("type") == "string" and "enum" not in each for each in kind.get("anyOf", [kind]))


def requests_of(description, values, paused):
    """Each route's name and requests. Uploads come before removals, which come last."""
    schemas = description["components"]["schemas"]
    routes = [(verb, path, one) for path, own in description["paths"].items() for verb, one in own.items()]
    for verb, path, route in sorted(routes, key=lambda each: each[0] == "delete"):
        if (name := route["operationId"].partition("_health_")[0]) in NO_USERS_DATA:
            continue
        places = {each["name"]: each for each in route.get("parameters", [])}
        content = json.dumps(route.get("requestBody", {}))
        body = schemas[found[1]] if (found := re.search(r'schemas/(\w+)"', content)) else {}
        fields = {key: kind for key, kind in body.get("properties", {}).items() if key != "file"}
        schema = {
            "properties": {key: each["schema"] for key, each in places.items()} | fields,
            "required": [key for key, each in places.items() if each["required"]] + body.get("required", []),
        }
        own = values | ({"run_id": [paused, *values["run_id"]]} if name == "refuse_run" else {})
        for given in variations(schema, own | {"pause_id": ["1"]}):
            in_path = {key: quote(str(value), "") for key, value in given.items() if f"{{{key}}}" in path}
            request = {"params": {key: given[key] for key in given.keys() & places.keys() - in_path.keys()}}
            sent = {key: value for key, value in given.items() if key in fields}
            if "multipart" in content:
                request |= {"data": sent, "files": {"file": ("new.md", b"The canteen opens at noon.")}}
            elif sent:
                request["json"] = sent
            yield name, given, (verb, path.format(**in_path)), request


def add_history(corpus, settings, with_hidden):
    """A file came later, out of hiding. A model has told people apart, and an admin has merged two."""
    old, new = (Path(settings.sources[0], name) for name in corpus.moved)
    old = new.rename(old if with_hidden else "outside.txt")
    library = Library.open(settings)
    old.rename(new)
    library.refresh()
    if with_hidden:
        typed(library).correct("merge", "Ivo Brandt", corpus.person)


async def assert_hidden_documents_have_a_part(root, corpus):
    copied, outdated, amended = [
        (await root.post("/api/search", json={"query": query})).json()["sources"] for query in ASKED[:3]
    ]
    assert any(name.startswith("hr/") for each in copied for name in each["copies"])
    assert "handbook/travel_v2.md" in [each["earlier_than"] for each in outdated]
    assert any(each["amends"] for each in amended)
    assert (await root.get(f"/api/documents/{corpus.moved[0]}")).json()["renamed_from"]
    for name in ("David", "Holt", "TFC", "Ivo Brandt"):
        profile = (await root.get(f"/api/entities/{name}")).json()
        known_as = [each["name"] for each in (profile["entity"], *profile["namesakes"])]
        assert leaks(corpus, [("", {}, True, str(known_as))]), known_as


@asynccontextmanager
async def served(corpus, name, through_mcp):
    place = {"docs": Path(name, "docs"), "home": Path(name, "home")}
    write_files(place["docs"], corpus.shown | (corpus.hidden if name == "whole" else {}))
    add_history(corpus, Settings.load(**place), name == "whole")
    if not through_mcp:
        async with team(**place, allow_uploads=True) as users:
            yield users
        return
    settings = Settings.load(**place, token="between-the-servers")
    async with (
        hosting(http_app(create_server(settings), settings, "127.0.0.1")) as url,
        team(mcp_url=url, home=place["home"], token=settings.token) as users,
    ):
        yield users


async def everything(users, corpus, passages, through_mcp, only=""):
    """Each call that bob can make: its name, what was sent, whether it succeeded, and the reply."""
    bob = users.bob
    anns = await ask(users.ann, f"What salary does {corpus.person} earn?", thread_id="anns")
    own = await ask(bob, "Who approves leave?")
    paused = await ask(bob, "Who approves leave?", pause_before=["EntityExpert"])
    survey = {"workflow": "survey", "columns": ["salary=What is the salary?"]}
    surveys = [await ask(user, "", **survey) for user in (users.ann, bob)]  # Hers fills the cache.
    values = corpus.values(passages, [run["run_id"] for run in (own, anns, *surveys)])
    calls = []
    description = (await bob.get("/openapi.json")).json()
    for name, given, line, request in requests_of(description, values, paused["run_id"]):
        if re.match(only, name) and not (through_mcp and name in NEED_THE_FILES):
            reply = await bob.request(*line, **request, headers=STREAM)
            calls.append((name, given, reply.is_success, reply.text))
    for tool in [] if through_mcp else (await mcp(bob, "tools/list")).json()["result"]["tools"]:
        for given in variations(tool["inputSchema"], values) if re.match(only, tool["name"]) else ():
            result = (await mcp(bob, "tools/call", name=tool["name"], arguments=given)).json()["result"]
            assert "server-fault" not in json.dumps(result), (tool["name"], given, result)
            calls.append((tool["name"], given, not result["isError"], json.dumps(result)))
    for method, given in [
        ("SendMessage", {"message": message("And who earns what salary?", contextId="anns")}),
        ("ListTasks", {"includeArtifacts": True}),
        ("ListTasks", {"contextId": "anns"}),
        *((each, {"id": anns["run_id"]}) for each in ("GetTask", "CancelTask", "SubscribeToTask")),
    ]:
        if not only:
            reply = await bob.post("/a2a/handoff", **rpc(method, **given))
            calls.append(("a2a runs", given, '"error"' not in reply.text, reply.text))
    return calls


def leaks(corpus, calls):
    """What bob has typed may come back to him, in that reply or in his history."""
    found = []
    for name, given, _, reply in calls:
        typed = json.dumps(given if name not in HISTORY else [call[1] for call in calls if "run" in call[0]])
        shown = (each for each in corpus.secrets if each.lower() in reply.lower())
        found += [(name, given, each) for each in shown if each.lower() not in typed.lower()]
        found += [(name, given, "hr/")] * (
            bool(re.search(r"(?<![\w+/])hr/", reply)) and "hr" not in typed.lower()
        )
    return found


def comparable(calls):
    return [
        (name, given, succeeded, unranked(name, reply))
        for name, given, succeeded, reply in calls
        if re.match(COMPARED, name)
    ]


def unranked(name, reply):
    """Of a search, what it says of the question's words, which could tell of a hidden document's."""
    if name == "search":
        context = json.loads(reply)["context"]
        keys = ("unknown_terms", "corrections", "term_weights", "passage_count", "notices", "multilingual")
        marks = [each[key] for each in json.loads(reply)["sources"] for key in ("amends", "earlier_than")]
        return [*(context[key] for key in keys), sorted(filter(None, marks))]
    return re.sub(r'\\?"entities\\?": ?\[.*?\]', "", reply)


@pytest.mark.parametrize(
    ("seed", "through_mcp"), [(1, False), pytest.param(2, True, marks=pytest.mark.slow)], ids=["own", "mcp"]
)
async def test_no_route_or_tool_tells_of_a_hidden_document(seed, through_mcp):
    corpus = Corpus(seed)
    write_access(groups=GROUPS)
    async with served(corpus, "whole", through_mcp) as users:
        await assert_hidden_documents_have_a_part(users.root, corpus)
        parts = [
            await users.root.get(f"/api/documents/{name}") for name in ("handbook/leave.md", "hr/pay.md")
        ]
        passages = [part.json()["sources"][0]["passage_id"] for part in parts]
        beside_hidden = await everything(users, corpus, passages, through_mcp)
        # The same calls do find the secrets for someone who may read them.
        users.bob = client_of(users.url, "token-of-root")
        async with users.bob:
            seen = leaks(corpus, await everything(users, corpus, passages, through_mcp, "list_doc|read_doc"))
    async with served(corpus, "without", through_mcp) as users:
        alone = await everything(users, corpus, passages, through_mcp, COMPARED)

    assert {secret for *_, secret in seen} >= set(corpus.secrets) - {corpus.secrets[-2]}
    assert {call[0] for call in beside_hidden} - {call[0] for call in beside_hidden if call[2]} == FOR_ADMINS
    assert not (leaked := leaks(corpus, beside_hidden)), "\n".join(map(str, leaked))
    pairs = zip(comparable(beside_hidden), comparable(alone), strict=True)
    assert not (unlike := [f"{one}\n{other}" for one, other in pairs if one != other]), "\n".join(unlike)
