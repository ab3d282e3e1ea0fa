"""Which documents of a catalog meet some filters. Each test runs over a whole column at once."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..filters import Filters, Permitted, Rights
from .arrays import Array, strings

Columns = Mapping[str, Any]

_BUILT_IN_FIELDS = ("kind", "title", "date")
_EXAMPLE_CHARS = 60
_PATTERNS_AT_ONCE = 50
_REMEMBERED_RIGHTS = 256


def in_scope(columns: Columns, filters: Filters) -> Array:
    chosen = np.ones(len(columns["name"]), bool)
    for rights in filters.rights if isinstance(filters, Permitted) else ():
        chosen &= granted(_paths(columns), rights)
    if filters.documents:
        chosen &= _named(columns, filters.documents, chosen)
    for key, values in filters.where.items():
        chosen &= _with_field(columns, key, values)
    if filters.since or filters.until:
        chosen &= _dated(columns["date"], filters.since, filters.until)
    return chosen


def granted(files: pa.Array, rights: Rights) -> Array:
    """Unlike a filter's, these patterns begin at the root, tell capitals apart, and have no [ranges]."""
    distinct = pc.dictionary_encode(_composed(files))
    allowed = np.zeros(len(distinct.dictionary), bool)
    for rules in _grants(rights):
        by_grant = np.zeros(len(allowed), bool)
        for keeps, expression in rules:
            by_grant[_matching(distinct.dictionary, expression)] = keeps
        allowed |= by_grant
    return np.asarray(allowed[distinct.indices.to_numpy()])


def unread_in_scope(paths: list[str], filters: Filters) -> list[bool]:
    """For files and folders that were skipped. They have no fields or dates, so they meet no such filter."""
    if filters.where or filters.since or filters.until:
        return [False] * len(paths)
    names = strings(paths)
    chosen = in_scope({"name": names, "file": names}, filters)
    if isinstance(filters, Permitted):
        # A folder may be listed with no slash, and an exception that ends with one must hide it too.
        as_folders = strings(f"{path.rstrip('/')}/" for path in paths)
        for rights in filters.rights:
            chosen &= granted(as_folders, rights)
    return list(chosen.tolist())


def explain_no_match(columns: Columns, filters: Filters) -> str:
    """It tells nothing of the documents that there are, since all of them are outside the scope."""
    if not str(filters):
        return "There are no documents."
    tips = [
        filters.documents and "Patterns are matched against whole names in the index, as in .gitignore.",
        filters.where and "A field's value must match whole.",
        (filters.since or filters.until) and "Documents with no date are left out.",
        "`graphcrew documents` lists the names and dates, and with --json the fields.",
    ]
    return " ".join([f"No document matches the filter ({filters}).", *(tip for tip in tips if tip)])


@lru_cache(_REMEMBERED_RIGHTS)
def _grants(rights: Rights) -> list[list[tuple[bool, str]]]:
    """For each grant, expressions that keep or leave out. Grants with no exception are matched as one."""
    plain = [grant[0] for grant in rights.grants if len(grant) == 1 and not grant[0].startswith("!")]
    grants = []
    for patterns in [plain, *(grant for grant in rights.grants if len(grant) > 1)]:
        lines = (unicodedata.normalize("NFC", re.sub(r"[][]", r"\\\g<0>", each)) for each in patterns)
        rules = [_rule(f"{line}**" if line in ("/", "!/") else line) for line in lines]
        runs = groupby(rules, lambda rule: rule[0])
        grants.append([(keeps, each) for keeps, run in runs for each in _joined(rule[1] for rule in run)])
    return grants


def _named(columns: Columns, patterns: list[str], known: Array) -> Array:
    """The last pattern that matches decides, and `!` leaves out. A row goes with its file.

    A name copied from a citation or a list means that document alone, even with [brackets] or a leading !
    or #, and in another case only if no document is spelt so. Only `known` documents' names count.
    """
    spelt = [_composed(column) for column in (_paths(columns), columns["name"])]
    folded = list(map(_folded, spelt))
    given = _composed(strings(pattern.removeprefix("./") for pattern in patterns))
    as_names = pc.utf8_ltrim(given, "/")
    is_spelt, is_folded = (
        pc.is_in(names, pc.utf8_ltrim(pa.concat_arrays([each.filter(known) for each in among]), "/"))
        for names, among in ((as_names, spelt), (_folded(as_names), folded))
    )
    rules: list[tuple[bool, str, str]] = []
    for pattern, name, exact, alike in zip(
        *(each.to_pylist() for each in (_folded(given), as_names, is_spelt, is_folded)), strict=True
    ):
        if name and (exact or alike):
            rules.append((True, "spelt", name) if exact else (True, "folded", pattern.lstrip("/")))
        else:
            keeps, expression = _rule(pattern)
            rules.append((keeps, "rows" if "#" in pattern else "files", expression))
    files = pc.dictionary_encode(folded[0])
    chosen = np.full(len(known), not rules[0][0])
    for (keeps, kind), run in groupby(rules, lambda rule: rule[:2]):
        texts = [rule[2] for rule in run]
        if kind in ("spelt", "folded"):
            for column in spelt if kind == "spelt" else folded:
                chosen[np.asarray(pc.is_in(pc.utf8_ltrim(column, "/"), strings(texts)))] = True
            continue
        for any_of in _joined(texts):
            chosen[_matching(files.dictionary, any_of)[files.indices.to_numpy()]] = keeps
            if kind == "rows":
                chosen[_matching(folded[1], any_of)] = keeps
    return chosen


def _rule(pattern: str) -> tuple[bool, str]:
    """Whether the pattern keeps what it matches, and its regular expression."""
    from pathspec import GitIgnoreSpec

    if pattern in (".", ""):
        return True, "^"
    try:
        (rule,) = GitIgnoreSpec.from_lines([f"\\{pattern}" if pattern.startswith("#") else pattern]).patterns
    except (ValueError, re.error):
        raise _wrong_pattern(pattern) from None
    if rule.regex is None:
        raise _wrong_pattern(pattern)
    return bool(rule.include), rule.regex.pattern


def _joined(expressions: Iterable[str]) -> list[str]:
    """A folder's name may hold a line break, which `.` must match too."""
    each = list(expressions)
    starts = range(0, len(each), _PATTERNS_AT_ONCE)
    return [f"(?s){'|'.join(each[start : start + _PATTERNS_AT_ONCE])}" for start in starts]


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


def _composed(texts: pa.Array) -> pa.Array:
    """With accents in one form: macOS writes them apart in file names."""
    others = pc.invert(pc.string_is_ascii(texts))
    composed = (unicodedata.normalize("NFC", text) for text in texts.filter(others).to_pylist())
    return pc.replace_with_mask(texts, others, strings(composed))


def _folded(texts: pa.Array) -> pa.Array:
    """Composed, and without case."""
    others = pc.invert(pc.string_is_ascii(texts))
    folded = (unicodedata.normalize("NFC", text.casefold()) for text in texts.filter(others).to_pylist())
    return pc.replace_with_mask(pc.ascii_lower(texts), others, strings(folded))
