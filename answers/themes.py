"""The names that a writer gives to the themes of a global search, in the answer that it writes anyway."""

import re
from collections.abc import Collection, Mapping

from ..evidence import Cited
from .markers import MARKER, blank_code

NAMING_THEMES = (
    "Groups of similar passages follow. Their labels are only frequent words, so do not repeat them. Find "
    "the themes that answer the question, within or across the groups, and name each in your own words, in "
    "bold at its start, like **Name:**. Leave out what does not bear on the question."
)

_NAME = re.compile(
    r"^[ \t]*(?:#{1,6} +(.{1,80})$|(?:[-*+] |\d{1,2}[.)] )?\*\*([^*\n]{1,80})\*\*)", re.MULTILINE
)
_NUMBERING = re.compile(r"^\d{1,2}[.)] ")


def written_names(answer: Cited, themes: Mapping[str, Collection[str]]) -> dict[str, str]:
    """Each theme, given with its passages' ids, takes the name of the section that cites most of them.

    A section names one theme at most, and only one that has half of the section's citations.
    """
    text, cited = blank_code(answer.text), {each.number: each.passage_id for each in answer.citations}
    starts = list(_NAME.finditer(text))
    ends = [*(start.start() for start in starts[1:]), len(text)]
    matches = []
    for start, end in zip(starts, ends, strict=False):
        name = _NUMBERING.sub("", (start[1] or start[2]).strip("*:. "))
        ids = {cited.get(int(number)) for number in MARKER.findall(text, start.end(), end)}
        for theme, own in themes.items():
            if (shared := len(ids.intersection(own))) and 2 * shared >= len(ids):
                matches.append((shared, theme, name))
    names: dict[str, str] = {}
    for _, theme, name in sorted(matches, key=lambda match: -match[0]):
        if name and theme not in names and name not in names.values():
            names[theme] = name
    return names
