"""What the steps of one run share while it is in this process."""

import asyncio
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..events import Event
from ..evidence import Usage
from ..settings import SOURCE_FIELDS, Settings, export_tracing_variables
from ..state import Context, State, WorkflowStep
from .budget import Ledger
from .services import Services

# Keys of a config's `configurable`. LangGraph keeps those that start with two underscores out of checkpoints.
SCOPE_KEY = "__graphcrew_scope"
ENCLOSING_STEP_KEY = "__graphcrew_step"

_BARE_TURNS_KEPT = 1_000


@dataclass
class Scope:
    """`Workflow` passes one in the config. A bare graph gets one from its context and the settings."""

    services: Services
    ledger: Ledger = field(default_factory=Ledger)
    thorough: bool = False
    pause_before: Collection[str] = ()
    on_event: Callable[[Event], None] | None = None
    on_step: Callable[[WorkflowStep], None] | None = None
    # Objects that parallel steps meet at, each under a key that names its turn.
    shared: dict[tuple[Any, ...], Any] = field(default_factory=dict)


_bare_scopes: OrderedDict[str, Scope] = OrderedDict()
_known_services: deque[tuple[Path, Services]] = deque(maxlen=8)
_bare_lock = threading.Lock()


async def bare_scope(state: State, context: Context | None) -> Scope:
    """The scope of a turn that no `Workflow` runs. Its nodes find it again by the turn's id."""
    return _bare_scopes.get(state["turn_id"]) or await asyncio.to_thread(_open, state, context or Context())


def close_bare_scope(state: State) -> None:
    _bare_scopes.pop(state["turn_id"], None)


def default_services(context: Context) -> Services:
    """Services for these settings, kept for the process so that an index is opened once."""
    flags = context.model_dump(include={"model", *SOURCE_FIELDS})
    settings = Settings.load(**{name: value for name, value in flags.items() if value})
    if not any(getattr(settings, name) for name in SOURCE_FIELDS):
        settings = settings.model_copy(update={"docs": settings.default_docs})
    folder = Path.cwd()
    for known_folder, services in tuple(_known_services):
        if (known_folder, services.settings) == (folder, settings):
            return services
    export_tracing_variables()
    services = Services(settings)
    _known_services.append((folder, services))
    return services


def _open(state: State, context: Context) -> Scope:
    spent = sum((Usage(**step["usage"]) for step in state.get("steps", [])), Usage())
    with _bare_lock:
        ledger = Ledger(context.max_tokens, context.max_model_calls, spent)
        scope = Scope(default_services(context), ledger, context.thorough)
        scope = _bare_scopes.setdefault(state["turn_id"], scope)
        # A turn that fails never reaches the node that closes its scope.
        while len(_bare_scopes) > _BARE_TURNS_KEPT:
            _bare_scopes.popitem(last=False)
    return scope
