"""What the steps of one run share while it is in this process."""

import asyncio
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from langgraph.runtime import get_runtime
from pydantic import ValidationError

from ..errors import InputError
from ..events import Event
from ..evidence import Usage
from ..filters import Filters
from ..settings import SOURCE_FIELDS, Settings, export_tracing_variables
from ..state import Context, State, Turn, WorkflowStep
from ..table import Column, columns_of
from .budget import Ledger
from .checks import check_model_given
from .services import Model, Progress, Services

# Keys of a config's `configurable`. LangGraph keeps those that start with two underscores out of checkpoints.
SCOPE_KEY = "__graphcrew_scope"
ENCLOSING_STEP_KEY = "__graphcrew_step"

_BARE_TURNS_KEPT = 1_000


class Replies(Protocol):
    """Where a stored run keeps what its calls gave back, so that a step taken again need not pay again."""

    replies: dict[str, Any]  # Those from before this attempt.

    def keep_reply(self, key: str, value: Any) -> None: ...

    async def save_replies(self) -> None: ...


@dataclass
class Scope:
    """`Workflow` passes one in the config. A bare graph gets one from its context and the settings."""

    services: Services
    ledger: Ledger = field(default_factory=Ledger)
    filters: Filters = field(default_factory=Filters)
    thorough: bool = False
    verify: bool = False
    columns: Sequence[Column] = ()  # A survey's, where the caller has chosen them.
    dry_run: bool = False
    pause_before: Collection[str] = ()
    on_event: Callable[[Event], None] | None = None
    on_step: Callable[[WorkflowStep], None] | None = None
    # Objects that parallel steps meet at, each under a key that names its turn.
    shared: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    history: list[Turn] = field(default_factory=list)
    earlier_steps: list[WorkflowStep] = field(default_factory=list)  # Taken before the run was resumed.
    replies: Replies | None = None
    # Asked when a step fails. If it says so, the graph stops there, and its caller takes the step again.
    retry_later: Callable[[BaseException], bool] | None = None

    def earlier_within(self, order: list[int]) -> list[WorkflowStep]:
        """The earlier record of the step at this place, and of those inside it."""
        return [step for step in self.earlier_steps if step.order[: len(order)] == order]

    def take_again(self, order: list[int]) -> None:
        """Forget what an unfinished step and its tools spent: they are charged again as they are replayed."""
        for step in self.earlier_within(order):
            self.earlier_steps.remove(step)
            self.ledger.spent -= step.usage


@runtime_checkable
class OpenIndex(Protocol):
    """A `KnowledgeBase`, which may stand in place of `docs`."""

    def services(self, model: Model | None, flags: Mapping[str, Any]) -> Services: ...


_bare_scopes: OrderedDict[str, Scope] = OrderedDict()
_known_services: deque[tuple[tuple[Any, ...], Services]] = deque(maxlen=8)
_bare_lock = threading.Lock()


async def bare_scope(state: State, context: object) -> Scope:
    """The scope of a turn that no `Workflow` runs. Its nodes find it again by the turn's id."""
    return _bare_scopes.get(state["turn_id"]) or await asyncio.to_thread(_open, state, context)


def close_bare_scope(state: State) -> Filters:
    """Returns the filters that the turn had."""
    return scope.filters if (scope := _bare_scopes.pop(state["turn_id"], None)) else Filters()


def turns_in_scope(turns: list[Turn]) -> list[Turn]:
    """Of a bare graph's earlier turns, those that drew on nothing outside this turn's scope."""
    context = get_runtime().context
    filters = Filters.of(**{name: _field(context, name) for name in Filters.model_fields})
    return [turn for turn in turns if filters.covers(Filters(**turn.get("scope", {})))]


def _field(context: object, name: str) -> Any:
    return context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)


def new_scope(given: object, spent: Usage | None = None) -> Scope:
    """From our context, or from the fields of the same names in that of a graph that we are a node of."""
    values = {name: _field(given, name) for name in Context.model_fields}
    try:
        context = Context(**{name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"The context's {first['loc'][0]} is wrong: {first['msg']}. Correct it or, if it is not meant "
            "for graphcrew, rename it."
        ) from None
    ledger = Ledger(context.max_tokens, context.max_model_calls, spent)
    filters = Filters.of(**{name: getattr(context, name) for name in Filters.model_fields})
    columns = columns_of(context.columns) if context.columns else []
    services = default_services(context)
    return Scope(services, ledger, filters, context.thorough, context.verify, columns, context.dry_run)


def open_services(model: Model | None, progress: Progress | None = None, **flags: Any) -> Services:
    """It connects to nothing yet. `docs` may be an index that is open."""
    check_model_given("model", model)
    flags["model"] = model if isinstance(model, str) else None
    export_tracing_variables()
    if isinstance(flags.get("docs"), OpenIndex):
        base: OpenIndex = flags.pop("docs")
        return base.services(model, flags)
    return Services(Settings.load(**flags), model, progress)


def default_services(context: Context) -> Services:
    """Services for these settings, kept for the process so that an index is opened once."""
    sources = {name: getattr(context, name) or None for name in SOURCE_FIELDS}
    services = open_services(context.model or None, **sources)
    # An entry keeps these objects alive, so that no other gets their id.
    model = services.model if isinstance(services.model, str) else id(services.model)
    index = id(services.knowledge) if isinstance(context.docs, OpenIndex) else None
    key = (Path.cwd(), services.settings, model, index)
    for known_key, known in tuple(_known_services):
        if known_key == key:
            return known
    _known_services.append((key, services))
    return services


def _open(state: State, context: object) -> Scope:
    spent = sum((Usage(**step["usage"]) for step in state.get("steps", [])), Usage())
    with _bare_lock:
        scope = _bare_scopes.setdefault(state["turn_id"], new_scope(context, spent))
        # A turn that fails never reaches the node that closes its scope.
        while len(_bare_scopes) > _BARE_TURNS_KEPT:
            _bare_scopes.popitem(last=False)
    return scope
