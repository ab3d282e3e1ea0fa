"""A PDF's title, date and fields. Much of a file's metadata describes only the program that made it."""

import re
from collections.abc import Mapping

from ....language.dates import dates_in
from ..contents import Body, Excerpt, Fields
from ..decoding import label, normalize
from ..metadata import dateline

_PLACEHOLDER = re.compile(
    r"\W*(untitled|anonymous|unspecified|unknown|none|user|admin|administrator|title|document|slide"
    r"|(powerpoint )?presentation)[\W\d]*|[\W\d]*|microsoft \w+ - .*|.*\.[a-z]{3,4}",
    re.IGNORECASE,
)
_STAMP = re.compile(r"(?:D:)?([0-9]{4})([0-9]{2})([0-9]{2})")


def describe(excerpts: list[Excerpt], metadata: Mapping[str, str]) -> Body:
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
    return Body(excerpts, given.get("Title", ""), date=date, fields=fields)
