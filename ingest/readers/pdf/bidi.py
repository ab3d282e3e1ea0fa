"""From the glyphs of a right-to-left line, as they stand on the page, to the order in which they are read."""

import re
import unicodedata
from typing import NamedTuple

from .cells import RIGHT_TO_LEFT, reads_leftward

_ALEFS = "اأإآ"
# Of the bidirectional classes below: Latin words with what lies between them, or one number.
_RIGHTWARD = re.compile(r"[dt]*L(?:[^R]*[Ld])?|t*d+(?:[.,]d+)*t*")
# Among Arabic letters, a hyphen or a sign to its left is not part of a number: 2030-2031 shows as 2031-2030.
_RIGHTWARD_IN_ARABIC = re.compile(r"[dt]*L(?:[^R]*[Ld])?|d+(?:,d+)*t*")
# A mirrored bracket may be stored as what it shows or as what it means, so its neighbours decide.
_BACKWARD_BRACKET = re.compile(r"(?<!\S)[)\]»](?=\w)|(?<=[^\s(\[])[(\[«](?![\w(\[])")
_MIRRORS = str.maketrans("()[]«»", ")(][»«")
_LEFTWARD = re.compile(r"R(?:[^L]*R)?")
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "d", "AN": "d", "ET": "t", "CS": ",", "ES": "."}


class Glyph(NamedTuple):
    text: str
    left: float
    y: float
    right: float
    at: int = 0


def logical_text(glyphs: list[Glyph], size: float) -> str:
    """`glyphs` run from right to left, and the letters of a ligature share a place."""
    letters = _letters(glyphs, size)
    if not reads_leftward("".join(letters)):
        letters.reverse()
        for run in _LEFTWARD.finditer(_classes(letters)):
            letters[run.start() : run.end()] = _rightward_restored(letters[run.start() : run.end()][::-1])
    else:
        letters = _rightward_restored(letters)
    text = " ".join("".join(letters).split())
    return _BACKWARD_BRACKET.sub(lambda bracket: bracket[0].translate(_MIRRORS), text)


def _rightward_restored(letters: list[str]) -> list[str]:
    shown = letters[::-1]
    is_arabic = any(unicodedata.bidirectional(letter[0]) == "AL" for letter in letters)
    for run in (_RIGHTWARD_IN_ARABIC if is_arabic else _RIGHTWARD).finditer(_classes(shown)):
        shown[run.start() : run.end()] = shown[run.start() : run.end()][::-1]
    return shown[::-1]


def _classes(letters: list[str]) -> str:
    return "".join(
        " " if letter[0] == "\xa0" else _CLASSES.get(unicodedata.bidirectional(letter[0]), " ")
        for letter in letters
    )


def _letters(glyphs: list[Glyph], size: float) -> list[str]:
    """Each ligature as one, each letter with its vowel marks, and a space for each gap."""
    bases: list[Glyph] = []
    marks = []
    for glyph in glyphs:
        last = bases[-1] if bases else None
        if unicodedata.combining(glyph.text):
            marks.append(glyph)
        elif glyph.text == " " and glyph.right <= glyph.left:
            continue
        elif last and last.left == glyph.left and " " not in (last.text, glyph.text):
            # PDFium turns a ligature's letters round with the line's, unless it spelled them out itself.
            in_order = (last.text == "ل" and glyph.text in _ALEFS) or not RIGHT_TO_LEFT.match(glyph.text)
            bases[-1] = last._replace(text=last.text + glyph.text if in_order else glyph.text + last.text)
        else:
            if last and last.left - glyph.right > 0.15 * size:
                bases.append(Glyph(" ", glyph.right, glyph.y, last.left))
            bases.append(glyph)
    letters = [base.text for base in bases]
    inked = [at for at, base in enumerate(bases) if base.text != " "]
    for mark in marks if inked else ():
        middle = (mark.left + mark.right) / 2
        letters[min(inked, key=lambda at: max(bases[at].left - middle, middle - bases[at].right))] += (
            mark.text
        )
    return letters
