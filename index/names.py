"""From mentions to entities. Each name has counts, which a passage adds to and takes from.

What a name is follows from its own counts and its aliases'. So a change touches only the names in it, and
the order of changes makes no difference.
"""

import json
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..language.terms import fold
from ..models.encoders.vocabulary import is_ordinary
from .database import Connection, Row
from .keys import term_key
from .records import Mention

LINK = np.dtype([("key", "<i8"), ("about", "<f2"), ("count", "u1")])
UNTYPED = "CONCEPT"

_LINK = struct.Struct("<qeB")
_LOWER_CASE_WORD = re.compile(r"(?<![\w@/.-])[^\W\d_A-Z][^\W\d_]+\b")
_NAMES_AT_ONCE = 5_000
# The first character of a count's label says what follows it.
_SPELLING, _TYPE, _ALIAS_OF, _SHORT_FOR = "=", ":", ">", "<"

Counts = dict[str, int]


class Name(NamedTuple):
    """A row of `names`, less its key and counts. The last five are those of its entity."""

    alias_of: int
    spelling: str
    entity: int
    title: str
    type: str
    listed: int  # 0 for a heading that no sentence uses as a name, and for a word that only had a capital.
    passages: int


def packed_links(mentions: Sequence[Mention]) -> bytes:
    """The names that a passage is found by, as an array of `LINK`, the main ones first."""
    links = sorted(_links(mentions).items(), key=lambda link: link[1], reverse=True)
    return b"".join(_LINK.pack(key, about, min(count, 255)) for key, (about, count) in links)


def _links(mentions: Sequence[Mention]) -> dict[int, tuple[float, int]]:
    links: dict[int, tuple[float, int]] = {}
    for mention in mentions:
        key = mention.short_for or mention.key
        about, count = links.get(key, (0.0, 0))
        if mention.about or mention.uses:
            links[key] = max(about, mention.about), count + mention.uses
    return links


class NameCounts:
    """The changes of one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._changes: dict[int, Counts] = defaultdict(lambda: defaultdict(int))
        self._lower_case: dict[int, Counter[str]] = {1: Counter(), -1: Counter()}

    def count(self, mentions: Sequence[Mention], text: str, sign: int) -> None:
        """Add a passage, or with a `sign` of -1 take it away."""
        self._lower_case[sign].update(set(_LOWER_CASE_WORD.findall(text)))
        for key in _links(mentions):
            self._changes[key]["passages"] += sign
        for key, spelling, count, about, sure, inside, alone, alias_of, short_for, kind, vote in mentions:
            counts = self._changes[key]
            counts[_SPELLING + spelling] += sign * (max(count, 1) + sure + 2 * (about == 1))
            if sure:
                counts["sure"] += sign * sure
            if inside:
                counts["inside"] += sign * inside
            if alone:
                counts["alone"] += sign * alone
            if about:
                counts["title" if about == 1 and not alias_of else "subject"] += sign
            if alias_of:
                counts[f"{_ALIAS_OF}{alias_of}"] += sign
            if short_for:
                counts[f"{_SHORT_FOR}{short_for}"] += sign
            if vote:
                counts[_TYPE + kind] += sign * vote

    def touch(self, keys: Iterable[int]) -> None:
        """Resolve these names again, though their counts are the same."""
        for key in keys:
            self._changes[key]

    def resolve(self, described_only: bool) -> int:
        """Store the counts, and what follows from them. Returns by how many the entities grew."""
        self.touch(self._count_lower_case())
        # In the order of the keys, so that each page of the table is visited once.
        keys, grown = sorted(self._changes), 0
        for start in range(0, len(keys), _NAMES_AT_ONCE):
            grown += self._resolve(keys[start : start + _NAMES_AT_ONCE], described_only)
        return grown

    def _count_lower_case(self) -> list[int]:
        changes: Counter[int] = Counter()
        for sign, counted in self._lower_case.items():
            for word, count in counted.items():
                if word.islower():
                    changes[term_key(fold(word))] += sign * count
        rows = sorted(row for row in changes.items() if row[1])
        self._connection.many(
            "INSERT INTO lower_case VALUES (?, ?) "
            "ON CONFLICT (key) DO UPDATE SET passages = lower_case.passages + excluded.passages",
            rows,
        )
        fewer = [key for key, change in rows if change < 0]
        self._connection.rows("DELETE FROM lower_case WHERE passages = 0 AND key IN ?", fewer)
        return [key for key, _ in rows]

    def _resolve(self, keys: list[int], described_only: bool) -> int:
        counts, before = self._with_aliases([key for key in keys if key in self._changes])
        known = sorted(key for key in counts if counts[key])
        lower: dict[int, int] = dict(
            self._connection.rows("SELECT key, passages FROM lower_case WHERE key IN ?", known)
        )
        select = "SELECT key, title, type FROM descriptions WHERE key IN ?"
        described = {key: (title, kind) for key, title, kind in self._connection.rows(select, known)}
        after = _resolved({key: counts[key] for key in known}, lower, described, described_only)
        rows: dict[int, Row] = {key: (key, _encoded(counts[key]), *after[key]) for key in known}
        stale = [key for key, row in before.items() if rows.get(key) != row]
        self._connection.rows("DELETE FROM names WHERE key IN ?", stale)
        self._connection.insert("names", [row for key, row in rows.items() if before.get(key) != row])
        old, new = (sum(row[7] and row[0] == row[4] for row in each.values()) for each in (before, rows))
        return int(new - old)

    def _with_aliases(self, keys: list[int]) -> tuple[dict[int, Counts], dict[int, Row]]:
        """The new counts of these names and of all that are, or were, tied to them; and their old rows."""
        counts: dict[int, Counts] = {}
        before = {}
        while keys:
            for row in self._connection.rows("SELECT * FROM names WHERE key IN ?", keys):
                before[row[0]] = row
            select = "SELECT key FROM names WHERE alias_of != 0 AND alias_of IN ?"
            tied = {key for (key,) in self._connection.rows(select, keys)}
            for key in keys:
                own = self._changes.pop(key, {})
                if key in before:
                    tied.add(before[key][2])
                    stored = json.loads(before[key][1])
                    own = stored | {label: stored.get(label, 0) + change for label, change in own.items()}
                counts[key] = {label: count for label, count in own.items() if count}
                tied.add(_target(counts[key]))
            keys = sorted(tied - counts.keys() - {0})
        return counts, before


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)
_encoded = _ENCODER.encode


def _labelled(counts: Counts, mark: str) -> Counts:
    return {label[1:]: count for label, count in counts.items() if label[0] == mark}


def _best(counts: Counts, otherwise: str = "") -> str:
    return max(sorted(counts), key=counts.__getitem__, default=otherwise)


def _target(counts: Counts) -> int:
    """The one name that this one stands for, as far as the documents agree; or 0."""
    marks = {label[0] for label in counts}
    if _ALIAS_OF in marks:
        targets = _labelled(counts, _ALIAS_OF)
        return int(*targets) if len(targets) == 1 and "title" not in counts else 0
    if _SHORT_FOR in marks and len(targets := _labelled(counts, _SHORT_FOR)) == 1:
        is_person = _best(_labelled(counts, _TYPE)) == "PERSON"
        return int(*targets) if is_person or "passages" not in counts else 0
    return 0


def _resolved(
    counts: dict[int, Counts], lower: dict[int, int], described: dict[int, tuple[str, str]], only: bool
) -> dict[int, Name]:
    """With `only`, the entities are those that a model `described`. Other names still link passages."""
    targets = {key: 0 if key in described else _target(own) for key, own in counts.items()}
    groups = defaultdict(list)
    for key, target in targets.items():
        groups[target if targets.get(target) == 0 else key].append(key)
    names = {}
    for entity, keys in groups.items():
        whole = counts[entity] if len(keys) == 1 else sum((Counter(counts[key]) for key in keys), Counter())
        spellings = {key: _usual_spelling(counts[key]) for key in keys}
        title, kind = described.get(entity) or (spellings[entity], _best(_labelled(whole, _TYPE), UNTYPED))
        listed = entity in described if only else _is_entity(whole, lower.get(entity, 0), title, kind)
        for key in keys:
            about = (title, kind, int(listed), whole.get("passages", 0))
            names[key] = Name(_target(counts[key]), spellings[key], entity, *about)
    return names


def _usual_spelling(counts: Counts) -> str:
    """Transcripts and headings shout names that the prose spells properly."""
    spellings = _labelled(counts, _SPELLING)
    if len(spellings) == 1:
        return next(iter(spellings))
    return _best({each: count for each, count in spellings.items() if not each.isupper()} or spellings)


def _is_entity(counts: Counts, in_lower_case: int, title: str, kind: str) -> bool:
    inside, alone = counts.get("inside", 0), counts.get("alone", 0)
    is_subject = "title" in counts or "subject" in counts
    if "passages" not in counts or not ("sure" in counts or (inside and is_subject)):
        return False
    if (
        " " not in title
        and in_lower_case > inside
        and not (inside and "sure" in counts and "title" in counts)
    ):
        return False
    # An ordinary word that stands alone, as "Notes" or "Next" does, is a heading or a link, unless
    # sentences mostly use it as a name.
    return not (alone and alone + in_lower_case > inside and kind == UNTYPED and is_ordinary(title))
