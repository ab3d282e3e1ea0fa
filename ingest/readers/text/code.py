"""Source code and settings, verbatim, cut where a definition or a key begins."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..contents import Body, Contents, Excerpt
from ..decoding import decode, label
from ..outline import fenced
from ..passages import LARGEST, size, split_prose

# A function is best read whole, so it may be larger than a passage of prose.
_LARGEST_DEFINITION = 3000
_DEEPEST = 6
_PREAMBLE = re.compile(r"\s*(?:#(?!include|define|if|endif)|//|/\*|\*|--|;|@|\[[A-Z]\w+.*\]\s*$|template\b)")
_CONTINUES = re.compile(r"\s*(?:[)\]{}]|(?:end|else|elif|elsif|except|finally|catch|fi|done|esac|where)\b)")
_MODIFIERS = r"(?:[\w()]+\s+){0,5}?"
_DEFINITION = re.compile(
    rf"\s*{_MODIFIERS}(?:def(?!ault)\w{{0,6}}|class|func|function\*?|fn|fun|sub|struct|enum|interface|trait|impl|type"
    r"|module|namespace|object|record|message|service"
    r"|(?i:create\s+(?:or\s+replace\s+)?\w+(?:\s+if not exists)?))"
    r"\s+(?:\([^()]*\)\s*)?(?P<name>[\w.$]+)"
    r"|\s*(?:export\s+)?(?:const|let|var)\s+(?P<arrow>[\w$]+)[^=]*=\s*(?:async\s*)?(?:function|\(.*=>)"
    r"|\s*(?!(?:if|for|while|switch|return|with|else|new|await)\b)(?:[\w:<>\[\],*&?]+\s+){0,6}[*&]*"
    r"(?P<typed>[\w:~]+)\s*\([^;=]*\)[^;=()]*\{"
)
_KEY = re.compile(r"\s*(?:\[+([^\]]+)\]+\s*$|(?:- )?[\"']?([\w./ -]+)[\"']?:(?:\s|$))")
_TABLE = re.compile(r"\[+[\w\"'][^\],=]*\]+\s*(?:#.*)?$")


def read_code(data: bytes) -> Contents:
    return _Source(decode(data)).contents()


def read_python(data: bytes) -> Contents:
    """Its own parser knows which lines are inside a string, where indentation misleads."""
    text = decode(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _Source(text).contents()
    decorators = (getattr(node, "decorator_list", None) or [node] for node in statements)
    return _Source(text, {first.lineno - 1 for first, *_ in decorators}).contents()


def read_settings(data: bytes) -> Contents:
    """YAML, TOML and INI are not parsed: comments stay, and `no` or 1.10 keeps its spelling."""
    return _Settings(decode(data)).contents()


class _Source:
    """Blocks start at the least indented lines. One that is too large is cut again, one level deeper."""

    largest = _LARGEST_DEFINITION

    def __init__(self, text: str, statements: set[int] | None = None) -> None:
        self.lines = text.split("\n")
        self._statements = statements

    def contents(self) -> Contents:
        return Contents([Body(list(self._excerpts(0, len(self.lines), 0, (), 0)))])

    def _excerpts(
        self, start: int, end: int, inside: int, path: tuple[str, ...], depth: int
    ) -> Iterator[Excerpt]:
        """`inside` is the first line at which a block may start."""
        loose = start
        for first, last in pairwise([start, *(at for at in self.starts(inside, end) if at > start), end]):
            opening = next((at for at in range(first, last) if self._is_code(at)), first)
            name = self.name(opening, last) if opening >= inside else ""
            is_large = self._size(first, last) > self.largest
            if is_large or self.stands_alone(name) or self._size(loose, last) > LARGEST:
                yield from self._whole(loose, first, path)
                loose = first
            if is_large or self.stands_alone(name):
                named = (*path, name) if name else path
                if is_large and depth < _DEEPEST:
                    yield from self._excerpts(first, last, opening + 1, named, depth + 1)
                else:
                    yield from self._whole(first, last, named)
                loose = last
        yield from self._whole(loose, end, path)

    def starts(self, start: int, end: int) -> list[int]:
        """The first line of each block, counting the comments and decorators above it."""
        if self._statements is None:
            lines = [at for at in range(start, end) if self._is_code(at) and self.may_start(self.lines[at])]
        else:
            lines = [at for at in range(start, end) if at in self._statements]
        least = min(map(self._indent, lines), default=0)
        return [self.with_preamble(at, start) for at in lines if self._indent(at) == least]

    def with_preamble(self, at: int, start: int) -> int:
        while at > start and _PREAMBLE.match(self.lines[at - 1]):
            at -= 1
        return at

    def may_start(self, line: str) -> bool:
        return not _CONTINUES.match(line)

    def name(self, opening: int, end: int) -> str:
        line = self.lines[opening][:300]
        match = _DEFINITION.match(line) or _DEFINITION.match(" ".join(self.lines[opening:end][:6])[:300])
        is_import = line.lstrip().startswith(("import", "from", "use", "package", '"', "'"))
        return label(match[match.lastgroup or 0]) if match and not is_import else ""

    def stands_alone(self, name: str) -> bool:
        return bool(name)

    def _is_code(self, at: int) -> bool:
        return bool(self.lines[at].strip()) and not _PREAMBLE.match(self.lines[at])

    def _indent(self, at: int) -> int:
        return len(self.lines[at]) - len(self.lines[at].lstrip())

    def _size(self, start: int, end: int) -> int:
        return size("\n".join(self.lines[start:end]))

    def _whole(self, start: int, end: int, path: tuple[str, ...]) -> Iterator[Excerpt]:
        for first, lines in _fitting(self.lines[start:end], self.largest):
            location = f"{'.'.join(path)}, line {start + first + 1}".removeprefix(", ")
            yield Excerpt(path, location, fenced(lines))


class _Settings(_Source):
    largest = LARGEST

    def starts(self, start: int, end: int) -> list[int]:
        tables = [self.with_preamble(at, start) for at in range(start, end) if _TABLE.match(self.lines[at])]
        return tables or super().starts(start, end)

    def _is_code(self, at: int) -> bool:
        return self.lines[at].lstrip()[:1] not in ("", "#", ";")

    def may_start(self, line: str) -> bool:
        return True

    def name(self, opening: int, end: int) -> str:
        line = self.lines[opening][:300]
        match = _KEY.match(line)
        if line.lstrip().startswith("- "):
            return label(line.lstrip(" -"))
        return label(match[1] or match[2]) if match else ""

    def stands_alone(self, name: str) -> bool:
        return False


def _fitting(lines: Sequence[str], largest: int) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each after the offset of its first. Only a line that is too long is cut."""
    run: list[str] = []
    first = used = 0
    for at, line in enumerate(lines):
        if run and used + size(line) > largest:
            yield first, "\n".join(run).rstrip()
            run, used = [], 0
        if size(line) > largest:
            yield from ((at, line[start:end]) for start, end in split_prose(line))
        elif run or line.strip():
            first = first if run else at
            run.append(line)
            used += size(line) + 1
    if run:
        yield first, "\n".join(run).rstrip()
