"""What a document says of itself: its title, its date and its own fields."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice, pairwise
from pathlib import PurePosixPath
from typing import Any, Literal

from ...language.dates import date_in_name, dates_in
from .contents import Body, Excerpt, Fields
from .decoding import label, normalize, one_line
from .numbering import is_title

LONGEST_FIELD = 2000
_MOST_FIELDS = 1000
_MOST_ALIASES = 20
_LINES_SEARCHED = 15
_PASSAGES_SEARCHED = 12
_PREAMBLE_CHARS = 2500

# In order of trust. A due date or a date of birth is not the document's.
_DATE_NAMES = (
    *("date", "dated", "datum", "fecha", "published", "date published", "publish date", "publication date"),
    *("published at", "published date", "pubdate", "pub date", "publishdate", "release date", "released"),
    *("issued", "issue date", "date issued", "meeting date", "effective date", "sent", "timestamp"),
    *("created at", "createdat", "created date", "date created", "last updated", "updated", "updated at"),
    *("lastmod", "report date", "invoice date", "date of issue", "revised", "last revised", "posted"),
    *("日期", "日付", "дата", "effective", "last modified", "modified", "stand", "year"),
)
# What may stand before a document's own date: a word for it, and a weekday or the place of writing.
_BEFORE_DATE = re.compile(
    rf"[\W_]*(?:(?P<label>{'|'.join(_DATE_NAMES[:-1])})(?: on| from| as of)?[\W_]+)?"
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? "
    r"|(?:fait [àa] )?[^\W\d]+(?: [^\W\d]+)?,(?: den| le| a| el| il)? )?",
    re.IGNORECASE,
)
# These date the document wherever they stand, as below its summary or at its foot.
_IN_FORCE = re.compile(
    r"^[\W_]*(?:(?:version |policy )?effective(?: date| as of| from| on)?|date of last revision"
    r"|(?:this \w+ was )?last (?:updated|revised|modified|amended)|dated(?: as of)?|in force (?:from|since)"
    r"|commencement date|valid from|gültig (?:ab|seit)|in kraft (?:ab|seit)"
    r"|zuletzt (?:aktualisiert|geändert)(?: am)?"
    r"|(?:date d.entrée )?en vigueur(?: depuis| à compter du)?|dernière mise à jour"
    r"|última (?:actualización|atualização)|fecha de entrada en vigor|vigente desde"
    r"|ultimo aggiornamento|in vigore dal|laatst bijgewerkt|geldig vanaf"
    r"|дата вступления в силу|(?:生效|施行|发布|發布|更新|最后更新|最終更新|改定|制定)日期?|시행일자?)"
    r"(?: on| le| el| op)?(?P<rest>[\W_]{0,8}\d.{0,60}|[\W_]{1,8}\w.{0,60})$",
    re.IGNORECASE | re.MULTILINE,
)
# A contract's opening sentence, up to where it turns to another agreement or to the past.
_PREAMBLE = re.compile(
    r"\bthis\b(?:(?!\b(?:that|which|was|were|whereas|certain)\b)(?:[^.]|\.(?! (?-i:[A-Z])))){0,320}",
    re.IGNORECASE,
)
_MADE_ON = re.compile(
    r"\b(?P<is>is )?(?:made|entered into|dated|executed|effective|takes effect)\b"
    r"(?>(?:,? (?:and|entered|into|effective|as|of|on|from|this|the)\b)*)[ :,]+",
    re.IGNORECASE,
)
_TITLE_LINE = re.compile(r"\s*(?P<words>[^\W_][^\n]{1,78}[\w)?])[^\S\n]*\n\s*\n\s*\S")
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_NESTED = re.compile("^meta(?:data)? ")
# Seconds or milliseconds, from 2001 to 2033. From 2000000000 on, it may be a date with its hour.
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}|\.\d+)?")
_FENCED = re.compile(r"^```.*?(?:^```|\Z)", re.MULTILINE | re.DOTALL)
_SIMPLE_FIELD = re.compile(r"^(\w[\w -]*):[ \t]+(.+)", re.MULTILINE)


def sole_top_heading(headings: Sequence[tuple[int, str]]) -> str:
    """The opening heading, if all others are below it. Each comes after its level."""
    return headings[0][1] if headings and all(level > headings[0][0] for level, _ in headings[1:]) else ""


def opening_title(text: str) -> str:
    """A plain text's first line, if it stands alone and is written as a title. "Exhibit 10.3" is none."""
    if (line := _TITLE_LINE.match(text)) and is_title(words := one_line(line["words"])):
        names = words.split()
        if len(names) > 1 and not any(map(str.isdigit, words)) and len(names[-1]) > 1 and ":" not in words:
            return words
    return ""


def titled(file_name: str, stem: str, body: Body) -> str:
    """A whole file's title. `stem` is its name as words."""
    if not any(map(str.isalpha, stem)):
        stem = f"{PurePosixPath(file_name).parent.name} {stem}".strip()
    # "Acme supply agreement.txt" says more than its first line, "SUPPLY AGREEMENT".
    is_in_name = file_name.lower().endswith(".txt") and body.title.lower() in stem.lower()
    return body.title if body.title and not (is_in_name and len(stem) > len(body.title)) else stem


def front_matter_fields(source: str, is_toml: bool) -> Fields:
    """Values stay as typed: `no` is not false, nor 1.10 a number. Nested keys are joined with dots."""
    import yaml

    try:
        if (
            not is_toml
            and sum(isinstance(event, yaml.AliasEvent) for event in yaml.parse(source)) > _MOST_ALIASES
        ):
            raise ValueError("Aliases of aliases multiply a file's size.")
        found = tomllib.loads(source) if is_toml else yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        # People type `title: Tides: a guide`, which is no YAML.
        found = {name: value.strip().strip("\"'") for name, value in _SIMPLE_FIELD.findall(source)}
    return dict(islice(_flat(found, ""), _MOST_FIELDS)) if isinstance(found, dict) else {}


def _flat(found: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | list[str]]]:
    for key, value in found.items():
        name = label(normalize(prefix + key))
        if isinstance(value, list):
            yield name, [label(_typed(item)) for item in value if not isinstance(item, dict | list)]
        elif not isinstance(value, dict):
            yield name, _typed(value)[:LONGEST_FIELD]
        elif not prefix:
            yield from _flat(value, f"{key}.")


def _typed(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else normalize(str(value)).strip()


def title_of(fields: Fields) -> str:
    return next((label(v) for key, v in fields.items() if key.lower() == "title" and isinstance(v, str)), "")


def date_of(fields: Fields, names: Sequence[str] = _DATE_NAMES) -> str | None:
    values = {_NESTED.sub("", _BETWEEN_WORDS.sub(" ", key).lower()): value for key, value in fields.items()}
    for name in names:
        if isinstance(value := values.get(name), str):
            if stamp := _UNIX_TIME.fullmatch(value):
                return datetime.fromtimestamp(int(stamp[1]), UTC).date().isoformat()
            found = [mention.period for mention in dates_in(value)]
            if period := found[0] if found else date_in_name(value) if len(value) == 8 else None:
                return period
    return None


def dated(file_name: str, body: Body) -> tuple[str | None, Literal["document", "name"] | None]:
    """A document's date, and where it comes from."""
    own = body.date or (_in_opening_lines(body) if body.row is None else None)
    named = date_in_name(file_name)
    # "2031" on a title page says less than the 2031-04-09 of the file's name.
    if own and not (named and named != own and named.startswith(own)):
        return own, "document"
    # A file is often made from an older one, so its creation counts last. A PDF's is only that of an export.
    created = None if file_name.lower().endswith(".pdf") else date_of(body.fields or {}, ["created"])
    if named:
        return named, "name"
    return (created, "document") if created else (None, None)


def _in_opening_lines(body: Body) -> str | None:
    in_title = dates_in(body.title)
    is_dated = len(in_title) == 1 and len(in_title[0].period) > 4
    return dateline(body.excerpts) or (in_title[0].period if is_dated else None)


def dateline(excerpts: Sequence[Excerpt]) -> str | None:
    """The date that a text gives itself: at its head, where it says since when it holds, or as a contract."""
    return _at_head(excerpts) or _in_force(excerpts) or _made_on(excerpts)


def _in_force(excerpts: Sequence[Excerpt]) -> str | None:
    """If there are several, they are those of its parts."""
    text = "\n".join(excerpt.text for excerpt in [*excerpts[:_PASSAGES_SEARCHED], *excerpts[-1:]])
    periods = {
        _leading_date(line["rest"], is_alone=True) for line in _IN_FORCE.finditer(_FENCED.sub("", text))
    }
    return periods.pop() if len(periods := periods - {None}) == 1 else None


def _made_on(excerpts: Sequence[Excerpt]) -> str | None:
    opening = one_line(" ".join(excerpt.text for excerpt in excerpts[:3])[:_PREAMBLE_CHARS])
    for sentence in _PREAMBLE.finditer(opening):
        for made in _MADE_ON.finditer(opening, *sentence.span()):
            # "This amendment to the lease dated ..." gives the lease's date.
            is_amended = "amendment" in opening[sentence.start() : made.start()].lower() and not made["is"]
            if not is_amended and (period := _leading_date(opening[made.end() :][:45])):
                return period
    return None


def _leading_date(text: str, is_alone: bool = False) -> str | None:
    for period, start, end in dates_in(text)[:1]:
        around = text[:start] + text[end:] * is_alone
        if len(period) > 4 and not any(map(str.isalnum, around)):
            return period
    return None


def _at_head(excerpts: Sequence[Excerpt]) -> str | None:
    """An opening line such as "Date: 9 April 2031", or a date alone unless it is one of a series."""
    opening = _FENCED.sub("", "\n".join(excerpt.text for excerpt in excerpts[:3]))
    alone: dict[str, int] = {}
    for at, (above, line) in enumerate(pairwise(["", *filter(str.strip, opening.split("\n"))])):
        mentions = dates_in(line[:80])
        before = _BEFORE_DATE.fullmatch(line, 0, mentions[0].start) if len(mentions) == 1 else None
        if not before:
            continue
        period, _, end = mentions[0]
        # A row of a table goes on with its other cells.
        if before["label"] and at < _LINES_SEARCHED and not line[end:].partition("; ")[2]:
            return period
        is_entry = line.lstrip().startswith(("- ", "* ", "|")) or above.rstrip("* ").endswith(":")
        if len(period) > 4 and not is_entry and not any(map(str.isalnum, line[end:])):
            alone.setdefault(period, at)
    return next(iter(alone)) if len(alone) == 1 and min(alone.values()) < _LINES_SEARCHED else None
