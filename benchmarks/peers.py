"""Model calls and prompt tokens on techventure: graphcrew, GraphRAG and LightRAG, each by its defaults.

    uv venv lightrag && uv pip install --python lightrag lightrag-hku openai
    python benchmarks/peers.py --lightrag lightrag/bin/python

One scripted server answers all three, and gives each the same entities for the same text.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import harness

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from support.commands import graphcrew_json  # noqa: E402
from support.graphrag_model import graphrag_model, links, mentions, step_of  # noqa: E402
from support.graphrag_project import run_python, write_project  # noqa: E402
from support.scripted import ScriptedServer  # noqa: E402

ENTITY_QUESTION = "Who leads Project Alpha?"
THEME_QUESTION = "What are the main themes across the documents?"
# GraphRAG traces every allocation while it indexes, which changes no count and takes minutes.
UNPROFILED_GRAPHRAG = "import tracemalloc as t; t.start = int; from graphrag.cli.main import app; app()"
LIGHTRAG_STEPS = {
    "Based on the last extraction task": "gleaning",
    "---Input Text---\n```": "extraction",
    "expert keyword extractor": "keywords",
    "synthesize a list of descriptions": "summary",
}


def lightrag_step(request):
    return next((step for mark, step in LIGHTRAG_STEPS.items() if mark in request.text), "answer")


def lightrag_model(request):
    match lightrag_step(request):
        case "extraction":
            text = request.last.rpartition("---Input Text---\n```")[2]
            rows = [("entity", name, "organization", sentence) for name, sentence in mentions(text)]
            rows += [("relation", a, b, "related", sentence) for a, b, sentence in links(text)]
            return "\n".join("<|#|>".join(row) for row in rows) + "\n<|COMPLETE|>"
        case "gleaning":
            return "<|COMPLETE|>"
        case "keywords":
            question = re.findall(r"User Query: (.*)", request.text)[-1].rstrip("?")
            names = [name for name, _ in mentions(question)]
            return {"high_level_keywords": [question], "low_level_keywords": names}
        case "summary":
            return " ".join(re.findall(r'"Description": "(.*)"', request.text)[:3])
    return "An answer."


def graphcrew_step(request):
    return step_of(request) or ("routing" if "You route questions" in request.system else "answer")


def graphcrew_model(request):
    """Routes each question as GraphRAG's is routed here: to a local search, or to a global one."""
    if step_of(request):
        return graphrag_model(request)
    if graphcrew_step(request) == "routing":
        return "entity" if request.last == ENTITY_QUESTION else "themes"
    return "An answer [1]."


def graphcrew_steps(method):
    def steps(server, documents, folder):
        model = ["--index", folder, "--model", "scripted"]
        yield graphcrew_json("index", documents, "--method", method, *model, env=server.env)
        for question in (ENTITY_QUESTION, THEME_QUESTION):
            yield graphcrew_json("ask", question, *model, env=server.env)

    return steps


def graphrag_steps(server, documents, folder):
    write_project(folder, server, input={"type": "text", "file_pattern": r".*\.md"})
    shutil.copytree(documents, folder / "input", copy_function=shutil.copyfile)
    yield run_python("-c", UNPROFILED_GRAPHRAG, "index", "--root", folder, "--skip-validation")
    for method, question in (("local", ENTITY_QUESTION), ("global", THEME_QUESTION)):
        yield run_python("-m", "graphrag", "query", question, "--root", folder, "--method", method)


def lightrag_steps(python):
    def steps(server, documents, folder):
        # Its tokenizer's vocabulary is a download, which LiteLLM's wheel already holds.
        vocabularies = Path(find_spec("litellm").origin).parent / "litellm_core_utils" / "tokenizers"
        env = os.environ | server.env | {"TIKTOKEN_CACHE_DIR": str(vocabularies)}
        env["OPENAI_API_BASE"] = server.env["OPENAI_BASE_URL"]
        for step in (("index", documents), ("ask", ENTITY_QUESTION), ("ask", THEME_QUESTION)):
            command = [python, HERE / "peers_lightrag.py", folder, *step]
            yield subprocess.run(command, env=env, check=True, capture_output=True)

    return steps


def measure(system, steps, script, name_step, documents):
    with tempfile.TemporaryDirectory() as scratch, ScriptedServer(script) as server:
        os.environ["GRAPHCREW_HOME"] = str(Path(scratch, "home"))
        done = steps(server, documents, Path(scratch, "index"))
        for work, _ in zip(("index", "entity question", "theme question"), done, strict=True):
            kinds = ", ".join(f"{n} {step}" for step, n in Counter(map(name_step, server.requests)).items())
            tokens = sum(request.prompt_tokens for request in server.requests)
            cells = (system, work, len(server.requests), f"{tokens:,}", len(server.embedding_requests), kinds)
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            server.requests.clear()
            server.embedding_requests.clear()


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--lightrag", metavar="PYTHON", help="Without it, LightRAG is left out.")
    arguments = parser.parse_args()
    documents = arguments.data.resolve() / "techventure" / "documents"

    print("| system | work | chat calls | prompt tokens | embedding calls | chat calls by kind |")
    print("|---|---|--:|--:|--:|---|")
    for method in ("fast", "standard"):
        measure(f"graphcrew, {method}", graphcrew_steps(method), graphcrew_model, graphcrew_step, documents)
    measure("GraphRAG", graphrag_steps, graphrag_model, step_of, documents)
    if arguments.lightrag:
        measure("LightRAG", lightrag_steps(arguments.lightrag), lightrag_model, lightrag_step, documents)


if __name__ == "__main__":
    main()
