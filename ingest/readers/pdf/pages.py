"""From the pages of a PDF or a scan to passages, each on one page and under its headings."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate, pairwise, takewhile
from typing import NamedTuple, TypeGuard

from ....language.sections import is_bibliography
from ....language.sentences import sentence_spans
from ..contents import Excerpt
from ..decoding import label, normalize
from ..passages import ENOUGH, LARGEST, SCRAP, pack, size
from .blocks import ENDS_SENTENCE, HEADING_SIZE, Block, Paragraph, blocks_of
from .cells import LINE_END_HYPHEN, Page, join_wrapped
from .margins import without_margins
from .tables import Table, same_columns, write_rows

# The level of each title in the file's outline, by page and `outline_key`.
Outline = Mapping[tuple[int, str], int]

_LONGEST_HEADING = 120
_LONGEST_CAPTION = 250
_CAPTION_LINES = 5
_BROKEN = re.compile(rf"{LINE_END_HYPHEN}(\w*)")
# Endings that are no words, for documents too short to show their spelling.
_ENDING = re.compile(
    r"[a-z]?(a?tions?|sions?|ments?|ity|ities|ances?|ences?|ously|ally)|ings?|ed|ly|ness|ung(en)?"
)
_CONTINUED = re.compile(r"\b(cont(inued|'?d|\.)|suite|fortsetzung|continuación)\W*$", re.IGNORECASE)
_APPENDIX = re.compile(r"(appendi|annex|anhang|supplementa)[^.]*(\.[^.]+)?", re.IGNORECASE)
_LAST_WORD = re.compile(r"\w*$")
_ODD = re.compile("[\x00-\x08\x0b-\x1f\xad\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]")


def outline_key(title: str) -> str:
    """An outline often leaves out the numbers of sections."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKC", title).casefold()))


def excerpts_of(pages: list[Page], outline: Outline) -> list[Excerpt]:
    pages = without_margins(pages)
    blocks = [blocks_of(page.lines) for page in pages]
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page.lines:
            sizes[round(line[0].size, 1)] += len(line[0].text)
    body = max(sizes, key=sizes.__getitem__, default=0)
    for page_blocks in blocks:
        _caption_tables(page_blocks)
    for before, after in pairwise(blocks):
        _finish_sentence(before, after, body)
        _continue_table(before, after)
    headings = _Headings(body, outline)
    excerpts = []
    for page, page_blocks in zip(pages, blocks, strict=True):
        for lines in page.sideways:
            _caption_tables(turned := blocks_of(lines))
            page_blocks += turned
        asides = [Paragraph(text, 0, False) for text in page.asides]
        for path, text in _passages([*page_blocks, *asides], headings, page.number):
            excerpts.append(Excerpt(path, f"page {page.number}", text))
    clean = _cleaner("\n".join(excerpt.text for excerpt in excerpts))
    return [Excerpt(tuple(map(clean, path)), place, clean(text)) for path, place, text in excerpts]


def _caption_tables(blocks: list[Block]) -> None:
    for at, table in enumerate(blocks):
        if not isinstance(table, Table):
            continue
        write_rows(table)
        largest = 0.0
        for above in reversed(blocks[max(0, at - _CAPTION_LINES) : at]):
            if isinstance(above, Table):
                if not table.caption and table.header and table.has_figures and same_columns(above, table):
                    table.caption = above.caption
                break
            # What stands above the table's own heading belongs to the section before.
            if largest > HEADING_SIZE * max(above.size, table.lines[0][0].size) and not above.bold:
                break
            text, largest = above.text, max(largest, above.size)
            if text.endswith(":") and len(text) > _LONGEST_HEADING:
                text = text[sentence_spans(text)[-1][0] :]
            is_prose = text.endswith(".") and (table.caption or above.lines > 2)
            if is_prose or len(text) > _LONGEST_CAPTION:
                break
            table.caption = [text, *table.caption]
            if text != above.text:
                break


def _finish_sentence(before: list[Block], after: list[Block], body: float) -> None:
    """Move the rest of a sentence that crosses a page break to the page where it begins."""
    first = after[0] if after else None
    if not isinstance(first, Paragraph):
        return
    # Footnotes may stand between its parts.
    smallest = 0.92 * min(body, first.size)
    last = next((b for b in reversed(before) if isinstance(b, Table) or b.size > smallest), None)
    if not isinstance(last, Paragraph) or ENDS_SENTENCE.search(last.text):
        return
    alike = abs(last.size - first.size) < 0.1 * last.size and last.bold == first.bold
    is_sentence = first.lines > 1 or ENDS_SENTENCE.search(first.text)
    goes_on = first.text[0].islower() or (last.is_open and is_sentence and not first.text.startswith("- "))
    if alike and goes_on:
        spans = sentence_spans(first.text)
        end = spans[1][0] if len(spans) > 1 else len(first.text)
        last.text, first.text = join_wrapped([last.text, first.text[:end].rstrip()]), first.text[end:]
        if not first.text:
            del after[0]


def _table_at_edge(blocks: list[Block]) -> Table | None:
    """The first block, or the one after a line such as a note or a repeated caption, if it is a table."""
    for block in blocks[:2]:
        if isinstance(block, Table):
            return block
        if block.lines > 1:
            break
    return None


def _continue_table(before: list[Block], after: list[Block]) -> None:
    """Give a table at the top of a page the caption and header of the one that it continues."""
    last, table = _table_at_edge(before[::-1]), _table_at_edge(after)
    # With other text between them, only a table that begins with figures is taken to go on.
    if not last or not table:
        return
    is_on_top = table is after[0] or (isinstance(after[0], Paragraph) and after[0].spans_columns)
    if table.header and not (last is before[-1] and is_on_top):
        return
    if (
        table.caption
        and not set(table.caption) <= set(last.caption)
        and not _CONTINUED.search(table.caption[-1])
    ):
        return
    if table.header and table.header == last.header:
        table.caption = last.caption
    elif same_columns(last, table):
        if table.header and (table.has_figures or table.lines[0][0].bold or last.has_figures):
            return
        table.caption, table.header, table.rows = last.caption, last.header, table.header + table.rows


class _Headings:
    """The headings in force. A line is one if the outline lists it, or if its type stands out."""

    def __init__(self, body: float, outline: Outline) -> None:
        self._body, self._outline = body, outline
        self._open: list[tuple[tuple[float, int], str]] = []
        self._in_a_row = 0

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(text for _, text in self._open)

    @property
    def in_bibliography(self) -> bool:
        return bool(self._open) and is_bibliography(self._open[-1][1])

    def take(self, block: Block, page: int, table_size: float) -> TypeGuard[Paragraph]:
        """Whether the block is a heading."""
        rank = self._rank(block, page, table_size) if isinstance(block, Paragraph) else None
        if rank is None or isinstance(block, Table):
            self._in_a_row = 0
            return False
        # Search passes over a bibliography, so no other section may seem a part of it.
        if self.in_bibliography:
            self._open.pop()
            self._in_a_row = 0
        # A heading directly under another of its rank goes on with it.
        kept = len(self._open) if 0 < self._in_a_row < 4 and self._open[-1][0] == rank else 0
        self._open = [entry for at, entry in enumerate(self._open) if entry[0] > rank or at < kept]
        self._open.append((rank, label(block.text)))
        self._in_a_row += 1
        return True

    def _rank(self, block: Paragraph, page: int, table_size: float) -> tuple[float, int] | None:
        text = block.text
        if len(text) > _LONGEST_HEADING or block.lines > 3 or not block.size or block.spans_columns:
            return None
        key = outline_key(text)
        # Lines that are only bold have one rank, so that none outlasts the next.
        large = round(block.size) if block.size > HEADING_SIZE * self._body else 0
        if (page, key) in self._outline:
            return large, 100 - self._outline[page, key]
        # Journals set these in small capitals, which do not stand out by size or weight.
        is_named = is_bibliography(text) or (self.in_bibliography and _APPENDIX.fullmatch(text))
        stands_out = large or is_named or (block.bold and block.size > 0.95 * min(self._body, table_size))
        is_words = len(key) > max(1, len(text) / 3) and (text[0].isalnum() and not text[0].islower())
        return (large, 0) if stands_out and is_words and text[-1] not in ".,;" else None


class _Piece(NamedTuple):
    """Text that stays in one passage if it fits. A heading's `path` is None."""

    text: str
    path: tuple[str, ...] | None


def _passages(blocks: list[Block], headings: _Headings, page: int) -> Iterator[tuple[tuple[str, ...], str]]:
    """Headings stay in the text too, since a line may only look like one."""
    body = _body_size(blocks)
    pieces: list[_Piece] = []
    for block in blocks:
        before = headings.path
        if headings.take(block, page, body):
            is_enough = sum(len(piece.text) for piece in pieces) >= SCRAP
            is_edge = any(map(is_bibliography, (*before[-1:], block.text)))
            if pieces and pieces[-1].path is not None and (is_enough or is_edge):
                yield from _packed(pieces, before)
                pieces = []
            pieces.append(_Piece(block.text, None))
        elif isinstance(block, Paragraph):
            pieces.append(_Piece(block.text, headings.path))
        else:
            for line in reversed(block.caption):
                if pieces and f" {pieces[-1].text}".endswith(f" {line}"):
                    text, path = pieces.pop()
                    pieces += [_Piece(rest, path)] if (rest := text.removesuffix(line).rstrip()) else []
            pieces += [_Piece(text, headings.path) for text in _table_passages(block)]
    yield from _packed(pieces, headings.path)


def _body_size(blocks: list[Block]) -> float:
    """The type size of a page's tables, which may be set smaller than the document, headings and all."""
    return min((block.lines[-1][0].size for block in blocks if isinstance(block, Table)), default=math.inf)


def _packed(pieces: list[_Piece], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Passages, each under the headings that hold for all of it."""
    text = "\n\n".join(piece.text for piece in pieces)
    spans = [(a, b - 2) for a, b in pairwise(accumulate((len(p.text) + 2 for p in pieces), initial=0))]
    for start, end in pack(text, spans):
        inside = (piece for piece, (a, b) in zip(pieces, spans, strict=True) if a < end and start < b)
        paths = [piece.path for piece in inside if piece.path is not None] or [path]
        shared = takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))
        yield tuple(names[0] for names in shared), text[start:end]


def _table_passages(table: Table) -> list[str]:
    """Passages of about one size, each with whole rows under the caption and header."""
    head = "".join(f"{line}\n\n" for line in table.caption) + "".join(f"{line}\n" for line in table.header)
    rows = table.rows
    if size(head) > ENOUGH or not rows:
        head, rows = "", [*table.caption, *table.header, *rows]
    total = sum(map(size, rows)) + len(rows)
    share = total / math.ceil(total / (LARGEST - size(head)))
    groups: list[list[str]] = [[]]
    filled = 0
    for row in rows:
        if groups[-1] and (filled >= share or size(head) + filled + size(row) > LARGEST):
            # A label on a line of its own stays with the rows under it.
            held = [groups[-1].pop()] if groups[-1][-1].count("|") == 2 and len(groups[-1]) > 1 else []
            groups.append(held)
            filled = sum(map(size, held))
        groups[-1].append(row)
        filled += size(row) + 1
    return [head + "\n".join(group) for group in groups]


def _cleaner(document: str) -> Callable[[str], str]:
    """Makes a text final. The document's own spelling decides on each hyphen at a line's end."""
    document = document.lower() if LINE_END_HYPHEN in document else ""
    words = set(re.findall(r"\w+", " ".join(set(_BROKEN.sub("_", document).split()))))
    compounds = {(_word_before(m), m[1]) for m in re.finditer(r"-(?=(\w+))", document)}
    broken = [(_word_before(match), match[1]) for match in _BROKEN.finditer(document)]
    # One word that is spelled both ways does not show that the document breaks its words.
    split = sum(a + b in words or bool(_ENDING.fullmatch(b)) for a, b in broken)
    hyphenates = split > max(sum(pair in compounds for pair in broken), len(broken) / 5)

    def mend(match: re.Match[str]) -> str:
        a, b = _word_before(match).lower(), match[1]
        if len(a) < 2 or not (a.isalpha() and b.islower() and b.isalpha()) or (a, b) in compounds:
            return f"-{b}"
        both_words = a in words and b in words and min(len(a), len(b)) > 2
        is_split = a + b in words or _ENDING.fullmatch(b) or (hyphenates and not both_words)
        return b if is_split else f"-{b}"

    def plain(match: re.Match[str]) -> str:
        """Ligatures are spelled out. Control characters show nothing."""
        return unicodedata.normalize("NFKC", match[0]) if match[0] >= "\ufb00" else ""

    return lambda text: normalize(_BROKEN.sub(mend, _ODD.sub(plain, text)))


def _word_before(match: re.Match[str]) -> str:
    word = _LAST_WORD.search(match.string, max(0, match.start() - 30), match.start())
    return word[0] if word else ""
