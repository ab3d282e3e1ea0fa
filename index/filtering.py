"""Which documents of a catalog meet some filters. Each test runs over a whole column at once."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..filters import Filters
from .arrays import Array, strings

Columns = Mapping[str, Any]

_BUILT_IN_FIELDS = ("kind", "title", "date")
_EXAMPLES = 8
_EXAMPLE_CHARS = 60
_PATTERNS_AT_ONCE = 50


def in_scope(columns: Columns, filters: Filters) -> Array:
    chosen = np.ones(len(columns["name"]), bool)
    if filters.documents:
        chosen &= _named(columns, filters.documents)
    for key, values in filters.where.items():
        chosen &= _with_field(columns, key, values)
    if filters.since or filters.until:
        chosen &= _dated(columns["date"], filters.since, filters.until)
    return chosen


def explain_no_match(columns: Columns, filters: Filters) -> str:
    return f"No document matches the filter ({filters}). {_cause(columns, filters)}"


def _cause(columns: Columns, filters: Filters) -> str:
    if not len(columns["name"]):
        return "The index is empty."
    if filters.documents and not _named(columns, filters.documents).any():
        tops = ("".join(path.partition("/")[:2]) or path for path in _paths(columns).to_pylist())
        return f"Patterns are matched against names in the index, which begin: {_commonest(tops)}."
    for key, values in filters.where.items():
        if not _with_field(columns, key, values).any():
            if held := list(filter(None, _field(columns, key)[1].to_pylist())):
                return f"Values of {key}: {_commonest(held)}."
            keys = columns["keys"].take(columns["field_keys"]).to_pylist()
            return f"None has the field {key}. Fields: {_commonest([*keys, 'kind', 'title'])}."
    if (filters.since or filters.until) and not _dated(columns["date"], filters.since, filters.until).any():
        dates = list(filter(None, columns["date"].to_pylist()))
        if not dates:
            return "No document has a date."
        undated = len(columns["date"]) - len(dates)
        rest = f", and those with none ({undated:,}) are left out" if undated else ""
        return f"Dates run from {min(dates)} to {max(dates)}{rest}."
    return "Each part matches some documents, but none meets them all."


def _commonest(texts: Iterable[str]) -> str:
    counts = Counter(texts)
    shown = [" ".join(text.split())[:_EXAMPLE_CHARS] for text, _ in counts.most_common(_EXAMPLES)]
    return ", ".join(shown) + (f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else "")


def _named(columns: Columns, patterns: list[str]) -> Array:
    """The last pattern that matches decides, and `!` leaves out. A row goes with its file."""
    files, names = pc.dictionary_encode(_folded(_paths(columns))), _folded(columns["name"])
    patterns = [pattern.removeprefix("./") for pattern in _folded(strings(patterns)).to_pylist()]
    # A name copied from a citation or a list means itself, even with [brackets] or a leading ! or #.
    is_name = pc.is_in(strings(patterns), pa.concat_arrays([files.dictionary, names])).to_pylist()
    rules = [_rule(*each) for each in zip(patterns, is_name, strict=True)]
    chosen = np.full(len(names), not rules[0][0])
    for (keeps, of_rows), alike in groupby(rules, lambda rule: rule[:2]):
        expressions = [rule[2] for rule in alike]
        for start in range(0, len(expressions), _PATTERNS_AT_ONCE):
            any_of = "|".join(expressions[start : start + _PATTERNS_AT_ONCE])
            chosen[_matching(files.dictionary, any_of)[files.indices.to_numpy()]] = keeps
            if of_rows:
                chosen[_matching(names, any_of)] = keeps
    return chosen


def _rule(pattern: str, is_name: bool) -> tuple[bool, bool, str]:
    """Whether the pattern keeps what it matches, whether it may name a row, and its regular expression."""
    from pathspec import GitIgnoreSpec

    if pattern in (".", ""):
        return True, False, "^"
    line = "".join(f"\\{sign}" if sign in "\\[]*?!#" else sign for sign in pattern) if is_name else pattern
    try:
        (rule,) = GitIgnoreSpec.from_lines([f"\\{line}" if line.startswith("#") else line]).patterns
    except (ValueError, re.error):
        raise _wrong_pattern(pattern) from None
    if rule.regex is None:
        raise _wrong_pattern(pattern)
    return bool(rule.include), "#" in pattern, rule.regex.pattern


def _wrong_pattern(pattern: str) -> InputError:
    return InputError(
        f"The filter {pattern[:_EXAMPLE_CHARS]!r} is not a pattern. "
        "Write it as in .gitignore, such as '*.pdf' or 'reports/'."
    )


def _matching(texts: pa.Array, expression: str) -> Array:
    try:
        # Arrow's RE2 takes linear time, whatever a caller's pattern is.
        return np.asarray(pc.match_substring_regex(pc.utf8_ltrim(texts, "/"), expression))
    except pa.ArrowInvalid:
        raise InputError(
            "A pattern of the filter is too long or has a wrong [range]. Write it as in .gitignore."
        ) from None


def _paths(columns: Columns) -> pa.Array:
    return pc.if_else(pc.equal(columns["file"], ""), columns["name"], columns["file"])


def _with_field(columns: Columns, key: str, wanted: list[str]) -> Array:
    owners, values = _field(columns, key)
    if key.lower() == "kind":
        wanted = [*wanted, *(value.removeprefix(".") for value in wanted)]
    values, choices = _folded(values), _folded(strings(value.strip() for value in wanted))
    found = np.array(pc.is_in(values, choices))
    # "Ann Lee <ann@example.org>" answers to the name and to the address.
    mailboxes = np.flatnonzero(pc.ends_with(values, ">"))
    parts = pc.extract_regex(values.take(mailboxes), r'^"?(?P<name>.*?)"? ?<(?P<address>[^<>]+@[^<>]+)>$')
    for part in parts.flatten():
        found[mailboxes] |= np.asarray(pc.is_in(part, choices))
    return np.bincount(owners[found], minlength=len(columns["name"])) > 0


def _field(columns: Columns, key: str) -> tuple[Array, pa.Array]:
    """Every value of a field, and the document that has each."""
    key = _folded(strings([key.strip()]))[0].as_py()
    places = np.flatnonzero(np.asarray(pc.equal(_folded(columns["keys"]), key))[columns["field_keys"]])
    owners, values = columns["field_values"].owners[places], columns["field_values"].values.take(places)
    if key not in _BUILT_IN_FIELDS:
        return owners, values
    return np.concatenate([owners, np.arange(len(columns[key]))]), pa.concat_arrays([values, columns[key]])


def _dated(dates: pa.Array, since: str | None, until: str | None) -> Array:
    """A month or a year is in range when any of its days is. '~' sorts after the rest of any date."""
    ends = pc.binary_join_element_wise(dates, strings(["~"])[0], strings([""])[0])
    return np.asarray(
        np.asarray(pc.not_equal(dates, ""))
        & np.asarray(pc.greater(ends, since or ""))
        & np.asarray(pc.less(dates, f"{until or ''}~"))
    )


def _folded(texts: pa.Array) -> pa.Array:
    """Without case, and with accents in one form: macOS writes them apart in file names."""
    others = pc.invert(pc.string_is_ascii(texts))
    folded = (unicodedata.normalize("NFC", text.casefold()) for text in texts.filter(others).to_pylist())
    return pc.replace_with_mask(pc.ascii_lower(texts), others, strings(folded))
