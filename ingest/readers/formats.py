"""Which reader takes which file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import PurePosixPath
from typing import TypeVar

from .contents import Contents, UnreadableError
from .credentials import LEFT_OUT, is_credential, masked, names_a_credential
from .decoding import decode, stray_bytes
from .exclusions import excluded_by_content, excluded_by_name

_T = TypeVar("_T")

# Raise it when any reader's output changes: the next `index` then reads every file again.
READER_VERSION = 12
MAX_FILE_BYTES = 200 * 2**20

# Readers are named, not imported: most runs read nothing.
_DOCUMENTS = {
    ("text.markdown", "read_markdown"): ".md .markdown .mdx",
    ("text.markdown", "read_text"): ".txt .text",
    ("text.transcripts", "read_subtitles"): ".vtt .srt .sbv",
    ("text.markdown", "read_restructured"): ".rst",
    ("text.markdown", "read_plain"): ".adoc .org",
    ("text.logs", "read_log"): ".log",
    ("text.json_files", "read_json"): ".json",
    ("text.json_files", "read_json_lines"): ".jsonl .ndjson",
    ("tables.delimited", "read_delimited"): ".csv .tsv",
    ("web.html", "read_html"): ".html .htm .xhtml",
    ("office.reader", "read_office"): ".docx .docm .odt .rtf .pptx .pptm .ppt .odp",
    ("tables.workbook", "read_workbook"): ".xlsx .xlsm .ods",
    ("pdf.reader", "read_pdf"): ".pdf",
    ("office.reader", "read_old_word"): ".doc",
    ("web.mhtml", "read_mhtml"): ".mhtml .mht",
    ("tables.workbook", "read_old_workbook"): ".xls",
    ("web.epub", "read_epub"): ".epub",
    ("mail.messages", "read_mail"): ".eml",
    ("mail.outlook", "read_outlook"): ".msg",
    ("mail.messages", "read_mailbox"): ".mbox",
    ("text.notebook", "read_notebook"): ".ipynb",
    ("pdf.ocr", "read_image"): ".png .jpg .jpeg .tif .tiff .bmp .webp",
}
_SETTINGS = {
    ("text.code", "read_settings"): ".yaml .yml .toml .ini .cfg",
    ("text.xml_files", "read_xml"): ".xml",
}
_CODE = {
    ("text.code", "read_python"): ".py .pyi",
    ("text.code", "read_code"): (
        ".js .mjs .cjs .jsx .ts .tsx .vue .svelte .css .scss .go .rs .c .h .cc .cpp .cxx .hpp .cs .java .kt "
        ".kts .scala .groovy .gradle .swift .m .mm .dart .rb .php .pl .pm .lua .r .jl .ex .exs .erl .hs .ml "
        ".clj .zig .sh .bash .zsh .ps1 .bat .sql .proto .graphql .tf .cmake"
    ),
}


def _by_suffix(groups: Mapping[_T, str]) -> dict[str, _T]:
    return {suffix: value for value, suffixes in groups.items() for suffix in suffixes.split()}


_SETTINGS_READERS = _by_suffix(_SETTINGS)
_CODE_READERS = _by_suffix(_CODE)
_TEXT_READERS = _SETTINGS_READERS | _CODE_READERS | {"": ("text.markdown", "read_plain")}
_READERS = _by_suffix(_DOCUMENTS) | _TEXT_READERS
_ADVICE = _by_suffix(
    {
        "Save it as .docx.": ".pages",
        "Save it as .xlsx.": ".xlsb .numbers",
        "Save it as .png.": ".gif .heic .svg",
        "Export it as .mbox.": ".pst .ost",
        "Only text is.": ".mp3 .wav .m4a .mp4 .mov",
        "Unpack the archive first.": ".zip .tar .gz .tgz .bz2 .xz .7z .rar",
    }
)
_BYTES_SAMPLED = 2**16
_NO_SUFFIX = "It holds binary data, not text. If it is a document, give it its suffix, such as .pdf."
_MAILBOX = re.compile(rb"From \S+ .*\d\d:\d\d.*\n[\w-]+:|From \r?\n[\w-]+:")
_SLACK_DAY = re.compile(r"((?:.*/)?)[^/]+/\d{4}-\d\d-\d\d\.json")
_NOT_TEXT = re.compile(r"[\ufffd\x01-\x08\x0e-\x1a]")


def suffix_of(name: str) -> str:
    """What follows the dot in "LICENSE-2.0" or "Dr. Lee's letter" is none."""
    suffix = PurePosixPath(name).suffix.lower()
    return "" if " " in suffix or suffix[1:].isdecimal() else suffix


def kind_of(name: str) -> str:
    """What a user would call the file: its suffix, such as "pdf", or "text" if it has none."""
    return suffix_of(name).removeprefix(".") or "text"


def refusal(name: str, size: int) -> str | None:
    """Why a file won't be read, as far as its name and size tell."""
    if names_a_credential(PurePosixPath(name).name):
        return LEFT_OUT
    suffix = suffix_of(name)
    is_document = suffix in _READERS and suffix not in _TEXT_READERS
    if not is_document and (reason := excluded_by_name(PurePosixPath(name).name, suffix in _CODE_READERS)):
        return reason
    if suffix not in _READERS:
        advice = _ADVICE.get(suffix, "If it is text, add .txt to its name.")
        return f"This kind of file is not read. {advice}"
    if size > MAX_FILE_BYTES:
        return f"It is larger than the limit of {MAX_FILE_BYTES // 2**20} MB. Split it."
    return None


def companion_of(name: str) -> str | None:
    """The name of a file that is needed to read this one well: a day of Slack has its names in users.json."""
    day = _SLACK_DAY.fullmatch(name)
    return f"{day[1]}users.json" if day else None


def read_contents(name: str, data: bytes, companion: bytes = b"") -> Contents:
    """The documents in a file. One that can't be read has none, and the cause among its problems.

    `companion` holds the bytes of the file that `companion_of` names, if there is such a file.
    """
    suffix = suffix_of(name)
    if not data:
        return Contents([], ("It is empty.",))
    if suffix in _TEXT_READERS and (reason := excluded_by_content(data, is_code=suffix in _CODE_READERS)):
        return Contents([], (reason,))
    is_settings = suffix == ".json" or suffix in _SETTINGS_READERS
    if is_credential(data, is_settings):
        return Contents([], (LEFT_OUT,))
    # A program is often large and has no suffix, and finding the encoding of all of it would take long.
    if not suffix and _is_binary([decode(data[:_BYTES_SAMPLED])]):
        return Contents([], (_NO_SUFFIX,))
    # Thunderbird's folders have no suffix.
    module, function = _READERS[".mbox" if not suffix and _MAILBOX.match(data) else suffix]
    reader = getattr(import_module(f".{module}", __package__), function)
    try:
        with naming_damage(name):
            found = finish(reader(data, companion) if companion else reader(data), is_settings)
    except UnreadableError as error:
        return Contents([], (str(error),))
    return found._replace(problems=found.problems + _stray_bytes(found, data))


def _stray_bytes(found: Contents, data: bytes) -> tuple[str, ...]:
    places = (
        excerpt.location for body in found.bodies for excerpt in body.excerpts if "\ufffd" in excerpt.text
    )
    if (place := next(places, None)) is None or not stray_bytes(data):
        return ()
    return (f"It has bytes that are not UTF-8, first at or after {place}. Retype what reads as \ufffd.",)


@contextmanager
def naming_damage(name: str) -> Iterator[None]:
    """Parsers fail on damaged files in more ways than they list, and one file must not stop the rest."""
    try:
        yield
    except (UnreadableError, ImportError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:120]
        fault = f"It is damaged, or is not a .{kind_of(name)} file. Save it again. ({cause})"
        raise UnreadableError(fault) from error


def _is_binary(texts: list[str]) -> bool:
    return sum(_NOT_TEXT.subn("", text)[1] for text in texts) > sum(map(len, texts)) / 5


def finish(found: Contents, is_settings: bool = False) -> Contents:
    """What a reader found, without its secrets and the passages that hold no word."""
    texts = [excerpt.text for body in found.bodies for excerpt in body.excerpts]
    if _is_binary(texts):
        return Contents([], ("It holds binary data, not text. Save it as UTF-8 text.",))
    bodies = [
        body._replace(excerpts=excerpts)
        for body in found.bodies
        if (excerpts := [excerpt for excerpt in body.excerpts if any(map(str.isalnum, excerpt.text))])
    ]
    return masked(Contents(bodies, found.problems or (() if bodies else ("It holds no text.",))), is_settings)
