"""A YAML file as text, lists and mappings that know their line. No tag is obeyed, so no code can run."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..agents.checks import unknown
from ..errors import InputError
from ..ingest.readers.decoding import decode

MAX_BYTES = 1_000_000
MAX_NESTING = 40
MAX_VALUES = 20_000  # With each alias counted as all that it stands for.
_CHARS_A_VALUE = 200  # A long text counts as several.

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
# libyaml takes a tab wherever YAML allows one. The pure Python loader refuses even one that ends a line.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NO_SPACE = re.compile(r"[ -]*\w+:[^\s/]| *-\w")
_ODD_SPACE = re.compile(r"[ -]*\w+:[^\S \t]")
_QUOTING = "Put text in quotes if it has ': ' or starts with a sign such as [, {, * or @."


class Mistake(InputError):
    """Bad input whose message already gives its place."""


@dataclass(frozen=True)
class Value:
    """Scalars stay as they were typed, so an agent named `no` or a model named `3.10` is not changed."""

    path: Path
    node: yaml.Node

    def mistake(self, problem: object) -> Mistake:
        return _mistake(self.path, self.node.start_mark.line, problem)

    @property
    def is_text(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    def text(self) -> str:
        if not self.is_text:
            raise self.mistake(f"One piece of text belongs here. {_QUOTING}")
        return str(self.node.value)

    def number(self) -> float:
        typed = self.text()
        try:
            number = float(typed)
        except ValueError:
            raise self.mistake(f"{typed[:40]!r} is not a number. Write one like 20, with no unit.") from None
        return int(number) if number.is_integer() else number

    def choice(self, what: str, choices: Collection[str], advice: str = "") -> str:
        if (typed := self.text()) not in choices:
            raise self.mistake(f"{unknown(what, typed, choices)} {advice}".strip())
        return typed

    def items(self) -> list["Value"]:
        """A list's items. Anything else is a list of one."""
        return [Value(self.path, node) for node in self.node.value] if self.is_list else [self]

    def fields(
        self, allowed: Collection[str] | None = None, advice: Mapping[str, str] | None = None
    ) -> "Fields":
        """`advice` says what to do about keys that are not allowed here, but that people try."""
        pairs = self.pairs(allowed, advice)
        return Fields(self, {name: value for name, value in pairs.items() if value.node.tag != _NULL})

    def pairs(
        self, allowed: Collection[str] | None = None, advice: Mapping[str, str] | None = None
    ) -> dict[str, "Value"]:
        """As `fields`, with the empty values too."""
        if not isinstance(self.node, yaml.MappingNode):
            among = f" The keys are: {', '.join(allowed)}." if allowed else ""
            raise self.mistake(f"Lines of `key: value` belong here, with a space after the colon.{among}")
        own: dict[str, Value] = {}
        merged: dict[str, Value] = {}
        for key_node, node in self.node.value:
            key, value = Value(self.path, key_node), Value(self.path, node)
            if key_node.tag == _MERGE:
                for other in value.items():
                    merged = other.pairs(allowed, advice) | merged
                continue
            if (name := key.text()) in own:
                raise key.mistake(
                    f"The key {name!r} is given twice. Remove one, or start a list's next item with `- `."
                )
            if allowed and name not in allowed:
                split = self.node.flow_style and node.tag == _NULL
                fix = "Inside { }, put text that has a comma in quotes." if split else _spacing(name)
                key.choice("key", allowed, (advice or {}).get(name, fix))
            own[name] = value
        return merged | own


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
    text = decode(data)
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, control.start())
        raise _mistake(path, line, f"{control[0]!r} is not plain text. Remove it, or save as UTF-8 text.")
    try:
        _refuse_excess(path, text)
        root = yaml.compose(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        raise _not_yaml(path, text.splitlines(), error) from None
    if root is None:
        raise InputError(f"{path} is empty. Give it a `pattern` and `agents`.")
    return Value(path, root)


def _not_yaml(path: Path, lines: list[str], error: yaml.MarkedYAMLError) -> Mistake:
    """The parser gives up at the fault or after it, so what it was reading then is named too."""
    found = error.problem_mark.line if error.problem_mark else 0
    problem = error.problem
    if error.context and error.context_mark:
        problem = f"{error.context} (line {error.context_mark.line + 1}), {problem}"
    for line in range(min(found, len(lines) - 1), max(found - 2, -1), -1):
        if fix := _spacing(lines[line]):
            return _mistake(path, line, f"This is not valid YAML. {fix}")
    return _mistake(
        path, min(found, len(lines) - 1), f"This is not valid YAML: {problem}. Check the indents. {_QUOTING}"
    )


def _spacing(line: str) -> str:
    """The fix for a typo that is hard to see, if the line has one."""
    if line.lstrip(" ")[:1].isspace():
        return "Indent with plain spaces, not with tabs or no-break spaces."
    if line.startswith("```"):
        return "Remove the lines of backticks."
    if _ODD_SPACE.match(line):
        return "Put a plain space after the colon, not a no-break space."
    return "Put a space after a key's colon, and after a list's dash." if _NO_SPACE.match(line) else ""


def _refuse_excess(path: Path, text: str) -> None:
    """Measure the file as it would be with its aliases written out, before anything walks it."""
    sizes: dict[str | None, tuple[int, int]] = {}  # By anchor: its count of values, and its depth.
    open_: list[tuple[str | None, int]] = []
    depths = [0]
    count = 0
    for event in yaml.parse(text, _LOADER):
        line = event.start_mark.line if event.start_mark else 0
        if tag := getattr(event, "tag", None):
            raise _mistake(path, line, f"Tags such as {tag[:60]!r} are not read. Remove it.")
        if isinstance(event, yaml.CollectionStartEvent):
            open_.append((event.anchor, count))
            depths.append(0)
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), depth = open_.pop(), depths.pop() + 1
            sizes[anchor] = (count - before, depth)
            depths[-1] = max(depths[-1], depth)
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // _CHARS_A_VALUE
            sizes[event.anchor] = (size, 0)
            count += size
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise _mistake(path, line, f"*{event.anchor} names nothing that ends before it. {_QUOTING}")
            size, depth = sizes[event.anchor]
            count += size
            depths[-1] = max(depths[-1], depth)
        if len(open_) + depths[-1] > MAX_NESTING:
            raise _mistake(path, line, f"This is nested over {MAX_NESTING} deep. Flatten it.")
        if count > MAX_VALUES:
            raise _mistake(path, line, "With its aliases written out, the file is too large. Use fewer.")


def _mistake(path: Path, line: int, problem: object) -> Mistake:
    return Mistake(f"{path}, line {line + 1}: {problem}")
