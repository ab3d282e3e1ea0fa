"""From mentions to entities. Each name has counts, which a passage adds to and takes from.

What a name is follows from its own counts and its aliases', from any model's verdict on them, and from
people's corrections, which are counts too. So a change touches only the names in it, and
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
from .corrections import ALIAS, HIDDEN, TITLE, TYPE, Correction
from .database import Connection, Row
from .keys import term_key
from .namesakes import BY_HAND, SHARED
from .records import Mention

LINK = np.dtype([("key", "<i8"), ("about", "<f2"), ("count", "u1")])
UNTYPED = "UNTYPED"
# A verdict on a word that the model doubts: it is a `CONCEPT` unless the collection has it in lower case.
DOUBTED = "DOUBTED"
# As `listed`: no entity, though search goes by it: a shared name, a heading, a term, or a doubtful one.
ONLY_LINKS = 2

_LINK = struct.Struct("<qeB")
_LOWER_CASE_WORD = re.compile(r"(?<![\w@/.-])[^\W\d_A-Z][^\W\d_]+\b")
_NO_WORD = re.compile(r" |\.[a-z]")  # "Tarn.js" has the key of "tarnjs", and is no ordinary word.
_ACRONYM = re.compile(r"(?:[A-Z]\.?){2,5}")
_NAMES_AT_ONCE = 5_000
# The first character of a count's label says what follows it.
_SPELLING, _ALIAS_OF, _SHORT_FOR, _NAMESAKE, _RULING = "=", ">", "<", "~", "!"
# A name that is used as a common noun this often is one.
_COMMON = 0.1
# A title over this many passages for each that uses it is that of a document, and not of a thing.
_HEADING = 10
_SPELT_OUT = 3

Counts = dict[str, int]


class Name(NamedTuple):
    """A row of `names`, less its key, counts and rank. The last five are those of its entity."""

    alias_of: int
    spelling: str
    entity: int
    title: str
    type: str
    listed: int  # 0 for a heading that no sentence uses as a name, and for a word that only had a capital.
    passages: int

    @property
    def is_entity(self) -> bool:
        return self.listed == 1


def packed_links(mentions: Sequence[Mention]) -> bytes:
    """The names that a passage is found by, as an array of `LINK`, the main ones first."""
    links = sorted(_links(mentions).items(), key=lambda link: link[1], reverse=True)
    return b"".join(_LINK.pack(key, about, min(count, 255)) for key, (about, count) in links)


def _links(mentions: Sequence[Mention]) -> dict[int, tuple[float, int]]:
    links: dict[int, tuple[float, int]] = {}
    for mention in mentions:
        if mention.about or mention.uses:
            for key in (mention.link, mention.key) if mention.basis == SHARED else (mention.link,):
                about, count = links.get(key, (0.0, 0))
                links[key] = max(about, mention.about), count + mention.uses
    return links


def meanings_in(stored: str) -> dict[int, int]:
    """From a name's stored counts: the other names that passages mean by it, and how often."""
    counts = json.loads(stored)
    marks = (_ALIAS_OF, _SHORT_FOR, _NAMESAKE)
    return {int(key): count for mark in marks for key, count in _labelled(counts, mark).items()}


def is_merged_by_hand(stored: str) -> bool:
    return f'"{_RULING}' in stored and bool(_ruled(json.loads(stored), ALIAS))


def is_renamed_by_hand(stored: str) -> bool:
    return bool(_ruled(json.loads(stored), TITLE))


def namesakes_in(stored: str) -> list[int]:
    """Of those, the ones that its own passages were given to."""
    return sorted(map(int, _labelled(json.loads(stored), _NAMESAKE)))


class NameCounts:
    """The changes of one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._changes: dict[int, Counts] = defaultdict(lambda: defaultdict(int))
        self._lower_case: dict[int, Counter[str]] = {1: Counter(), -1: Counter()}

    def count(self, mentions: Sequence[Mention], text: str, sign: int) -> None:
        """Add a passage, or with a `sign` of -1 take it away.

        Stored counts are undone by this same code, so a change to what it counts needs a new format.
        """
        self._lower_case[sign].update(set(_LOWER_CASE_WORD.findall(text)))
        for key, (_, uses) in _links(mentions).items():
            self._changes[key]["passages"] += sign
            if not uses:
                self._changes[key]["implied"] += sign
        for mention in mentions:
            key, spelling, count, about, sure, inside, alone, common, alias_of, short_for = mention[:10]
            counts = self._changes[key]
            counts[_SPELLING + spelling] += sign * (max(count, 1) + sure + 2 * (about == 1))
            if sure:
                counts["sure"] += sign * sure
            if inside:
                counts["inside"] += sign * inside
                if spelling.isupper():
                    counts["shouted"] += sign * inside
            if alone:
                counts["alone"] += sign * alone
            if common:
                counts["common"] += sign * common
            if about:
                counts["title" if about == 1 and not alias_of else "subject"] += sign
            if alias_of:
                counts[f"{_ALIAS_OF}{alias_of}"] += sign
            if mention.namesake:
                counts[f"{_NAMESAKE}{mention.namesake}"] += sign
            elif short_for:
                counts[f"{_SHORT_FOR}{short_for}"] += sign
            elif mention.split_from:
                counts["by hand" if mention.basis == BY_HAND else "person"] += sign
        for key, basis in {(each.key, each.basis) for each in mentions if each.namesake}:
            self._changes[key]["shared" if basis == SHARED else "given away"] += sign

    def rule(self, correction: Correction, sign: int) -> None:
        for key, spelling, ruling in correction.rulings():
            self._changes[key][_SPELLING + spelling] += sign
            self._changes[key][f"{_RULING}{correction.number:09}{ruling}"] += sign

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
        counts, before, recounted = self._with_aliases([key for key in keys if key in self._changes])
        known = sorted(key for key in counts if counts[key])
        lower = dict[int, int](
            self._connection.rows("SELECT key, passages FROM lower_case WHERE key IN ?", known)
        )
        select = "SELECT key, title, type FROM descriptions WHERE key IN ?"
        described = {key: (title, kind) for key, title, kind in self._connection.rows(select, known)}
        verdicts = dict[int, str](
            self._connection.rows("SELECT key, verdict FROM judgements WHERE key IN ?", [*before])
        )
        if outdated := recounted.intersection(verdicts):
            self._connection.rows("UPDATE judgements SET stale = 1 WHERE key IN ?", list(outdated))
            self._connection.rows("DELETE FROM judgements WHERE key IN ?", list(outdated.difference(known)))
        after = _resolved({key: counts[key] for key in known}, lower, verdicts, described, described_only)
        rows = {
            key: (key, _encoded(counts[key]), *after[key], _rank(counts[key], lower.get(key, 0), after[key]))
            for key in known
        }
        stale = [key for key, row in before.items() if rows.get(key) != row]
        self._connection.rows("DELETE FROM names WHERE key IN ?", stale)
        self._connection.insert("names", [row for key, row in rows.items() if before.get(key) != row])
        old, new = (sum(row[7] == 1 and row[0] == row[4] for row in each.values()) for each in (before, rows))
        return int(new - old)

    def _with_aliases(self, keys: list[int]) -> tuple[dict[int, Counts], dict[int, Row], set[int]]:
        """The new counts of these names and of all that are or were tied to them, their old rows, and
        those of them whose own counts were changed.
        """
        recounted = set[int]()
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
                    recounted.update([key] if own else ())
                    tied.add(before[key][2])
                    stored = json.loads(before[key][1])
                    own = stored | {label: stored.get(label, 0) + change for label, change in own.items()}
                counts[key] = {label: count for label, count in own.items() if count}
                tied.add(_target(counts[key]))
            keys = sorted(tied - counts.keys() - {0})
        return counts, before, recounted


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)
_encoded = _ENCODER.encode


def _labelled(counts: Counts, mark: str) -> Counts:
    return {label[1:]: count for label, count in counts.items() if label[0] == mark}


def _best(counts: Counts, otherwise: str = "") -> str:
    return max(sorted(counts), key=counts.__getitem__, default=otherwise)


def _ruled(counts: Counts, kind: str) -> str | None:
    """What the latest correction of this kind says."""
    rulings = [label for label in counts if label[0] == _RULING and label[10] == kind]
    return max(rulings)[11:] if rulings else None


def _target(counts: Counts) -> int:
    """The one name that this one stands for, as far as the documents agree; or 0."""
    marks = {label[0] for label in counts}
    if _RULING in marks:
        return int(_ruled(counts, ALIAS) or 0)
    if _ALIAS_OF in marks:
        targets = _labelled(counts, _ALIAS_OF)
        return int(*targets) if len(targets) == 1 and "title" not in counts else 0
    if _SHORT_FOR in marks and _NAMESAKE not in marks and len(targets := _labelled(counts, _SHORT_FOR)) == 1:
        # Where an acronym is often spelt out, and always alike, it means that in the other documents too.
        spelt_out, left = sum(targets.values()), counts.get("passages", 0)
        is_settled = spelt_out >= _SPELT_OUT and left <= _SPELT_OUT * spelt_out and "title" not in counts
        return (
            int(*targets) if not left or (is_settled and _ACRONYM.fullmatch(_usual_spelling(counts))) else 0
        )
    return 0


def _root(key: int, targets: dict[int, int], counts: dict[int, Counts]) -> int:
    """The end of a chain of aliases. A circle ends at a name that nobody merged away, if it has one."""
    chain = [key]
    while (key := targets[key]) in targets:
        if key in chain:
            return min(chain[chain.index(key) :], key=lambda own: (bool(_ruled(counts[own], ALIAS)), own))
        chain.append(key)
    return chain[-1]


def _resolved(
    counts: dict[int, Counts],
    lower: dict[int, int],
    verdicts: dict[int, str],
    described: dict[int, tuple[str, str]],
    only: bool,
) -> dict[int, Name]:
    """With `only`, the entities are those that a chat model `described`. Other names still link passages."""
    ruled = {key for key, own in counts.items() if min(own)[0] == _RULING}
    targets = {
        key: 0 if key in described and key not in ruled else _target(own) for key, own in counts.items()
    }
    groups = defaultdict(list)
    for key, target in targets.items():
        groups[_root(key, targets, counts) if target else key].append(key)
    names = {}
    for entity, keys in groups.items():
        whole = counts[entity] if len(keys) == 1 else sum((Counter(counts[key]) for key in keys), Counter())
        spellings = {key: _usual_spelling(counts[key]) for key in keys}
        verdict = _verdict(keys, counts, verdicts) if verdicts or "person" in whole else None
        if verdict == DOUBTED:
            verdict = "" if entity in lower else "CONCEPT"
        title, kind = described.get(entity) or (spellings[entity], verdict or UNTYPED)
        if only:
            listed = int("by hand" in whole or any(key in described for key in keys))
        else:
            listed = _listing(whole, lower.get(entity, 0), title, verdict)
        if not ruled.isdisjoint(keys):
            own = counts[entity]
            title, kind = _ruled(own, TITLE) or title, _ruled(own, TYPE) or kind
            listed = int("passages" in whole and _ruled(own, HIDDEN) is None)
        if listed and whole.get("shared") == whole.get("passages"):
            listed = ONLY_LINKS
        for key in keys:
            about = (title, kind, listed, whole.get("passages", 0))
            names[key] = Name(targets[key], spellings[key], entity, *about)
    return names


def _verdict(keys: list[int], counts: dict[int, Counts], verdicts: dict[int, str]) -> str | None:
    """An entity's type, by its names' votes. It is empty if none is a name, and None if none was judged."""
    votes: Counts = Counter()
    for key in keys:
        if (verdict := "PERSON" if "person" in counts[key] else verdicts.get(key)) is not None:
            # A name in full tells more than a part of it, and that more than its acronym.
            spelling = _usual_spelling(counts[key])
            weight = 1 if spelling.isupper() else 900 if " " in spelling else 30
            votes[verdict] += weight * counts[key].get("passages", 1)
    return _best({kind: count for kind, count in votes.items() if kind}) if votes else None


def _rank(counts: Counts, in_lower_case: int, name: Name) -> int:
    """How soon a model should judge it: by its passages, or never."""
    if "person" in counts or not (
        counts.get("passages") != counts.get("implied") or "sure" in counts or "given away" in counts
    ):
        return 0
    is_phrase = " " in name.spelling and counts.keys().isdisjoint(("title", "subject"))
    is_plain = in_lower_case or (is_plain_english(name.spelling) and not is_phrase)
    if not name.listed and "sure" not in counts and is_plain:
        return 0
    if _is_common(counts, in_lower_case, name.spelling) and not name.spelling.isupper():
        return 0
    return counts.get("passages", 0) + counts.get("given away", 0)


def is_plain_english(name: str) -> bool:
    """Whether all its words are ordinary ones."""
    return len(name) > 2 and all(len(word) < 3 or is_ordinary(word) for word in name.split())


def _usual_spelling(counts: Counts) -> str:
    """Transcripts and headings shout names that the prose spells properly."""
    spellings = _labelled(counts, _SPELLING)
    if len(spellings) == 1:
        return next(iter(spellings))
    if 2 * counts.get("shouted", 0) > counts.get("inside", 0):  # Even in mid-sentence, as US and VACUUM are.
        return _best({each: count for each, count in spellings.items() if each.isupper()})
    return _best({each: count for each, count in spellings.items() if not each.isupper()} or spellings)


def _listing(counts: Counts, in_lower_case: int, title: str, verdict: str | None) -> int:
    """By how surely the capitals mark a name, and then by any verdict."""
    is_place = verdict == "GEO" and title.isupper()  # The US is not "us".
    if "passages" not in counts or (_is_common(counts, in_lower_case, title) and not is_place):
        return 0
    is_marked = "sure" in counts or ("inside" in counts and ("title" in counts or "subject" in counts))
    # "The Senate" is a name where there is no "senate": that alone weighs no more than its uses.
    share = _COMMON if in_lower_case or " " in title else 1
    if verdict == "GEO" and " " in title:  # Some contracts define even "United States".
        share = 0.5
    if counts.get("common", 0) > share * counts.get("inside", 0):
        return ONLY_LINKS * is_marked
    written = counts["passages"] - counts.get("implied", 0)
    is_heading = counts["passages"] > _HEADING * max(written, 1) and verdict not in ("PERSON", "GEO")
    if not is_marked:
        is_label = is_heading or (0 < written <= counts.get("alone", 0) and verdict != "PERSON")
        return int(bool(verdict) and verdict != "CONCEPT" and not is_label)
    # Such as the symbol "Dn". It takes a model to say that "Li" is somebody.
    is_symbol = len(title) == 2 and title.isalpha() and title.istitle() and not verdict
    return ONLY_LINKS if verdict == "" or is_heading or is_symbol else 1


def _is_common(counts: Counts, in_lower_case: int, title: str) -> bool:
    """Whether the collection mostly uses it as an ordinary word."""
    inside, alone = counts.get("inside", 0), counts.get("alone", 0)
    is_titled = inside and "sure" in counts and "title" in counts
    if not _NO_WORD.search(title) and in_lower_case > inside and not is_titled:
        return True
    # An ordinary word that stands alone, as "Notes" or "Next" does, is a heading or a link, unless
    # sentences mostly use it as a name.
    return bool(alone and alone + in_lower_case > inside and is_ordinary(title))
