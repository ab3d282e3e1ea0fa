"""A YAML file as text, lists and mappings that know their line. No tag is obeyed, so no code can run."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError
from ..knowledge.reading.contents import UnreadableError
from ..knowledge.reading.text import decode
from ..nodes.checks import unknown

MAX_BYTES = 1_000_000
MAX_NESTING = 40
MAX_VALUES = 20_000  # With each alias counted as all that it stands for.

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class Mistake(InputError):
    """Bad input whose message already gives its place."""


@dataclass(frozen=True)
class Value:
    """Scalars stay as they were typed, so an agent named `no` or a model named `3.10` is not changed."""

    path: Path
    node: yaml.Node

    def mistake(self, problem: object) -> Mistake:
        return _mistake(self.path, self.node.start_mark, problem)

    @property
    def is_text(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    def text(self) -> str:
        if not self.is_text:
            raise self.mistake("Text belongs here. Put it in quotes if it has ': ' or starts with [ or {.")
        return str(self.node.value)

    def number(self) -> float:
        typed = self.text()
        try:
            number = float(typed)
        except ValueError:
            raise self.mistake(f"{typed[:40]!r} is not a number. Write one like 20, with no unit.") from None
        return int(number) if number.is_integer() else number

    def choice(self, what: str, choices: Collection[str]) -> str:
        if (typed := self.text()) not in choices:
            raise self.mistake(unknown(what, typed, choices))
        return typed

    def items(self) -> list["Value"]:
        """A list's items. Anything else is a list of one."""
        return [Value(self.path, node) for node in self.node.value] if self.is_list else [self]

    def fields(self, allowed: Collection[str] | None = None) -> "Fields":
        if not isinstance(self.node, yaml.MappingNode):
            among = f", with keys among: {', '.join(allowed)}" if allowed else ""
            raise self.mistake(f"Lines of `key: value` belong here{among}.")
        own: dict[str, Value] = {}
        merged: dict[str, Value] = {}
        for key_node, node in self.node.value:
            key, value = Value(self.path, key_node), Value(self.path, node)
            if key_node.tag == _MERGE:
                for other in value.items():
                    merged = other.fields(allowed) | merged
            elif (name := key.choice("key", allowed) if allowed else key.text()) in own:
                raise key.mistake(f"The key {name!r} is given twice. Remove one.")
            else:
                own[name] = value
        return Fields(self, {name: v for name, v in (merged | own).items() if v.node.tag != _NULL})


class Fields(dict[str, Value]):
    """A mapping's values, without the empty ones. To ask for one that is missing is to report it."""

    def __init__(self, place: Value, values: dict[str, Value]) -> None:
        super().__init__(values)
        self.place = place

    def __missing__(self, key: str) -> Value:
        raise self.place.mistake(f"`{key}` is missing or empty. Add it.")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Place bad input that is found without a line: at the key that its message opens with, or here."""
        try:
            yield
        except Mistake:
            raise
        except InputError as error:
            raise self.get(str(error).partition(" ")[0], self.place).mistake(error) from None

    def texts(self, *keys: str) -> dict[str, Any]:
        return {key: self[key].text() for key in keys if key in self}

    def numbers(self, *keys: str) -> dict[str, Any]:
        return {key: self[key].number() for key in keys if key in self}


def read(path: Path) -> Value:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its path.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes, which is too large. Check its path.")
    try:
        text = decode(data)
        _refuse_excess(path, text)
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise _mistake(
            path, error.problem_mark, f"This is not valid YAML: {problem}. Check its indents and quotes."
        ) from None
    except (UnreadableError, yaml.YAMLError):
        raise InputError(f"{path} is not plain text. Save it as UTF-8 text.") from None
    if root is None:
        raise InputError(f"{path} is empty. Give it a `pattern` and `agents`.")
    return Value(path, root)


def _refuse_excess(path: Path, text: str) -> None:
    """Measure the file as it would be with its aliases written out, before anything walks it."""
    sizes: dict[str | None, tuple[int, int]] = {}  # By anchor: its count of values, and its depth.
    open_: list[tuple[str | None, int]] = []
    depths = [0]
    count = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        if tag := getattr(event, "tag", None):
            raise _mistake(path, event.start_mark, f"Tags such as {tag[:60]!r} are not read. Remove it.")
        if isinstance(event, yaml.CollectionStartEvent):
            open_.append((event.anchor, count))
            depths.append(0)
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), depth = open_.pop(), depths.pop() + 1
            sizes[anchor] = (count - before, depth)
            depths[-1] = max(depths[-1], depth)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = (1, 0)
            count += 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise _mistake(path, event.start_mark, f"*{event.anchor} names nothing that ends before it.")
            size, depth = sizes[event.anchor]
            count += size
            depths[-1] = max(depths[-1], depth)
        if len(open_) + depths[-1] > MAX_NESTING:
            raise _mistake(path, event.start_mark, f"This is nested over {MAX_NESTING} deep. Flatten it.")
        if count > MAX_VALUES:
            raise _mistake(
                path, event.start_mark, f"The file has over {MAX_VALUES:,} values. Use fewer aliases."
            )


def _mistake(path: Path, mark: Any, problem: object) -> Mistake:
    return Mistake(f"{path}, line {mark.line + 1}: {problem}")
