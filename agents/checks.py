"""Checks of what a crew is made from. Each refusal names the valid choices."""

import math
from collections.abc import Collection

from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel

from ..errors import InputError
from ..language.spelling import closest

_SHOWN_CHARS = 80


def unknown(what: str, given: object, choices: Collection[str]) -> InputError:
    name = str(given)[:_SHOWN_CHARS]
    near = "".join(f" Did you mean {match}?" for match in closest(name, choices, 1))
    return InputError(f"Unknown {what} {name!r}.{near} Use one of: {', '.join(choices)}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise InputError(f"{name} is {value!r}. Give a whole number, {least} or more.")


def check_seconds(name: str, value: object) -> None:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise InputError(f"{name} is {value!r}. Give a number of seconds, above 0.")


def check_model_given(name: str, value: object) -> None:
    # What `bind` and `with_fallbacks` make of a chat model is a Runnable, and works as well.
    # So are graphs, retrievers and agents, which do not.
    is_other = isinstance(value, Pregel | BaseRetriever) or hasattr(value, "inner_members")
    if is_other or not isinstance(value, str | Runnable | None):
        raise InputError(
            f"{name} is a {type(value).__name__}. Give a model's name or a LangChain chat model."
        )
