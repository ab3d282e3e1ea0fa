"""Which reader takes which file."""

from importlib import import_module
from pathlib import PurePosixPath

from .contents import Contents, UnreadableError

# Raise it when any reader's output changes: the next `index` then reads every file again.
READER_VERSION = 2
MAX_FILE_BYTES = 200 * 2**20

# Readers are named, not imported: some take seconds to load, and most runs read nothing.
_READERS = {
    suffix: reader
    for reader, suffixes in {
        ("markdown", "read_markdown"): ".md .markdown .mdx .txt .text",
        ("markdown", "read_restructured"): ".rst",
        ("markdown", "read_plain"): ".adoc .org .log .vtt .srt",
        ("json_files", "read_json"): ".json",
        ("json_files", "read_json_lines"): ".jsonl .ndjson",
        ("delimited", "read_delimited"): ".csv .tsv",
        ("converted", "read_html"): ".html .htm .xhtml",
        ("converted", "read_word"): ".docx .docm",
        ("converted", "read_slides"): ".pptx .pptm",
        ("workbook", "read_workbook"): ".xlsx .xlsm",
        ("pdf", "read_pdf"): ".pdf",
    }.items()
    for suffix in suffixes.split()
}
_ADVICE = {
    suffix: advice
    for advice, suffixes in {
        "Save it as .docx.": ".doc .odt .rtf .pages",
        "Save it as .xlsx.": ".xls .xlsb .ods .numbers",
        "Save it as .pptx.": ".ppt .odp",
        "Only text is.": ".png .jpg .jpeg .gif .webp .heic .tif .tiff .bmp .svg .mp3 .wav .m4a .mp4 .mov",
        "Unpack the archive first.": ".zip .tar .gz .tgz .bz2 .xz .7z .rar",
    }.items()
    for suffix in suffixes.split()
}


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def kind_of(name: str) -> str:
    """What a user would call the file: its suffix, such as "pdf", or "text" if it has none."""
    return suffix_of(name).removeprefix(".") or "text"


def refusal(name: str, size: int) -> str | None:
    """Why a file won't be read, as far as its name and size tell."""
    suffix = suffix_of(name)
    if suffix not in _READERS:
        advice = _ADVICE.get(suffix, "If it is text, add .txt to its name.")
        return f"This kind of file is not read. {advice}"
    if size > MAX_FILE_BYTES:
        return f"It is larger than the limit of {MAX_FILE_BYTES // 2**20} MB. Split it."
    return None


def read_contents(name: str, data: bytes) -> Contents:
    """The documents in a file. One that can't be read has none, and the cause among its problems."""
    if not data:
        return Contents([], ("It is empty.",))
    module, function = _READERS[suffix_of(name)]
    reader = getattr(import_module(f".{module}", __package__), function)
    try:
        found: Contents = reader(data)
    except UnreadableError as error:
        return Contents([], (str(error),))
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        # Parsers fail on damaged files in more ways than they list, and one file must not stop the rest.
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:120]
        fault = f"It is damaged, or is not a {suffix_of(name)} file. Save it again. ({cause})"
        return Contents([], (fault,))
    return finish(found)


def finish(found: Contents) -> Contents:
    """What a reader found, without the passages that hold no word."""
    texts = [excerpt.text for body in found.bodies for excerpt in body.excerpts]
    if sum(text.count("\ufffd") for text in texts) > sum(map(len, texts)) / 5:
        return Contents([], ("It holds binary data, not text. Save it as UTF-8 text.",))
    bodies = [
        body._replace(excerpts=excerpts)
        for body in found.bodies
        if (excerpts := [excerpt for excerpt in body.excerpts if any(map(str.isalnum, excerpt.text))])
    ]
    return Contents(bodies, found.problems or (() if bodies else ("It holds no text.",)))
