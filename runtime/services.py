"""The connections that runs share: the knowledge graph and the models."""

import asyncio
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.language_models import BaseChatModel
from langchain_core.utils.function_calling import convert_to_openai_tool

from ..clients.knowledge import KnowledgeClient
from ..models.chat import chat_model, close_chat_model
from ..settings import Settings

Model = str | BaseChatModel
Progress = Callable[[str, int, int], None]


class Services:
    """Each connection is made on first use, so a crew with no knowledge tool needs no index."""

    def __init__(self, settings: Settings, model: Model | None = None, progress: Progress | None = None):
        self.settings = settings
        self.model = model or settings.model
        self.knowledge = KnowledgeClient(settings, progress)
        self._tool_specs: dict[str, dict[str, Any]] = {}
        # A model's connections belong to the event loop that opened them.
        self._models: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, BaseChatModel]] = (
            WeakKeyDictionary()
        )

    async def knowledge_tool_specs(self) -> dict[str, dict[str, Any]]:
        """The server's tools by name, as a model is shown them."""
        if not self._tool_specs:
            tools = await self.knowledge.tools()
            self._tool_specs = {tool.name: convert_to_openai_tool(tool) for tool in tools}
        return self._tool_specs

    async def chat_model(self, model: Model) -> BaseChatModel:
        if not isinstance(model, str):
            return model
        made = self._models.setdefault(asyncio.get_running_loop(), {})
        if model not in made:
            made.setdefault(model, await asyncio.to_thread(chat_model, model, self.settings))
        return made[model]

    async def close(self) -> None:
        """Close this loop's connections to named models. A later call opens them again."""
        for model in self._models.pop(asyncio.get_running_loop(), {}).values():
            await close_chat_model(model)
