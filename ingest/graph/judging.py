"""Having a small model say which candidates are names, and of what, from a few of their sentences.

A name's sentences are chosen by their passages' content alone. So a verdict is the one that a fresh build
would reach, and most changes leave it standing.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...index import words
from ...index.arrays import top
from ...index.keys import text_key
from ...index.names import namesakes_in
from ...index.namesakes import TAG_BITS
from ...index.records import Progress
from ...index.snapshot import Index
from ...index.store import Store, read_value, write_value
from ...index.writer import writing
from ...language.sentences import sentence_spans
from ...models.encoders.static import embed
from ...models.encoders.tagger import KINDS, NOT_A_NAME, Snippet, Tagger
from ...models.encoders.transformer import Floats
from ...models.encoders.vocabulary import is_ordinary
from .people import tell_people_apart

# The long tail is most of the names and little of the graph.
MOST_JUDGED = 5_000

STAGE = "Typing entities"
_VERSION = 3  # Raise it when the same model would give other verdicts.
_NAMES_AT_ONCE = 100
_SNIPPETS, _PASSAGES_READ, _PASSAGES_TRIED = 3, 8, 200
_PROMINENT = 30  # A name in so many passages gets two more.
# One sentence is little to go by, so the model must then be surer.
_LONE_DOUBT, _LONE_LEAST = 0.15, 0.6
_LONGEST_ACRONYM = 4
_SURER = 1.5  # News has few products, so its models lean to organisations.
_CONTEXT_CHARS = 90
_PROSE_WORDS = 4
_NOISE = re.compile(r"\]\([^()\s]*\)?|<?https?://\S+|[*`#\[\]]+|\\(?=\W)|[\ud800-\udfff]")
_PROJECT = re.compile(r"Project (\S+)")
_LETTERED = re.compile(r"[A-Z]\. (?![A-Z]\.)")
_NUMBER = re.compile(r",? \(?\d")
_CLAUSE = re.compile(r"\d+\.\d")
_THINGS = (
    "agreement",
    "terms",
    "policy",
    "guidelines",
    "law",
    "notice",
    "report",
    "plan",
    "product",
    "software",
)
_ALIKE = 0.6
_LOWER_CASE_WORD = re.compile(r"\b[a-z]{2,}\b")
# Models of news give "Danish" and "Buddhists" the label that they give to the names of things.
_ADJECTIVE = re.compile(
    r"(?:\w+[ -])?[A-Z][a-z]*(?:ans?|[nmu]ese|is[hs]|nch|tch|[qld]i|ai|ists?|erns?|ims?|onal)"
)
_BEFORE_A_NOUN = re.compile(r"\b(?:on|with|for|from|to|us(?:e[sd]?|ing)|runs?|install) $")
_AFTER_A_NOUN = re.compile(r"[.,;:)]| \d| (?:is|has|and|or|for|to|in|on|as)\b|$")


class _Sample(NamedTuple):
    key: int
    spelling: str
    snippets: list[Snippet]

    @property
    def digest(self) -> int:
        return text_key(repr(self[1:]))


def is_judged(index: Index) -> bool:
    """Whether some model has been through the documents as they are now."""
    return (read_value(index.reader.connection, "judged") or "").endswith(f" {index.meta.content_mark}")


def judge_names(
    store: Store, current: Callable[[], Index], tagger: Tagger, progress: Progress, most: int = MOST_JUDGED
) -> None:
    """Judge the `most` mentioned candidates. It may be stopped, and goes on from there."""
    model = f"{_VERSION} {tagger.fingerprint}"
    index = current()
    if read_value(index.reader.connection, "judged") == f"{model} {most} {index.meta.content_mark}":
        return
    waiting, began = _waiting(index, model, most), index.meta
    del index  # It would keep the database from clearing its log.
    for start in range(0, len(waiting), _NAMES_AT_ONCE):
        progress(STAGE, start, len(waiting))
        with store.locked(progress):
            _judge(store, current(), tagger, model, waiting[start : start + _NAMES_AT_ONCE])
    with store.locked(progress):
        tell_people_apart(store, current())
        with writing(store) as writer:
            is_done = writer.meta.next_number == began.next_number and writer.meta.passages == began.passages
            write_value(writer.connection, "judged", f"{model} {most} {writer.meta.content_mark}" * is_done)
    if waiting:
        progress(STAGE, len(waiting), len(waiting))


def _waiting(index: Index, model: str, most: int) -> list[int]:
    rows = index.reader.connection.rows
    select = "SELECT key FROM names WHERE candidate > 0 ORDER BY candidate DESC, key LIMIT ?"
    done = {key for (key,) in rows("SELECT key FROM judgements WHERE stale = 0 AND model = ?", model)}
    return [key for (key,) in rows(select, most) if key not in done]


def _judge(store: Store, index: Index, tagger: Tagger, model: str, keys: list[int]) -> None:
    rows = index.reader.connection.rows
    samples = [
        _Sample(key, spelling, _snippets(index, tagger, spelling, [key, *namesakes_in(counts)]))
        for key, spelling, counts in rows("SELECT key, spelling, counts FROM names WHERE key IN ?", keys)
    ]
    select = "SELECT key, sample, verdict FROM judgements WHERE model = ? AND key IN ?"
    before = {key: (sample, verdict) for key, sample, verdict in rows(select, model, keys)}
    new = [each for each in samples if before.get(each.key, (None,))[0] != each.digest]
    verdicts = dict(zip((each.key for each in new), _verdicts(tagger, new), strict=True))
    with writing(store) as writer:
        writer.connection.rows("DELETE FROM judgements WHERE key IN ?", keys)
        judged = [
            (
                each.key,
                model,
                each.digest,
                verdicts[each.key] if each.key in verdicts else before[each.key][1],
                0,
            )
            for each in samples
        ]
        writer.connection.insert("judgements", judged)
        changed = [key for key, verdict in verdicts.items() if before.get(key, (0, None))[1] != verdict]
        writer.names.touch(verdicts)
        writer.meta.unclustered += len(changed)
        writer.has_changed_graph = bool(verdicts)


def _verdicts(tagger: Tagger, samples: Sequence[_Sample]) -> Iterator[str | None]:
    """None for a name in no text that the model can read."""
    asked = [[] if "_" in each.spelling else each.snippets for each in samples]
    judged = iter(tagger.judge([snippet for own in asked for snippet in own]))
    for sample, own in zip(samples, asked, strict=True):
        if own:
            yield _verdict(sample, np.mean([next(judged) for _ in own], axis=0).tolist())
        else:
            yield "CONCEPT" if sample.snippets else None


def _verdict(sample: _Sample, likelihoods: list[float]) -> str:
    odds, name = dict(zip(KINDS, likelihoods, strict=True)), sample.spelling
    doubt = odds.pop(NOT_A_NAME)
    kind = max(odds, key=odds.__getitem__)
    if kind == "ORGANIZATION" and odds[kind] < _SURER * odds["CONCEPT"] and not name.isupper():
        odds["CONCEPT"], kind = odds["CONCEPT"] + odds[kind], "CONCEPT"
    is_english = all(map(is_ordinary, name.split()))
    if (project := _PROJECT.fullmatch(name)) and (doubt < 0.5 or not is_ordinary(project[1])):
        return "PROJECT"
    if len(sample.snippets) == 1 and (doubt > _LONE_DOUBT or odds[kind] < _LONE_LEAST):
        return NOT_A_NAME
    if doubt > 0.5:
        # It knows few products. A word that English lacks, with a capital in mid-sentence, is a name.
        is_inside = 3 * sum(not any(_is_fragment(each)) for each in sample.snippets) > len(sample.snippets)
        if not (is_inside and (name.isupper() or not is_english) and len(name) > 2):
            return NOT_A_NAME
        kind = "CONCEPT"
    if kind == "ORGANIZATION" and is_english and name.isupper() and len(name) > _LONGEST_ACRONYM:
        return "CONCEPT"  # A keyword, such as ALTER TABLE.
    if kind != "PERSON" and _LETTERED.match(name):  # "B. Account Terms"
        return NOT_A_NAME
    if kind not in ("PERSON", "GEO") and _is_label(sample, doubt):
        return NOT_A_NAME
    if kind == "ORGANIZATION" and _names_a_thing(name):
        return "CONCEPT"
    if kind == "CONCEPT" and _ADJECTIVE.fullmatch(name) and not any(map(_is_noun, sample.snippets)):
        return NOT_A_NAME
    return NOT_A_NAME if kind == "PERSON" and " & " in name else kind


def _is_label(sample: _Sample, doubt: float) -> bool:
    """As in "Exhibit 10.1", the heading "8.3 No Waiver" and the citation "Baron & Beresford (2014)"."""
    snippets = sample.snippets
    if all(_NUMBER.match(text, end) for text, _, end in snippets):
        return doubt > _LONE_DOUBT or " & " in sample.spelling
    return 2 * sum(_is_fragment(each)[0] and bool(_CLAUSE.match(each.text)) for each in snippets) > len(
        snippets
    )


def _names_a_thing(name: str) -> bool:
    """Such models take any title for an organisation, even one whose main word is "Policy" or "Products"."""
    head = name.partition(" of ")[0].split()[-1].lower()
    return " " in name and float((_things() @ embed([head])[0]).max()) > _ALIKE


@cache
def _things() -> Floats:
    return embed(_THINGS)


def _is_noun(snippet: Snippet) -> bool:
    """As in "It runs on Debian.", where no adjective could stand."""
    text, start, end = snippet
    return bool(_BEFORE_A_NOUN.search(text, 0, start) and _AFTER_A_NOUN.match(text, end))


def _snippets(index: Index, tagger: Tagger, spelling: str, keys: list[int]) -> list[Snippet]:
    """Sentences of prose if it is in any, from several passages. `keys` has its own, then its namesakes'."""
    rows = index.lexicon.best(words.one_of("names", keys), index.passage_count)
    rows = rows[top(index.structures.keys[rows] >> TAG_BITS, _PASSAGES_TRIED)]
    languages = {
        number: index.catalog.value("language", number) for number in index.document_numbers[rows].tolist()
    }
    rows = rows[
        np.array([tagger.reads(languages[each]) for each in index.document_numbers[rows].tolist()], bool)
    ]
    condition = "uses > 0 AND (key = ? OR namesake = ?)"
    written = dict[int, str](
        sorted(index.reader.select("spelling", "mentions", rows, condition, keys[0], keys[0]))
    )
    # A title may be in no run of capitals.
    read = sorted(rows.tolist(), key=lambda row: row not in written)[:_PASSAGES_READ]
    ranked = [
        (_is_fragment(snippet)[0], place, not snippet.start, snippet)
        for row, unit in zip(read, index.units(read), strict=True)
        for place, snippet in enumerate(
            sorted(_uses(unit.text, written.get(row, spelling)), key=_is_fragment)
        )
    ]
    found = list(dict.fromkeys(each[3] for each in sorted(ranked, key=lambda each: each[:3])))
    del found[_SNIPPETS + 2 * (len(rows) >= _PROMINENT) :]
    return found or [Snippet(spelling, 0, len(spelling))] * bool(read)


def _uses(text: str, spelling: str) -> Iterator[Snippet]:
    name = re.compile(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])")
    # "Google Calendar" says nothing of what Google is.
    by_itself = re.compile(rf"{name.pattern}(?! [A-Z][a-z])")
    name = by_itself if by_itself.search(text) else name
    for start, end in sentence_spans(text):
        if use := name.search(text, start, end):
            before, after = (
                re.sub(r"\s+", " ", _NOISE.sub("", part))
                for part in (text[start : use.start()], text[use.end() : end])
            )
            if len(before) > _CONTEXT_CHARS:
                before = before[-_CONTEXT_CHARS:].partition(" ")[2]
            if len(after) > _CONTEXT_CHARS:
                after = after[:_CONTEXT_CHARS].rpartition(" ")[0]
            yield Snippet(before + spelling + after, len(before), len(before) + len(spelling))


def _is_fragment(snippet: Snippet) -> tuple[bool, bool]:
    return len(_LOWER_CASE_WORD.findall(snippet.text)) < _PROSE_WORDS, not snippet.start
