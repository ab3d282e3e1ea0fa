from contextlib import ExitStack

import pytest

from graphcrew import Workflow
from support.research import QUESTION
from support.scripted import ScriptedServer


@pytest.fixture
def serve(monkeypatch):
    """Starts a scripted server, as the host of every named model."""
    with ExitStack() as stack:

        def start(script):
            server = stack.enter_context(ScriptedServer(script))
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            return server

        yield start


@pytest.fixture
def ask(example_index):
    """Asks a workflow its questions on one thread, and gives the last result."""

    async def run(name, *questions, model="scripted", index=example_index, options=None, **settings):
        thread_id = None
        async with Workflow(name, index=index, model=model, **settings) as workflow:
            for question in questions or [QUESTION]:
                result = await workflow.run(question, thread_id=thread_id, **options or {})
                thread_id = result.thread_id
        return result

    return run
