"""The names that one sentence offers. The whole collection, and any model, decide which are entities."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...language.names import opens_sentence
from ...language.stop_words import is_stop_word
from ...language.terms import STOP_WORDS, is_unspaced
from ...models.encoders.vocabulary import is_ordinary

MAX_NAME_CHARS = 100
_SHOUTED_WORDS = 6
_MAYBE, _SURELY = 1, 10
_ACRONYM = re.compile(r"[*_]{0,2} ?\([\"“]?(?:the )?[\"“]?([A-Z]{2,8})[\"”]?\)")
_BETWEEN_NAMES = re.compile(r",? (?:(?:and|for|on|in|to|at|of|für|und)(?: the)? )?|['’]s? ")
_COMPANY_ENDINGS = frozenset({"Company", "Corporation", "Group", "Holdings", "Limited"})
_OFFICE = (
    "CEO|CFO|COO|CTO|VP|Chair|Chairman|Director|Engineer|Head|Lead|Manager|Officer|Secretary|Treasurer"
    "|Ambassador|Chancellor|Governor|Judge|Justice|Mayor|Minister|President|Representative|Senator"
)
_AFTER_OFFICE = re.compile(rf"(?:\S+ ){{0,3}}(?:{_OFFICE}) ((?:[A-Z]\S+ (?:[A-Z]\. )?)?[A-Z]\S+)")
_OFFICE_OF = re.compile(rf"((?:\S+ ){{0,3}}(?!President|Minister|Secretary)(?:{_OFFICE})) of (.+)")
_MIDDLE_INITIAL = re.compile(r"(?<=[a-z]{2})(?: [A-Z]\.?){1,2}(?= [A-Z][a-z]+$)")
_ADVERB = ("ally", "ely", "ntly", "usly", "Later", "Earlier", "Today", "Yesterday", "Meanwhile", "Now")
_LABEL_END = re.compile(r"[*_ ]{0,3}[:\d]")
_BARE = re.compile(r"[\W\d_]*(?:The )?[\W_]*")
_VERB = re.compile(r"[*_]{0,2}(?:['’]s| is| was| has| had) ")
_PREDICATE = re.compile(
    r"[*_]{0,2}(?:,| \(| [-–—]| [a-z]+(?:ed|s)\b| (?:said|wrote|met|made|led|grew|and)\b)"
)
# A contract writes "an Eligible Employee" and "the Company" with capitals. "A Stripe account" is no such use.
_ARTICLE = re.compile(r"\b(?:(?P<any>an?|any|each|such)|all|y?our|this|(?P<the>the)) $", re.IGNORECASE)
_ENDS_A_PHRASE = re.compile(r"[^\w ]|$| (?:\W|(?P<word>[a-z]+))")

# German gives every noun a capital, so there it is grammar that tells a common noun from a name.
_DETERMINER = (
    r"d(?:er|ie|as|en|em|es|eren|essen)|(?:[kms]?ein|ihr|unser)(?:e[mnrs]?)?"
    r"|(?:dies|jed|jen|all|solch|welch)e[mnrs]?|[aiv]o?m|zu[mr]|beim|ins|ohne|durch|auf|unter|wegen"
)
_BEFORE_A_NOUN = re.compile(rf"\b(?i:{_DETERMINER}) (?:[a-zäöüß]+e[mnrs]? ){{0,3}}$")
# A name of one word follows a preposition of place or company, a verb, a title, or no word at all.
_BEFORE_A_NAME = re.compile(
    r"(?:^|[^\w ] ?|\b(?:in|nach|aus|von|bei|mit|und|oder|dass|Herrn?|Frau|\w+te?) )$"
)
_NOUN_ENDING = re.compile(r"(?:ung|heit|keit|schaft|tion|tät|nis|ende|recht|zeit|fall)(?:e?[ns]|e|se)?$")
_PROPER_ADJECTIVE = re.compile(r"\S+(?:sch|lich|ig|al|nt|ai)e[mnrs]? [A-ZÄÖÜ]")
_LONGEST_GERMAN_NAME = 12  # A longer word is a compound.
_NUMBERED = re.compile(r"\.?\s\d{1,3}[a-z]?\b")


class Candidate(NamedTuple):
    spelling: str
    # Its capitals cannot be put down to a heading, a label or the start of a sentence.
    sure: bool = False
    about: float = 0.0
    alias_of: str = ""
    uses: int = 0  # 1 where the text uses it, and 0 for a name that is only inferred.
    inside: bool = False  # In mid-sentence.
    alone: bool = False  # As the whole sentence.
    common: int = 0  # How surely it is used as a common noun.
    placed: bool = False  # After "in", as a place is.

    @property
    def is_marked(self) -> bool:
        """Whether the text gives it capitals here that it need not have."""
        return bool(self.uses) and (self.sure or self.inside)

    def as_term(self) -> "Candidate":
        """A lone word needs more weight, since "the Senate" alone counts against a name too."""
        return self._replace(common=_MAYBE * (1 if " " in self.spelling else 2)) if self.is_marked else self


def sentence_candidates(
    sentence: str, spans: list[tuple[int, int]], heading: bool, language: str
) -> Iterator[Candidate]:
    if sentence.isupper() and sentence.count(" ") >= _SHOUTED_WORDS:
        return
    spans, acronyms = with_long_forms(sentence, spans) if "(" in sentence else (spans, {})
    for start, end in spans:
        name = sentence[start:end]
        if len(name) > MAX_NAME_CHARS:
            continue
        if "_" in name:
            # An identifier that only ever labels a value is a table's column.
            is_used = not sentence.startswith((":", '":'), end)
            yield Candidate(name, sure=is_used, uses=1, inside=is_used)
            continue
        opens = opens_sentence(sentence, start) and not is_unspaced(name)
        if end in acronyms:
            yield Candidate(acronyms[end], sure=True, alias_of=name)
            yield Candidate(name, sure=True, uses=1, inside=True)
            continue
        if language not in ("", "en"):
            yield from _foreign(sentence, start, end, opens or heading, language)
            continue
        if " " in name and (holder := _after_office(name)):
            name, opens = holder, False
        elif opens and not heading and (rest := _after_verb(name)):
            yield Candidate(name)
            name, opens = rest, False
        sure = _is_sure(name, sentence[end : end + 20], opens, heading)
        is_label = sentence.endswith("; ", 0, start) and sentence.startswith(":", end)
        inside = not (opens or heading or is_label)
        if " of " in name and (held := _OFFICE_OF.fullmatch(name)):
            yield Candidate(held[1], sure, uses=1, inside=inside)
            yield Candidate(held[2], sure, uses=1, inside=True)
            continue
        if " " in name and not sentence.endswith((" a ", " an "), 0, start):  # Not "a Delaware Corporation".
            yield from (Candidate(short, alias_of=name) for short in _short_forms(name))
        alone = (
            len(spans) == 1 and " " not in name and bool(_BARE.fullmatch(sentence[:start] + sentence[end:]))
        )
        placed = sentence.endswith(" in ", 0, start)
        yield Candidate(
            name,
            sure,
            uses=1,
            inside=inside,
            alone=alone,
            common=_as_term(sentence, end - len(name), end),
            placed=placed,
        )


def initials(name: str) -> str:
    return "".join(word[0] for word in name.replace("-", " ").split() if word[0].isupper())


def with_long_forms(
    sentence: str, spans: list[tuple[int, int]]
) -> tuple[list[tuple[int, int]], dict[int, str]]:
    """The spans, with one for "Food and Drug Administration (FDA)"; and the acronym after each such one."""
    joined, acronyms = list[tuple[int, int]](), {}
    for span in spans:
        joined.append(span)
        if not (acronym := _ACRONYM.match(sentence, span[1])):
            continue
        for first in range(len(joined) - 1, max(len(joined) - 4, -1), -1):
            start = joined[first][0]
            form = sentence[start : span[1]]
            if _abbreviates(acronym[1], form):
                joined[first:], acronyms[span[1]] = [(start, span[1])], acronym[1]
                break
            if not (first and _BETWEEN_NAMES.fullmatch(sentence, joined[first - 1][1], start)):
                break
        may_be_cut = len(joined) > 1 and _BETWEEN_NAMES.fullmatch(sentence, joined[-2][1], span[0])
        if not may_be_cut and _nearly_abbreviates(acronym[1], sentence[slice(*span)]):
            acronyms[span[1]] = acronym[1]
    return joined, acronyms


def _abbreviates(acronym: str, name: str) -> bool:
    return acronym in (initials(name), initials(name.title()), "".join(filter(str.isupper, name)))


def _nearly_abbreviates(acronym: str, name: str) -> bool:
    """A text may leave out a first or last word, as in "Tarn Capital (TCC)" for Tarn Capital Corporation."""
    return len(acronym) > 2 and initials(name) in (acronym[1:], acronym[:-1])


def _as_term(sentence: str, start: int, end: int) -> int:
    """How surely English words are used here as a common noun is."""
    parts = sentence[start:end].split()
    if parts[0].isupper():
        return 0
    article = _ARTICLE.search(sentence, max(start - 5, 0), start)
    if not article or (article["the"] and len(parts) > 1):
        return 0
    if not all(map(is_ordinary, parts[-1:] if article["any"] else parts)):
        return 0
    after = _ENDS_A_PHRASE.match(sentence, end)
    return _MAYBE * bool(after and (not after["word"] or after["word"] in STOP_WORDS))


def _foreign(sentence: str, start: int, end: int, opens: bool, language: str) -> Iterator[Candidate]:
    """With no dictionary of the language, a sentence's first capital says nothing."""
    first, _, rest = (name := sentence[start:end]).partition(" ")
    if not first.isupper() and is_stop_word(first.lower(), language):
        if not rest[:1].isupper():
            return
        name, start, opens = rest, end - len(rest), False
    is_code = _has_inner_capital(name)
    common = language == "de" and not is_code and _is_german_noun(sentence, start, end)
    # In a list, nothing shows whether a German noun is a name.
    is_listed = (
        language == "de" and " " not in name and sentence.endswith((", ", " und ", " oder "), 0, start)
    )
    yield Candidate(
        name, is_code or not (opens or is_listed), uses=1, inside=not opens, common=_SURELY * common
    )


def _is_german_noun(sentence: str, start: int, end: int) -> bool:
    name = sentence[start:end]
    if _NUMBERED.match(sentence, end):
        return True
    if _PROPER_ADJECTIVE.match(name):  # "die Europäische Union"
        return False
    if " " not in name and not _BEFORE_A_NAME.search(sentence[max(start - 30, 0) : start]):
        return True
    if max(map(len, name.replace("-", " ").split())) > _LONGEST_GERMAN_NAME:
        return True
    is_phrase = " der " in name and " von der " not in name and " van der " not in name
    has_article = _BEFORE_A_NOUN.search(sentence, max(start - 80, 0), start)
    return bool(is_phrase or has_article or any(map(_NOUN_ENDING.search, name.split())))


def _after_office(name: str) -> str:
    """The person in "CEO Ada King" or "President Obama", if it is one."""
    match = _AFTER_OFFICE.fullmatch(name)
    return match[1] if match and not all(map(is_ordinary, match[1].split())) else ""


def _after_verb(name: str) -> str:
    """The real name in an opening such as "Mentors Ada King" or "Leading Project Nova", if it is one."""
    first, _, rest = name.partition(" ")
    if not rest[:1].isupper() or not (is_ordinary(first) or first.endswith("ors")):
        return ""
    if " " not in rest:
        return rest if first.endswith(_ADVERB) and not is_ordinary(rest) else ""
    is_present = first.endswith("s") and (rest.startswith("Project ") or not is_ordinary(rest.split()[0]))
    return rest if is_present or first.endswith(("ed", "ing", *_ADVERB)) else ""


def _short_forms(name: str) -> Iterator[str]:
    """They stand for it unless another name has them too."""
    short, _, last = name.rpartition(" ")
    if last in _COMPANY_ENDINGS and not is_ordinary(short.partition(" ")[0]):
        yield short
    elif (plain := _MIDDLE_INITIAL.sub("", name)) != name:
        yield plain


def _is_sure(name: str, after: str, opens: bool, heading: bool) -> bool:
    first, _, rest = name.partition(" ")
    if not rest and name.partition("-")[2].islower():  # "Real-time", "AI-powered"
        return False
    if _has_inner_capital(name if heading else first):
        return True
    if heading:
        return bool(rest) and not any(map(is_ordinary, name.split()))
    if not is_ordinary(first):
        # One unknown word at the start of a sentence may be a verb that English has no single token for.
        return not opens or bool(rest) or bool(_VERB.match(after))
    if opens:
        is_rare = bool(rest) and not is_ordinary(rest.rpartition(" ")[2])
        return bool(rest and _VERB.match(after)) or (is_rare and bool(_PREDICATE.match(after)))
    return bool(rest) or not _LABEL_END.match(after)


def _has_inner_capital(name: str) -> bool:
    return " " not in name and "-" not in name and not name[1:].islower()
