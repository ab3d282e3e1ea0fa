"""A PDF's title, date and fields. Much of a file's metadata describes only the program that made it."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import takewhile
from statistics import median

from ....language.dates import dates_in
from ....language.sections import is_bibliography, opens_abstract
from ..contents import Body, Excerpt, Fields
from ..decoding import label, normalize
from ..metadata import dateline
from .blocks import HEADING_SIZE
from .cells import LINE_END_HYPHEN, Page, join_wrapped, text_of
from .pages import outline_key

_PLACEHOLDER = re.compile(
    r"\W*(untitled|anonymous|unspecified|unknown|none|user|admin|administrator|title|document|slide"
    r"|(powerpoint )?presentation)[\W\d]*|[\W\d]*|microsoft \w+ - .*|.*\.[a-z]{3,4}",
    re.IGNORECASE,
)
_NOTE_MARK = re.compile(r" ?\^\W*\w?$|[ *∗†‡⋆]+$")
_LONGEST_TITLE = 300
_STAMP = re.compile(r"(?:D:)?([0-9]{4})([0-9]{2})([0-9]{2})")


def describe(excerpts: list[Excerpt], metadata: Mapping[str, str], first: Page) -> Body:
    given = {name: label(normalize(text)) for name, text in metadata.items()}
    given = {name: text for name, text in given.items() if not _PLACEHOLDER.fullmatch(text)}
    fields: Fields = {
        name.lower(): given[name] for name in ("Author", "Subject", "Keywords") if name in given
    }
    date = dateline(excerpts)
    if stamp := _STAMP.match(metadata.get("CreationDate", "")):
        # A file is stamped when it is exported or scanned, so the stamp counts only if the text agrees.
        fields["created"] = created = "-".join(stamp.groups())
        texts = [given.get("Subject", ""), *(excerpt.text for excerpt in excerpts[:5] + excerpts[-5:])]
        if not date and any(found.period == created for text in texts for found in dates_in(text)):
            date = created
    title = given.get("Title", "")
    if printed := _title_of_paper(first, excerpts):
        # A publisher's program may have put a DOI or the journal's name there.
        is_shown = outline_key(title) in outline_key("".join(map(text_of, first.lines)))
        title = title if is_shown and 2 * len(title) > len(printed) else printed
        excerpts = _without_heading(excerpts, printed)
    return Body(excerpts, title, date=date, fields=fields)


def _title_of_paper(page: Page, excerpts: list[Excerpt]) -> str:
    """The largest type above the abstract. On a form or a report, it may say less than the file's name."""
    above = list(takewhile(lambda line: not opens_abstract(line[0].text), page.lines))
    has_bibliography = any(is_bibliography(heading) for each in excerpts for heading in each.headings[-1:])
    if not page.lines or (len(above) == len(page.lines) and not has_bibliography):
        return ""
    body = median(line[0].size for line in page.lines)
    runs: list[tuple[float, list[str]]] = []
    last_y = 0.0
    for line in above:
        size, y = max(cell.size for cell in line), line[0].y
        if size > HEADING_SIZE * body and y < 0.6 * page.height:
            if not (runs and abs(runs[-1][0] - size) < 0.3 and 0 < y - last_y < 2.2 * size):
                runs.append((size, []))
            runs[-1][1].append(text_of(line))
            last_y = y
    # An initial or a logo may be larger still, and the journal's name about as large.
    titles = [(size, text) for size, lines in runs if len(text := join_wrapped(lines)) < _LONGEST_TITLE]
    titles = [(size, text) for size, text in titles if " " in text or len(text) > 10]
    largest = max((size for size, _ in titles), default=0)
    title = max((text for size, text in titles if size > 0.9 * largest), key=len, default="")
    return label(
        normalize(unicodedata.normalize("NFKC", _NOTE_MARK.sub("", title).replace(LINE_END_HYPHEN, "-")))
    )


def _without_heading(excerpts: list[Excerpt], title: str) -> list[Excerpt]:
    """The title's lines, which look like headings, would stand twice above each passage."""
    opening = {
        heading for each in excerpts if each.location == excerpts[0].location for heading in each.headings
    }
    lines = {heading for heading in opening if outline_key(heading) in outline_key(title)}
    return [each._replace(headings=tuple(h for h in each.headings if h not in lines)) for each in excerpts]
