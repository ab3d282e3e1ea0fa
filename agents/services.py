"""The connections that runs share: the knowledge graph and the models."""

from collections.abc import Callable

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from ..clients.knowledge import KnowledgeClient
from ..models.chat.calling import ChatClient
from ..settings import Settings

Model = str | BaseChatModel
Progress = Callable[[str, int, int], None]


class Services:
    """Each connection is made on first use, so a crew with no knowledge tool needs no index."""

    def __init__(self, settings: Settings, model: Model | None = None, progress: Progress | None = None):
        self.settings = settings
        self.model = model or settings.model
        self.knowledge = KnowledgeClient(settings, progress)
        self._tools: dict[str, BaseTool] = {}
        self._clients: dict[str | int, ChatClient] = {}

    async def knowledge_tools(self) -> dict[str, BaseTool]:
        if not self._tools:
            self._tools = {tool.name: tool for tool in await self.knowledge.tools()}
        return self._tools

    async def chat_model(self, model: Model) -> ChatClient:
        """The model's one client, connected, so that what a call learns of its server serves all others."""
        key = model if isinstance(model, str) else id(model)
        if key not in self._clients:
            self._clients[key] = ChatClient(model, self.settings)
        await self._clients[key].connect()
        return self._clients[key]

    async def close(self) -> None:
        """Close this loop's connections to named models. A later call opens them again."""
        for client in list(self._clients.values()):
            await client.aclose()
