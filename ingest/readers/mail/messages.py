"""Mail: a message is one document, with its attachments as sections."""

import codecs
import email
import email.policy
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from email.message import EmailMessage
from email.utils import getaddresses, parsedate_to_datetime
from typing import NamedTuple

from ..contents import PICTURES, Body, Contents, Excerpt, Fields, UnreadableError, listed
from ..decoding import decode, label, normalize, one_line
from ..formats import naming_damage, read_contents, refusal, suffix_of
from ..outline import Outline
from ..web.html import write_page
from ..web.html_tree import parse

MAX_NESTING = 10
_LARGEST_LOGO_BYTES = 30_000
_PEOPLE = ("From", "To", "Cc", "Bcc")
_HEADERS = (*_PEOPLE, "Date", "Subject")
_ENCODED_NAME = re.compile(r'(?<!")(?:=\?[^?\s]+\?\w\?[^?\s]*\?=\s*)+')
_SEPARATOR = re.compile(rb"^From (?:\S+ +\w{3},? .*\d\d:\d\d.*|- .*|\S*\r?)\n(?=[\w-]+:)", re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
# Until a folder is compacted, Thunderbird only marks a deleted message: as expunged, or as deleted by IMAP.
_DELETED = {b"x-mozilla-status": 0x8, b"x-mozilla-status2": 0x200000}
_STATUS = re.compile(rb"^(x-mozilla-status2?): *([0-9a-f]+)", re.MULTILINE)
_SIGNATURES = ("smime.p7s", "signature.asc")
_nesting = ContextVar("nesting", default=0)


# A name, with the file's bytes, or what reads an attached item, or None if it can't be taken out.
Attachment = tuple[str, bytes | Callable[[], Contents] | None]


class Message(NamedTuple):
    headers: dict[str, str]
    text: str
    is_html: bool
    attachments: list[Attachment]
    has_pictures: bool = False


def read_mail(data: bytes) -> Contents:
    return message_contents(_parse(data))


def read_mailbox(data: bytes) -> Contents:
    """Each message is a document, FILE#1 and so on. A damaged one loses only itself."""
    bodies, problems, deleted = [], [], []
    for number, source in enumerate(filter(bytes.strip, _SEPARATOR.split(data)), 1):
        if _is_deleted(source):
            deleted.append(number)
            continue
        try:
            with naming_damage("message.eml"):
                found = read_mail(_ESCAPED_FROM.sub(rb"\1", source))
        except UnreadableError as error:
            found = Contents([], (str(error),))
        bodies += [body._replace(row=str(number)) for body in found.bodies]
        problems += [f"Message {number}: {problem}" for problem in found.problems]
    if deleted:
        problems.append(f"Left out what Thunderbird has marked as deleted: {listed('message', deleted)}.")
    return Contents(bodies, tuple(problems))


def _is_deleted(source: bytes) -> bool:
    headers = source.partition(b"\n\n")[0].partition(b"\n\r\n")[0].lower()
    return any(int(flags, 16) & _DELETED[name] for name, flags in _STATUS.findall(headers))


def headers_in(text: str) -> dict[str, str]:
    """Those that a mail program shows. Exchange puts a line of its own above them."""
    return _headers(_message(re.sub(r"\AMicrosoft Mail .*\n", "", text).encode()))


def _message(data: bytes) -> EmailMessage:
    return email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), policy=email.policy.default)


def _headers(message: EmailMessage) -> dict[str, str]:
    headers = {}
    for name, raw in message.raw_items():
        if name.title() in _HEADERS:
            value = decode(raw.encode(errors="surrogateescape")) if not raw.isascii() else raw
            headers[name.title()] = _ENCODED_NAME.sub(_quoted, value) if name.title() in _PEOPLE else value
    return {name: _decoded(headers[name]) for name in _HEADERS if headers.get(name)}


def _decoded(value: str) -> str:
    """Read as plain text, as the parser of addresses fails on some that programs really send."""
    return str(email.policy.default.header_factory("Comments", one_line(value)))


def _quoted(encoded: re.Match[str]) -> str:
    """A comma in a person's name must not pass for the one between two people."""
    name = _decoded(encoded[0])
    return f'"{name}" ' if "," in name and '"' not in name else encoded[0]


def _parse(data: bytes) -> Message:
    message = _message(data)
    if not message.keys():
        raise UnreadableError("It has no mail headers. If it is text, add .txt to its name.")
    texts, attachments = [], []
    has_pictures = False
    for part in _shown_parts(message):
        name, kind = part.get_filename(), part.get_content_type()
        if kind == "message/rfc822":
            inner = next(part.iter_parts())
            attachments.append((f"{label(name or 'message').removesuffix('.eml')}.eml", inner.as_bytes()))
        elif kind in ("text/plain", "text/html") and not name and not part.is_attachment():
            texts.append((kind == "text/html", _text(part)))
        elif not _is_decoration(part, texts):
            attachments.append((_with_suffix(name or "unnamed", kind), _payload(part)))
        elif part.get_content_maintype() == "image":
            has_pictures |= len(_payload(part)) > _LARGEST_LOGO_BYTES
    is_html = any(is_page for is_page, _ in texts)
    text = "\n\n".join(text if is_page == is_html else _as_html(text) for is_page, text in texts)
    return Message(_headers(message), text, is_html, list(attachments), has_pictures)


def _is_decoration(part: EmailMessage, texts: list[tuple[bool, str]]) -> bool:
    """A picture that stands in the text is mostly a logo. A part with no name is for the mail program."""
    if part.get_content_maintype() != "image":
        return not (part.is_attachment() or part.get_filename())
    address = f"cid:{str(part.get('Content-ID')).strip('<> ')}"
    return any(address in text for _, text in texts)


def _with_suffix(name: str, kind: str) -> str:
    """The suffix chooses the reader. An attachment that has none gets that of its stated type."""
    import mimetypes

    if suffix_of(name) or (name != "unnamed" and kind in ("text/plain", "application/octet-stream")):
        return name
    return name + (mimetypes.guess_extension(kind) or ".bin")


def _as_html(text: str) -> str:
    return "<p>" + text.replace("&", "&amp;").replace("<", "&lt;").replace("\n", "<br>")


def _shown_parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """Of alternatives, the one that a mail program shows: the last that is text or holds some."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    inner = [each for each in part.iter_parts() if isinstance(each, EmailMessage)]
    if part.get_content_subtype() == "alternative":
        shown = ("plain", "html")
        inner = [p for p in inner if p.is_multipart() or (p.get_content_subtype() in shown and _payload(p))][
            -1:
        ]
    for each in inner:
        yield from _shown_parts(each)


def _payload(part: EmailMessage) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _text(part: EmailMessage) -> str:
    try:
        # Mail that claims Latin-1 is written in Windows' superset of it.
        charset = part.get_content_charset("ascii")
        text = normalize(_payload(part).decode("cp1252" if charset == "iso-8859-1" else charset))
    except (LookupError, ValueError):
        text = decode(_payload(part))
    if part.get_param("format") == "flowed":
        text = re.sub(r"(?<!\n--) \n(?=[^>\n])", "" if part.get_param("delsp") == "yes" else " ", text)
    return text


def message_contents(message: Message) -> Contents:
    headers = {name: one_line(normalize(value)) for name, value in message.headers.items()}
    outline = Outline()
    outline.start("message")
    outline.paragraph("\n".join(f"{name}: {value}" for name, value in headers.items()))
    if message.is_html:
        write_page(parse(message.text), outline)
    else:
        for paragraph in re.split(r"\n\s*\n", normalize(message.text)):
            outline.paragraph(paragraph.strip("\n"))
    excerpts = outline.body().excerpts
    fields: Fields = {name.lower(): _field(name, value) for name, value in headers.items()}
    attachments = [(label(normalize(name)), data) for name, data in message.attachments]
    problems = [PICTURES] if message.has_pictures else []
    for name, data in attachments:
        if name not in _SIGNATURES:
            found = _attachment(name, data)
            excerpts += [
                Excerpt(
                    tuple(filter(None, (name, body.title, *headings))), f"attachment {name}, {place}", text
                )
                for body in found.bodies
                for headings, place, text in body.excerpts
            ]
            problems += [f"Attachment {name}: {problem}" for problem in found.problems]
    if attachments:
        fields["attachments"] = [name for name, _ in attachments]
    date = None
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(headers.get("Date", "")).date().isoformat()
    return Contents([Body(excerpts, label(headers.get("Subject", "")), None, date, fields)], tuple(problems))


def _field(name: str, value: str) -> str | list[str]:
    """People are listed by address and by name, so that a filter can give either."""
    if name not in _PEOPLE:
        return value
    people = [part for person, address in getaddresses([value]) for part in (address, person) if part]
    return list(dict.fromkeys(people)) or value


def _attachment(name: str, data: bytes | Callable[[], Contents] | None) -> Contents:
    if data is None:
        return Contents([], ("It is a link or an embedded object. Save it as a file of its own.",))
    if _nesting.get() >= MAX_NESTING:
        return Contents([], (f"It is nested more than {MAX_NESTING} messages deep. Save it on its own.",))
    if isinstance(data, bytes) and (reason := refusal(name, len(data))):
        return Contents([], (reason,))
    token = _nesting.set(_nesting.get() + 1)
    try:
        return read_contents(name, data) if isinstance(data, bytes) else data()
    finally:
        _nesting.reset(token)
