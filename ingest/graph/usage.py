"""What a whole document shows of its names of ordinary words, which no one sentence can."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...index.names import is_plain_english
from ...models.encoders.vocabulary import is_ordinary
from .candidates import Candidate, with_long_forms

Span = tuple[int, int]

_LISTING = (" and ", ", ")
_TERM = r"(?P<term>[A-Z][\w -]{1,60}?)[,.:]?[*_]{0,2}"
_OTHER_TERMS = r"(?:,?(?: or| and)? [\"“][^\"“”\n]{1,40}[\"”]){0,4}"
_MEANS = re.compile(
    rf"(?:[\"“][*_]{{0,2}}|\*\*){_TERM}(?:[\"”]|\*\*)\**(?={_OTHER_TERMS}:? "
    r"(?:shall |will )?(?:means?|refers? to|ha(?:s|ve) the meaning)\b:?\s?(?P<meaning>.{0,80}))"
)
_IN_BRACKETS = re.compile(rf"[\"“][*_]{{0,2}}{_TERM}[\"”](?={_OTHER_TERMS}\))")
_LOOK_BACK = 120
_IN_A_SERIES = re.compile(r"(?P<word>[A-Z][a-z]+) (?:[IVX]{1,4}|[A-H])")
_ONE_WHO = re.compile(r"(?<=\w{4})(?:or|er|ee)s?$")  # A licensor licenses.
_LOWER_CASE_WORD = re.compile(r"(?<![\w@/.-])[a-z]+\b(?![@/]|\.\w)")
# Another form of a name counts if it occurs once for every so many uses of the name.
_USES = 4


class Sentence(NamedTuple):
    text: str
    spans: list[Span]
    is_heading: bool


def join_cut_names(sentences: Sequence[Sentence]) -> None:
    """Mend, in their spans, names such as "Securities and Exchange Commission".

    The document gives such a name's acronym, or else repeats it and never has its end without its start.
    """
    whole, starts = set[str](), defaultdict[str, list[str]](list)
    for text, spans, _ in sentences:
        if "(" in text:
            joined, acronyms = with_long_forms(text, spans)
            whole.update(text[start:end] for start, end in joined if end in acronyms)
        for left, (start, end) in pairwise([(0, 0), *spans]):
            is_listed = left[1] and text[left[1] : start] in _LISTING
            starts[text[start:end]].append(text[left[0] : start] if is_listed else "")
    for name, own in starts.items():
        if len(own) > 1 and _is_cut(shortest := min(own, key=len), name):
            whole.update(start + name for start in own if all(each.endswith(shortest) for each in own))
    for text, spans, _ in sentences if whole else ():
        for last in range(len(spans) - 1, 0, -1):
            for first in (last - 2, last - 1):
                if first >= 0 and last < len(spans) and text[spans[first][0] : spans[last][1]] in whole:
                    spans[first : last + 1] = [(spans[first][0], spans[last][1])]
                    break


def _is_cut(start: str, rest: str) -> bool:
    """Only a lone ordinary word is unlikely to be a name of its own."""
    word = start.removesuffix(" and ").removesuffix(", ")
    is_one_list = " & " in rest if start.endswith(", ") else " " in rest
    return is_one_list and word.isalpha() and word.istitle() and is_plain_english(f"{word} {rest}")


def common_terms(text: str, candidates: Iterable[Candidate]) -> set[str]:
    """Those that an English text treats as terms: it defines them, counts them, numbers them, or drops
    their capitals.
    """
    uses = Counter(each.spelling for each in candidates if each.is_marked and not each.spelling.isupper())
    if not uses:
        return set()
    lower_case = _LOWER_CASE_WORD.findall(text)
    known, pairs = {word.removesuffix("s") for word in lower_case}, set(pairwise(lower_case))
    defined = {term.removesuffix("s") for term in defined_terms(text)}
    series = Counter(part["word"] for name in uses if (part := _IN_A_SERIES.fullmatch(name)))

    def is_common(name: str) -> bool:
        other_number = name[:-1] if name.endswith("s") else f"{name}s"
        is_numbered = (part := _IN_A_SERIES.fullmatch(name)) and series[part["word"]] > 1
        if name.removesuffix("s") in defined or _USES * uses[other_number] >= uses[name] or is_numbered:
            return all(map(is_word, name.replace("-", " ").split()))
        is_lowered = tuple(name.lower().split()[:2]) in pairs and is_plain_english(name)
        return is_lowered and _USES * text.count(name.lower()) >= uses[name]

    def is_word(word: str) -> bool:
        if word.isupper() or word.islower():
            return True
        verb = _ONE_WHO.sub("", word.lower())
        forms = {word.lower().removesuffix("s"), verb, f"{verb}e"}
        return word.istitle() and (is_ordinary(word) or not known.isdisjoint(forms))

    return set(filter(is_common, uses))


def defined_terms(text: str) -> set[str]:
    """Less the short names, as in 'Best Buy Co. ("Best Buy")' and '"Apple" means Apple Inc.'."""
    terms, short = set(), set()
    for each in _MEANS.finditer(text):
        terms.add(each["term"])
        if re.match(rf"(?:[Tt]he )?{each['term']}(?:,| of)? [A-Z]", each["meaning"]):
            short.add(each["term"])
    for each in _IN_BRACKETS.finditer(text):
        terms.add(each["term"])
        before = text[max(each.start() - _LOOK_BACK, 0) : each.start()]
        if re.search(rf"{each['term']}(?:,? [A-Z]| \($)", before):
            short.add(each["term"])
    return terms - short
