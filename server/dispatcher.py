"""The workflows on offer, and their runs. A run belongs to the server, so it outlives any connection."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Collection, Sequence
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from ..access.audit import Action
from ..access.gate import Gate
from ..access.principal import ANY_DOCUMENT, Forbidden, Principal, User, acting_as, current_user
from ..access.unmatched import files_of, read_rules, unmatched
from ..agents.checks import unknown
from ..agents.crew import members_of
from ..agents.member import Member, everyone
from ..agents.subgraphs import Graph
from ..clients.knowledge import KnowledgeClient
from ..errors import GraphcrewError, InputError, UnreachableError
from ..events import Event, RunCompleted, RunStarted
from ..graphs.catalog import DEFAULT_WORKFLOW, WORKFLOWS, built_in
from ..library import Library
from ..models.tracing import tracing_notice
from ..runs.history import Runs
from ..runs.workflow import Workflow, as_graph
from ..settings import SOURCE_FIELDS
from .feed import Feed
from .files import Files
from .uploads import Uploads

_PATH_SEGMENT = re.compile(r"\w[^/\\{}]*")


class ServerBusy(GraphcrewError):
    def __init__(self, limit: int, whose: str = "") -> None:
        super().__init__(
            f"{limit} runs{whose} are in flight already. Try again shortly, or raise --max-runs."
        )


class Offer(BaseModel):
    """A workflow or a crew that the server has."""

    name: str
    description: str
    searches: bool = Field(True, description="Whether any of its agents can search the documents.")
    available: bool = True
    reason: str | None = Field(None, description="Why it cannot run on this server.")


def _offer(name: str, graph: Graph) -> Offer:
    searches = any(member.uses_knowledge for member in everyone(members_of(graph)))
    return Offer(name=name, description=getattr(graph.builder, "description", ""), searches=searches)


async def _unrecorded(tool: str, documents: Collection[str]) -> None:
    """For the server's own look at the index."""


class Dispatcher:
    """Use it with `async with`. `options` are those of `Workflow`.

    A crew that cannot run is an error. A built-in workflow that lacks a model, or an index beside crews
    that need none, is only marked as not available. `access` is the file of users, and `tell` hears when
    that goes wrong.
    """

    def __init__(
        self,
        crews: Sequence[Member | Graph | str],
        *,
        with_built_ins: bool = False,
        access: str | Path | None = None,
        tell: Callable[[str], None] = lambda line: None,
        **options: Any,
    ) -> None:
        self._optional = WORKFLOWS if with_built_ins else ()
        self._graphs = {name: built_in(name) for name in self._optional}
        names = [self._add(as_graph(crew)) for crew in crews]
        self.default = names[0] if names else DEFAULT_WORKFLOW
        self.offers = {name: _offer(name, graph) for name, graph in self._graphs.items()}
        self.uploads: Uploads | None = None
        self._first = Workflow(self._graphs[self.default], **options)
        self.settings = self._first.settings
        self.gate = None if access is None else Gate(access, self.settings.home, tell)
        self.knowledge.needs_user |= self.gate is not None
        self._workflows: dict[str, Workflow] = {}
        self._feeds: dict[str, Feed] = {}
        self._filling: dict[asyncio.Task[None], str | None] = {}  # With the name of the run's user.

    def _add(self, graph: Graph) -> str:
        name = graph.get_name()
        if name in self._graphs:
            raise InputError(f"Two workflows are named '{name}'. Give the crew a `name` of its own.")
        if not _PATH_SEGMENT.fullmatch(name):
            raise InputError(f"'{name}' cannot be part of an address. Give the crew a plainer `name`.")
        self._graphs[name] = graph
        return name

    async def __aenter__(self) -> Self:
        await self._first.__aenter__()
        try:
            if self._optional and any(getattr(self.settings, name) for name in SOURCE_FIELDS):
                await self.knowledge.connect()  # A source that was named must open, whatever the crews need.
            for name in self._graphs:
                await self._open(name)
            if self._optional and self.settings.allow_uploads:
                self.uploads = Uploads(await self.library("--allow-uploads"), self.settings.max_upload_mb)
        except BaseException:
            await self.close()
            raise
        return self

    async def _open(self, name: str) -> None:
        try:
            self._workflows[name] = await self._first.with_graph(self._graphs[name])
        except InputError as error:
            if name not in self._optional:
                raise
            self.offers[name].available, self.offers[name].reason = False, str(error)

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Runs in this process end as `interrupted`, and can be resumed. Those on Temporal go on."""
        self._workflows = {}
        if self._first.on_temporal:
            for task in self._filling:
                task.cancel()
        await self._first.__aexit__(None, None, None)
        await asyncio.gather(*self._filling, return_exceptions=True)

    @property
    def knowledge(self) -> KnowledgeClient:
        return self._first.knowledge

    async def library(self, purpose: str) -> Library:
        """The index in this process, which `purpose` needs. No rights apply to it: routes use `files`."""
        if not self.settings.mcp_url:
            await self.knowledge.connect()
        if self.knowledge.library is None:
            raise InputError(f"{purpose} needs the files themselves. Give --docs in place of --mcp-url.")
        return self.knowledge.library

    @property
    def files(self) -> Files | None:
        """None behind an MCP server, and before the index is open."""
        return Files(library) if (library := self.knowledge.library) else None

    async def notices(self) -> list[str]:
        """Those about the index, the workers and the rules are for the owner and the admins."""
        is_told = (user := current_user()) is None or user.admin
        own = [*await self._first.notices(), *await self._unmatched_rules()] if is_told else []
        return list(dict.fromkeys([*own, *filter(None, [tracing_notice()])]))

    async def _unmatched_rules(self) -> list[str]:
        if self.gate is None:
            return []
        rules, library = self.gate.rules(), self.knowledge.library
        if library:
            return await asyncio.to_thread(lambda: unmatched(rules, files_of(library)))
        lines = []
        with suppress(GraphcrewError):  # There may be no index at all.
            for line, rights in read_rules(rules).items() if self.settings.mcp_url else ():
                with acting_as(Principal(User(name="", read=rights), _unrecorded)):
                    if not (await self.knowledge.call("list_documents", {"limit": 1}))["total"]:
                        lines.append(line)
        return lines

    def audit(self, action: Action, **details: Any) -> None:
        if self.gate and (user := current_user()):
            self.gate.audit.record(user.name, action, **details)

    @property
    def runs(self) -> Runs:
        self._require_open()
        return self._first.runs

    def busy(self) -> ServerBusy | None:
        """The refusal of one more run, if there is no room. One user may have half of it."""
        if len(self._filling) >= (most := self.settings.max_runs):
            return ServerBusy(most)
        user, share = current_user(), max(most // 2, 1)
        if user and list(self._filling.values()).count(user.name) >= share:
            return ServerBusy(share, " of yours")
        return None

    async def start(self, workflow: str, query: str, **options: Any) -> Feed:
        return await self._own("asked", self._workflow(workflow).stream(query, **options))

    async def resume(self, run_id: str, plan: dict[str, Any] | None, pause_id: str | None = None) -> Feed:
        workflow = self._workflow((await self.runs.record(run_id)).workflow)
        return await self._own("resumed", workflow.stream_resumed(run_id, plan, pause_id=pause_id))

    async def follow(self, run_id: str) -> AsyncGenerator[list[Event]]:
        """A run's events in batches. An unknown run raises here, before a stream is opened for it."""
        run, user = await self.runs.record(run_id), current_user()
        self.audit("read", run_id=run_id)
        # A feed has one attempt's events, and withholds nothing.
        is_whole = run.attempt == 1 and not (user and run.principal and not user.reads_all_of(run.principal))
        if is_whole and (feed := self._feeds.get(run_id)):
            return feed.batches()
        return self._stored_events(run_id)

    async def _stored_events(self, run_id: str) -> AsyncGenerator[list[Event]]:
        async with aclosing(self.runs.follow(run_id)) as events:
            async for event in events:
                self._check_listener()
                yield [event]

    def _check_listener(self) -> None:
        """A stream may outlast the rights with which it was opened."""
        if self.gate and (user := current_user()):
            now = self.gate.afresh(user)
            if now is None or now.admin < user.admin or not now.reads_all_of(user):
                raise Forbidden("Your rights have changed while the run was in flight. Open it again.")

    def _workflow(self, name: str) -> Workflow:
        self._require_open()
        if name not in self.offers:
            raise unknown("workflow", name, self.offers)
        if name not in self._workflows:
            raise InputError(f"{name} is not available on this server. {self.offers[name].reason}")
        return self._workflows[name]

    def _require_open(self) -> None:
        if not self._workflows:
            raise GraphcrewError("The server is stopping, or its app's lifespan has not run. Start it.")

    async def _own(self, action: Action, events: AsyncGenerator[Event]) -> Feed:
        """Returns once the run has started, so that a refusal can still be the request's reply."""
        if refusal := self.busy():
            raise refusal
        feed, user = Feed(self._check_listener), current_user()
        self._filling[task := asyncio.create_task(self._fill(feed, events))] = user.name if user else None
        task.add_done_callback(self._filling.pop)
        started = await feed.started()
        self.audit(action, run_id=started.run_id, thread_id=started.thread_id)
        return feed

    async def _fill(self, feed: Feed, events: AsyncGenerator[Event]) -> None:
        run_id = None
        try:
            async with aclosing(events):
                async for event in events:
                    if isinstance(event, RunStarted):
                        self._feeds[run_id := event.run_id] = feed
                    elif isinstance(event, RunCompleted) and self.gate and self._workflows:
                        sources = [
                            s for s in await self.runs.sources(event.result.run_id) if s != ANY_DOCUMENT
                        ]
                        self.audit("read", run_id=run_id, documents=sources)
                    feed.add(event)
        except asyncio.CancelledError:
            feed.end(UnreachableError(f"The server is stopping. Ask again later for the run {run_id}."))
            raise
        except Exception as error:
            feed.end(error)
        else:
            feed.end()
        finally:
            if run_id and self._feeds.get(run_id) is feed:
                del self._feeds[run_id]
