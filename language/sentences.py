"""Sentences of prose and Markdown, as places in the text, so that they can be quoted verbatim."""

import re
from collections.abc import Iterator

# fmt: off
ABBREVIATIONS = frozenset({
    "approx", "apr", "aug", "bros", "ca", "capt", "cf", "co", "col", "corp", "dec", "dept", "dr", "eg", "est",
    "feb", "fig", "ft", "gen", "gov", "hon", "ie", "inc", "jan", "jr", "lt", "ltd", "mr", "mrs", "ms", "mt",
    "nov", "oct", "pp", "prof", "rep", "rev", "sen", "sep", "sept", "sgt", "sr", "st", "vol", "vs",
})
# Of German, French, Spanish, Portuguese, Italian, Dutch, Polish, Czech and Russian.
# None is an English word, so a text's language need not be known.
_OTHER_ABBREVIATIONS = frozenset({
    "abs", "buchst", "bzw", "evtl", "ggf", "inkl", "mio", "mrd", "nr", "sog", "str", "tel", "vgl", "ziff",
    "zzgl", "mme", "mlle", "éd", "sra", "srta", "dra", "uds", "núm", "pág", "avda",
    "dott", "avv", "dhr", "mevr", "blz", "bijv", "tzw", "inż", "např", "tzv",
    "ул", "стр", "см", "тыс",
})
_GERMAN_MONTHS = frozenset({
    "januar", "jänner", "februar", "märz", "april", "mai", "juni", "juli", "august", "september", "oktober",
    "november", "dezember", "okt", "dez",
})
# fmt: on

_LINE = re.compile(r"[^\r\n]+")
_MARKER = re.compile(r"[ \t]*(?:(?:[-*+•>]|#{1,6}|\d{1,3}[.)])[ \t]+)*")
_LABEL = re.compile(r"\*\*|[A-Z][\w .'’-]{0,40}:\s")
_HAS_WORD = re.compile(r"[^\W_]")
_STOP = re.compile(
    r"""[.!?।؟۔։።\u037e](?:[ \u00a0\u202f]»|["'”“’»«)\]*_]{0,4})(?=\s)|[。！？][」』”）]{0,2}"""
)
_NEXT = re.compile(r"""\s+["'“‘„«»¿¡(\[*_]{0,3}(\S)(\w*)""")
_WORD = re.compile(r"\w+")
_DAY = re.compile(r"(?<![\w.,])[0-3]?\d\.\s+\Z")
_LAST_WORD = re.compile(r"\w*\Z")
# German writes "third" as "3.", mostly after an article or a preposition that holds one.
_ORDINAL = re.compile(
    r"\b(?:am|im|vom|zum|zur|beim|ins|ab|d(?:er|ie|as|en|em|es)|(?:[sm]?ein|ihr|unser|jed)e[mnrs]?)\s\d{1,3}\Z",
    re.IGNORECASE,
)
_ENDS_LIKE_A_ROW = re.compile(r"[\d)%]\s*\Z")
_UNFINISHED = re.compile(r" (?:an?|and|are|as|at|by|for|from|in|is|of|or|that|the|to|with) ?\Z")
_LOG_RECORD = re.compile(r"(?![a-z]+ ).{0,48}\d\d:\d\d:\d\d")
_OPENERS = frozenset({"The", "It", "He", "She", "They", "We", "This", "In", "Its", "His", "Her"})
# A line this long that stops in mid-sentence was wrapped by an editor or a PDF.
_WRAPPED_CHARS = 45


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, heading, list item and table row, without its bullet or `#`."""
    spans = []
    for start, end in _blocks(text):
        if text[start] != "|":
            for stop in _STOP.finditer(text, start, end):
                if _ends_sentence(text, stop, end):
                    spans.append(_trimmed(text, start, stop.end()))
                    start = stop.end()
        spans.append(_trimmed(text, start, end))
    return [span for span in spans if _HAS_WORD.search(text, *span)]


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """Lines, with the lines of a wrapped paragraph joined."""
    start = end = 0
    previous = ""
    for line in _LINE.finditer(text):
        marker = _MARKER.match(line[0])
        assert marker is not None
        if _is_day(line[0], marker.end()):
            marker = _MARKER.match(line[0], 0, marker[0].rindex("."))
            assert marker is not None
        body = line[0][marker.end() :]
        if not body.strip():
            continue
        follows = text[end : line.start()] in ("\n", "\r\n") and not marker[0].strip()
        if not (follows and _goes_on(previous, body)):
            if end:
                yield start, end
            start = line.start() + marker.end()
        end, previous = line.end(), "" if "#" in marker[0] else body
    if end:
        yield start, end


def _goes_on(line: str, following: str) -> bool:
    """Whether an editor or a PDF wrapped one line of prose into these two."""
    if following[0] == "|" or line.endswith(("  ", "|", ":")) or _LOG_RECORD.match(following):
        return False
    if _UNFINISHED.search(line[-8:]):
        return True
    # Rows of a table may have no bars, but a sentence goes on in lower case.
    stands_alone = line.endswith("**") or _ENDS_LIKE_A_ROW.search(line[-4:]) or _LABEL.match(following)
    return len(line) >= _WRAPPED_CHARS and (following[0].islower() or not stands_alone)


def _is_day(text: str, word_start: int) -> bool:
    """Whether the number and stop before this word are the day of a date, as in "3. Oktober"."""
    word = _WORD.match(text, word_start)
    if word is None or word[0].lower() not in _GERMAN_MONTHS:
        return False
    return _DAY.search(text, max(0, word_start - 6), word_start) is not None


def _ends_sentence(text: str, stop: re.Match[str], end: int) -> bool:
    if stop[0][0] in "。！？":
        return True
    following = _NEXT.match(text, stop.end(), end)
    if following is None or following[1].islower():
        return False
    if stop[0] != ".":
        return True
    last = _LAST_WORD.search(text, max(0, stop.start() - 8), stop.start())
    assert last is not None
    word = last[0].lower()
    if word.isdecimal():
        is_ordinal = _ORDINAL.search(text, max(0, stop.start() - 14), stop.start())
        return not (is_ordinal or _is_day(text, following.start(1)))
    if word in ABBREVIATIONS or word in _OTHER_ABBREVIATIONS or (len(word) == 1 and word.isalpha()):
        return following[1] + following[2] in _OPENERS
    return not ((word == "no" or last[0] == "Art") and following[1].isdigit())


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end]
    return start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
