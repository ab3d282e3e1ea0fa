"""From the entity model's odds on a name's sentences to its verdict: a type, or that it is no name."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ...index.names import DOUBTED, is_plain_english
from ...language.terms import STOP_WORDS, words
from ...models.encoders.static import embed
from ...models.encoders.tagger import KINDS, NOT_A_NAME, Snippet, Tagger
from ...models.encoders.transformer import Floats
from ...models.encoders.vocabulary import is_ordinary
from .samples import LEGAL_FORM, Sample, is_fragment
from .usage import defined_terms

# How likely the model may find it that a name is none: at all, and without further evidence.
_MOST_DOUBT, _SOME_DOUBT = 0.5, 0.3
# One sentence is little to go by, so the model must then be surer.
_LONE_DOUBT, _LONE_LEAST = 0.15, 0.6
_SEVERAL = 3
_LONGEST_ACRONYM = 4
_SURER = 1.5  # News has few products, so its models lean to organisations.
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
# Models of news give "Danish" and "Buddhists" the label that they give to the names of things.
_ADJECTIVE = re.compile(
    r"(?:\w+[ -])?[A-Z][a-z]*(?:ans?|[nmu]ese|is[hs]|nch|tch|[qld]i|ai|ists?|erns?|ims?|onal)"
)
_NEXT_WORD = re.compile(r"(?: and | or |[ /-]|, (?=[A-Z]))(\w+)")
_CAPITALISED_BEFORE = re.compile(r"\b[A-Z]\w+(?:,|['’]s| and)? $")
_IN_A_NAME = re.compile(r"\b[A-Z][a-z]+ $")
_BRACKETED = re.compile(r" \((?:the )?[\"“]?$")


def verdicts_on(tagger: Tagger, samples: Sequence[Sample]) -> Iterator[str | None]:
    """None for a name in no text that the model can read."""
    asked = [[] if "_" in each.spelling else each.snippets for each in samples]
    spans = list(dict.fromkeys(each for own in asked for whole in own for each in (whole, _at_head(whole))))
    judged = dict(zip(spans, tagger.judge(spans), strict=True))
    for sample, own in zip(samples, asked, strict=True):
        if own:
            whole, head = np.mean([(judged[each], judged[_at_head(each)]) for each in own], axis=0)
            # The main word tells most of the type: "U.S. Dollars" is no place.
            yield _verdict(sample, [whole[0], *(whole + head)[1:] / 2])
        else:
            yield "CONCEPT" if sample.snippets else None


def _head(name: str) -> tuple[int, int]:
    """The place of its main word, which is the last before any "of"."""
    before = name.partition(" of ")[0]
    return before.rfind(" ") + 1, len(before)


def _at_head(snippet: Snippet) -> Snippet:
    text, start, end = snippet
    left, right = _head(text[start:end])
    return Snippet(text, start + left, start + right)


def _verdict(sample: Sample, likelihoods: Sequence[float]) -> str:
    odds, name = dict(zip(KINDS, likelihoods, strict=True)), sample.spelling
    doubt = odds.pop(NOT_A_NAME)
    if (project := _PROJECT.fullmatch(name)) and (doubt < _MOST_DOUBT or not is_ordinary(project[1])):
        return "PROJECT"
    kind = max(odds, key=odds.__getitem__)
    if kind == "ORGANIZATION" and odds[kind] < _SURER * odds["CONCEPT"] and not name.isupper():
        odds["CONCEPT"], kind = odds["CONCEPT"] + odds[kind], "CONCEPT"
    is_lone = len(sample.snippets) == 1
    if is_lone and (doubt > _LONE_DOUBT or (kind == "CONCEPT" and odds[kind] < _LONE_LEAST)):
        return NOT_A_NAME
    if doubt > _SOME_DOUBT and _is_end_of_a_phrase(sample):
        return NOT_A_NAME
    if kind not in ("PERSON", "GEO") and _is_company(sample):
        return "ORGANIZATION"
    if doubt > _SOME_DOUBT and _is_defined(sample) and not _abbreviates_words(sample):
        return NOT_A_NAME
    if doubt > _MOST_DOUBT:
        if not _is_coined(sample):
            return NOT_A_NAME
        kind = "CONCEPT"
    if _is_label(sample, kind, doubt):
        return NOT_A_NAME
    if kind == "ORGANIZATION" and (_is_keyword(name) or _names_a_thing(name) or _abbreviates_words(sample)):
        kind = "CONCEPT"
    return kind if kind != "CONCEPT" else _thing(sample, doubt)


def _thing(sample: Sample, doubt: float) -> str:
    """The verdict on what is no person, place or organisation. The model is least reliable here."""
    name = sample.spelling
    if _ADJECTIVE.fullmatch(name) and 2 * sum(map(_is_noun, sample.snippets)) <= len(sample.snippets):
        return NOT_A_NAME
    if name.endswith("s") and is_ordinary(name.split()[-1]) and _is_defined(sample):
        return NOT_A_NAME  # A class of things, such as "Tarn Products".
    if doubt <= _SOME_DOUBT or name.isupper():
        return "CONCEPT"
    if " " not in name:
        return DOUBTED if _is_word(name) else "CONCEPT"
    return NOT_A_NAME if is_plain_english(name) and not _names_a_thing(name) else "CONCEPT"


def _is_word(name: str) -> bool:
    return name.isalpha() and name.istitle()


def _is_keyword(name: str) -> bool:
    """Such as ALTER TABLE."""
    return name.isupper() and len(name) > _LONGEST_ACRONYM and is_plain_english(name)


def _is_coined(sample: Sample) -> bool:
    """The model knows few products. A word that English lacks, with a capital in mid-sentence, is a name."""
    name, snippets = sample.spelling, sample.snippets
    is_inside = 3 * sum(bool(each.start) and not is_fragment(each) for each in snippets) > len(snippets)
    if not is_inside or len(name) <= 2:
        return False
    if name.isupper():
        return len(snippets) >= _SEVERAL
    if _is_word(name):  # Whether English lacks it is then asked of the collection.
        return True
    return not is_plain_english(name) and (not is_ordinary(name[slice(*_head(name))]) or _names_a_thing(name))


def _is_defined(sample: Sample) -> bool:
    return sample.spelling in defined_terms(sample.snippets[0].text)


def _is_company(sample: Sample) -> bool:
    """As in "Tarn, Inc."."""
    text, start, end = sample.snippets[0]
    return bool(LEGAL_FORM.match(text, end)) and not _IN_A_NAME.search(text, 0, start)


def _abbreviates_words(sample: Sample) -> bool:
    """As in "research and development (R&D)", where what it stands for has no capitals."""
    text, start, _ = sample.snippets[0]
    if not (sample.spelling.isupper() and (bracket := _BRACKETED.search(text, 0, start))):
        return False
    letters = [letter for letter in sample.spelling.lower() if letter.isalpha()]
    before = [word for word in re.findall(r"\w+", text[: bracket.start()]) if word not in STOP_WORDS]
    initials = "".join(word[0] for word in before[-len(letters) - 1 :])
    return "".join(letters) in initials.lower() and initials[1:].islower()


def _is_end_of_a_phrase(sample: Sample) -> bool:
    """It always follows the same capitalised word, as in "NOW, THEREFORE" and "Terms and Conditions"."""
    before = [_CAPITALISED_BEFORE.search(text, 0, start) for text, start, _ in sample.snippets]
    said = [each and tuple(words(each[0])[:1]) for each in before]
    return len(said) >= _SEVERAL and all(said) and len(set(said)) == 1


def _is_label(sample: Sample, kind: str, doubt: float) -> bool:
    """As in "Exhibit 10.1", the heading "8.3 No Waiver" and the citation "Baron & Beresford (2014)"."""
    name, snippets = sample.spelling, sample.snippets
    if _LETTERED.match(name) and (kind != "PERSON" or all(each.text == name for each in snippets)):
        return True  # "B. Account Terms"
    if kind == "PERSON":
        return " & " in name
    is_numbered = all(_NUMBER.match(text, end) for text, _, end in snippets)
    if kind == "GEO":  # "Suite 400"
        return is_numbered and len(snippets) >= _SEVERAL and " " not in name and is_ordinary(name)
    if doubt > _SOME_DOUBT and 2 * sum(map(is_fragment, snippets)) > len(snippets):
        return True
    if is_numbered:
        return (doubt > _LONE_DOUBT and not name.isupper()) or doubt > _SOME_DOUBT or " & " in name
    return 3 * sum(is_fragment(each) and bool(_CLAUSE.match(each.text)) for each in snippets) >= len(snippets)


def _names_a_thing(name: str) -> bool:
    """Such models take any title for an organisation, even one whose main word is "Policy" or "Products"."""
    head = name[slice(*_head(name))].lower()
    return " " in name and float((_things() @ embed([head])[0]).max()) > _ALIKE


@cache
def _things() -> Floats:
    return embed(_THINGS)


def _is_noun(snippet: Snippet) -> bool:
    """As in "She teaches Danish to us", where no word follows that an adjective could describe."""
    after = _NEXT_WORD.match(snippet.text, snippet.end)
    return not after or after[1] in STOP_WORDS
