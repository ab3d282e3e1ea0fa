"""Web pages, and the HTML inside mail and e-books."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ..contents import Body, Contents, Fields
from ..decoding import decode, label, lowered, normalize, numeral, one_line, raised, struck
from ..grids import Grid, Row
from ..metadata import LONGEST_FIELD, date_of
from ..outline import TERM, Outline
from ..passages import LARGEST, SCRAP
from .html_tree import BLOCKS, keep_content, parse

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_MOST_SPANNED = 200
_META = {
    **{name: name for name in ("author", "description", "keywords", "date")},
    **dict.fromkeys(("dc.date", "dcterms.date", "dcterms.issued", "citation_publication_date"), "date"),
    **dict.fromkeys(("article:published_time", "datepublished", "pubdate"), "published"),
}
# A heading in one of these, such as "Note", does not end the section around it.
_INSETS = {"aside", "blockquote", "dd", "figure", "li"}
_INSET_CLASSES = {"note", "tip", "warning", "caution", "important", "admonition", "callout", "alert"}
_STRUCK = re.compile(r"text-decoration[\w-]*\s*:[^;]*line-through", re.IGNORECASE)
_RAISED = re.compile(r"vertical-align\s*:\s*super|relative;\s*top\s*:\s*-[\d.]+(?:pt|em)", re.IGNORECASE)
_CLASS_SELECTOR = re.compile(r"\w*\.([\w-]+)")
_NESTED_SELECTOR = re.compile(r"\w*\.([\w-]+)\s+\w*\.([\w-]+)")
_MOST_NESTED_RULES = 10
_LIST_STYLE = re.compile(r"list-style(?:-type)?\s*:\s*(lower|upper)-(alpha|latin|roman)")
_FORMULAS = {
    **{"msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "munderover": "{}_{}^{}"},
    **{"mfrac": " {}/{}", "mroot": "{}^(1/{})"},
}
_PUBLISHED = re.compile(r'"datePublished"\s*:\s*"([^"]{4,40})"')
_PUBLISHED_TIME = re.compile(r"publish|pubdate|(?:entry|post)-date", re.IGNORECASE)
_SPACES = re.compile(r"\s+")


def read_html(data: bytes) -> Contents:
    return Contents([html_body(decode(data))])


def html_body(page: str, style_sheet: str = "") -> Body:
    root = parse(page)
    title = next((label(normalize(element.text or "")) for element in root.iter("title")), "")
    fields: Fields = {}
    for meta in root.iter("meta"):
        key = meta.get("name") or meta.get("property") or meta.get("itemprop") or ""
        if (name := _META.get(key.lower())) and (value := one_line(normalize(meta.get("content", "")))):
            fields.setdefault(name, value[:LONGEST_FIELD])
    described = "".join(
        script.text or "" for script in root.iterfind(".//script[@type='application/ld+json']")
    )
    # A list of articles has a date for each.
    times = (time for time in root.iter("time") if _PUBLISHED_TIME.search(str(time.attrib)))
    published = set(_PUBLISHED.findall(described)) or {time.get("datetime", "")[:40] for time in times} - {""}
    if len(published) == 1:
        fields.setdefault("published", normalize(published.pop()))
    outline = Outline()
    write_page(root, outline, style_sheet)
    body = outline.body()
    return body._replace(title=body.title or title, date=date_of(fields), fields=fields)


def write_page(root: Element, outline: Outline, style_sheet: str = "") -> None:
    styles = _class_styles("".join([style_sheet, *(style.text or "" for style in root.iter("style"))]), root)
    keep_content(root)
    writer = _Writer(outline, styles)
    writer.write(root)
    writer.end_paragraph()


def _class_styles(style_sheet: str, root: Element) -> dict[str, str]:
    """The rules that strike or raise text, by the class that they select.

    One that selects a class inside another, as in `.price .was`, is written into its elements.
    """
    styles = {}
    nested = []
    for rule in style_sheet.split("}"):
        selectors, _, style = rule.rpartition("{")
        if _STRUCK.search(style) or _RAISED.search(style):
            for selector in selectors.rpartition("*/")[2].split(","):
                if match := _CLASS_SELECTOR.fullmatch(selector.strip()):
                    styles[match[1]] = style
                elif match := _NESTED_SELECTOR.fullmatch(selector.strip()):
                    nested.append((match[1], match[2], style))
    for outer, inner, style in nested[:_MOST_NESTED_RULES]:
        for holder in _of_class(root, outer):
            for element in _of_class(holder, inner):
                element.set("style", f"{element.get('style', '')};{style}")
    return styles


def _of_class(element: Element, name: str) -> Iterator[Element]:
    """The outermost elements inside it that have the class."""
    for child in element:
        yield from [child] if name in child.get("class", "").split() else _of_class(child, name)


class _Writer:
    def __init__(self, outline: Outline, styles: dict[str, str]) -> None:
        self._outline = outline
        self._styles = styles
        self._pieces: list[str] = []
        self._marker = ""
        self._follows_item = False
        self._lists = self._insets = self._struck = self._quotes = 0

    def end_paragraph(self) -> None:
        lines = "\n".join(map(one_line, "".join(self._pieces).split("\n"))).strip()
        self._pieces = []
        for text in re.split(r"\n{2,}", lines) if lines else ():
            is_item = bool(self._marker)
            text = self._marker + (struck(text) if self._struck else text)
            if self._quotes:
                text = re.sub("^", "> " * self._quotes, text, flags=re.MULTILINE)
            self._outline.paragraph(text, tight=is_item and self._follows_item)
            self._marker, self._follows_item = "", is_item

    def write(self, element: Element) -> None:
        if element.tag not in BLOCKS and not any(inner.tag in BLOCKS for inner in element.iter()):
            self._pieces.append(self._text(element, "".join(self._pieces[-1:])))
            return
        self.end_paragraph()
        is_inset = element.tag in _INSETS or not _INSET_CLASSES.isdisjoint(element.get("class", "").split())
        is_struck = self._is_struck(element)
        is_quote = _is_earlier_message(element)
        self._quotes += is_quote
        self._insets += is_inset
        self._struck += is_struck
        self._write_block(element)
        self.end_paragraph()
        self._quotes -= is_quote
        self._insets -= is_inset
        self._struck -= is_struck

    def _write_block(self, element: Element) -> None:
        if element.tag in _HEADINGS and not self._insets and not self._has(element, "p", "table"):
            self._outline.heading(_HEADINGS[element.tag], self._text(element))
        elif element.tag == "pre":
            for line_end in element.iter("br"):
                line_end.text = "\n"
            self._outline.code("".join(element.itertext()))
        elif element.tag in ("ol", "ul"):
            self._write_list(element)
        elif element.tag == "dl":
            self._write_definitions(element)
        elif element.tag != "table" or not self._write_table(element):
            self._write_inside(element)
            return
        self._follows_item &= self._lists > 0

    def _write_inside(self, element: Element) -> None:
        self._add(element.text)
        for child in element:
            self.write(child)
            self._add(child.tail)

    def _add(self, text: str | None) -> None:
        if text:
            self._pieces.append(_SPACES.sub(" ", text))

    def _write_list(self, element: Element) -> None:
        step = -1 if "reversed" in element.attrib else 1
        number = _integer(element, "start", 1 if step > 0 else len(element))
        kind = element.get("type", "1")
        if style := _LIST_STYLE.search(element.get("style", "")):
            kind = getattr("i" if style[2] == "roman" else "a", style[1])()
        self._lists += 1
        self._add(element.text)
        for child in element:
            if child.tag == "li":
                self.end_paragraph()
                number = _integer(child, "value", number)
                marker = f"{numeral(number, kind)}." if element.tag == "ol" else "-"
                self._marker = f"{'  ' * (self._lists - 1)}{marker} "
                number += step
            self.write(child)
            self._marker = ""
            self._add(child.tail)
        self._lists -= 1

    def _write_definitions(self, element: Element) -> None:
        """A long definition is a section under its term, so that each of its passages names the term."""
        level = TERM + self._insets
        terms: list[str] = []
        is_open = False
        self._add(element.text)
        for child in (item for group in element for item in (group if _is_group(group) else [group])):
            if child.tag == "dt":
                terms.append(one_line(self._text(child)))
                continue
            if terms:
                self.end_paragraph()
                term = ", ".join(filter(None, terms))
                if len(one_line("".join(child.itertext()))) >= SCRAP:
                    self._outline.heading(level, term)
                    is_open = True
                else:
                    if is_open:
                        self._outline.close(level)
                    self._marker, is_open = term and f"{term.removesuffix(':')}: ", False
                    self._follows_item = False
                terms = []
            self.write(child)
            self._outline.paragraph(self._marker.removesuffix(": "))
            self._marker = ""
            self._add(child.tail)
        self._outline.paragraph(", ".join(terms))
        if is_open:
            self._outline.close(level)

    def _write_table(self, table: Element) -> bool:
        """False for a table that only lays out the page."""
        lines = list(_table_rows(table))
        marks = [in_head or _is_header(cells) for in_head, cells in lines]
        is_layout = self._has(table, "table", "h1", "h2", "h3") and not any(marks)
        if is_layout or table.get("role") == "presentation" or _has_loose_text(table, lines):
            return False
        rows = [row for row in self._rows([cells for _, cells in lines], marks) if row.filled]
        if not any(marks) and any(len(cell or "") > LARGEST for row in rows for cell in row.cells):
            return False
        grid = Grid(rows)
        if grid.top == len(rows) and not any(marks):
            return False
        for caption in table.findall("caption"):
            self.write(caption)
        full = [row.marked for row in rows[grid.top :] if len(row.filled) > 1]
        header = next((at for at, row in enumerate(rows[grid.top :]) if not row.marked), 0)
        # A second header further down would leave the rows below it wrongly named.
        self._outline.table(Grid(rows, 0 if any(full[header:]) else header))
        return True

    def _rows(self, lines: list[list[Element]], marks: list[bool]) -> Iterator[Row]:
        """Each row's cells in their true columns. A cell that spans rows is repeated in each."""
        spanning: dict[int, tuple[str | None, int]] = {}
        is_named = any(marks)
        for number, line in enumerate(lines):
            cells = {column: text for column, (text, until) in spanning.items() if number < until}
            repeats = list(cells)
            column = 0
            for cell in line:
                while column in cells:
                    column += 1
                # Under a header, a picture alone is a tick or a cross.
                icons = (icon.get("alt", "") for icon in cell.iter("img") if is_named)
                text = one_line(self._text(cell)) or one_line(" ".join(icons))
                if self._struck:
                    text = struck(text)
                across, down = (min(_integer(cell, f"{way}span", 1), _MOST_SPANNED) for way in ("col", "row"))
                for at in range(max(across, 1) if column < _MOST_SPANNED else 1):
                    cells[column] = None if at else text
                    if down > 1 and column < _MOST_SPANNED:
                        spanning[column] = None if at else label(text), number + down
                    column += 1
            texts = [cells.get(at, "") for at in range(max(cells, default=-1) + 1)]
            yield Row(number, texts, marks[number], repeats=repeats)

    def _text(self, element: Element, before: str = "") -> str:
        """All the words of an element, with the marks of what is struck, raised or lowered."""
        if element.tag == "br":
            return "\n"
        if element.tag == "input":
            return _form_value(element)
        if element.tag == "math":
            return _formula(element)
        if element.tag == "select":
            chosen = (option for option in element.iter("option") if "selected" in option.attrib)
            return f" {', '.join(map(self._text, chosen))} "
        pieces = [_SPACES.sub(" ", element.text or "")]
        for child in element:
            gap = " " if child.tag in BLOCKS else ""
            pieces += [gap + self._text(child, pieces[-1]) + gap, _SPACES.sub(" ", child.tail or "")]
        text = "".join(pieces)
        is_note = element.tag == "a" and element.get("href", "").startswith("#") and before[-1:].isdigit()
        if element.tag == "sup" or (len(text) < 20 and _RAISED.search(self._style(element))):
            text = raised(text)
        elif is_note and text.isdecimal():
            text = f"^{text}"
        elif element.tag == "sub":
            text = lowered(text, before)
        return struck(text) if self._is_struck(element) else text

    def _style(self, element: Element) -> str:
        classes = element.get("class", "").split() if self._styles else []
        return ";".join([element.get("style", ""), *(self._styles.get(name, "") for name in classes)])

    def _is_struck(self, element: Element) -> bool:
        if "line-through" in element.get("class", "").split():
            return True
        return element.tag in ("s", "del", "strike") or _STRUCK.search(self._style(element)) is not None

    @staticmethod
    def _has(element: Element, *tags: str) -> bool:
        return any(inner.tag in tags and inner is not element for inner in element.iter())


def _is_earlier_message(element: Element) -> bool:
    """What a reply quotes is not what its sender says."""
    is_marked = element.get("type") == "cite" or "gmail_quote" in element.get("class", "")
    return element.tag == "blockquote" and is_marked


def _is_group(element: Element) -> bool:
    return element.tag == "div" and element.find("dt") is not None


def _table_rows(table: Element, in_head: bool = False) -> Iterator[tuple[bool, list[Element]]]:
    for child in table:
        if child.tag == "tr":
            cells = [cell for cell in child if cell.tag in ("td", "th")]
            for cell in cells:
                # What is set for a row holds for its cells.
                for name, joint in (("style", ";"), ("class", " ")):
                    cell.set(name, f"{cell.get(name, '')}{joint}{child.get(name, '')}")
            yield in_head, cells
        elif child.tag in ("thead", "tbody", "tfoot", "form"):
            yield from _table_rows(child, child.tag == "thead")


def _has_loose_text(table: Element, lines: list[tuple[bool, list[Element]]]) -> bool:
    """Whether faulty markup leaves words outside the cells."""

    def letters(element: Element) -> int:
        return len("".join("".join(element.itertext()).split()))

    inside = [*table.findall("caption"), *(cell for _, cells in lines for cell in cells)]
    return letters(table) > sum(map(letters, inside))


def _is_header(cells: list[Element]) -> bool:
    filled = [cell for cell in cells if cell.tag == "th" or "".join(cell.itertext()).strip()]
    return bool(filled) and all(cell.tag == "th" and cell.get("scope") != "row" for cell in filled)


def _formula(element: Element) -> str:
    """MathML on one line. Run together, a half would read 12."""
    if element.tag in ("annotation", "annotation-xml"):
        return ""
    parts = [_formula(child) for child in element]
    form = _FORMULAS.get(element.tag, "")
    if form and form.count("{}") == len(parts):
        return form.format(*(part if re.fullmatch(r"[\w.]+", part) else f"({part})" for part in parts))
    text = (element.text or "").strip() + (" " if element.tag in ("mtable", "mtr") else "").join(parts)
    return f"√({text})" if element.tag == "msqrt" else text


def _form_value(field: Element) -> str:
    kind = field.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return " [x] " if "checked" in field.attrib else " [ ] "
    is_shown = kind not in ("hidden", "password", "submit", "button", "reset", "image")
    return f" {field.get('value', '')} " if is_shown else ""


def _integer(element: Element, attribute: str, otherwise: int) -> int:
    value = element.get(attribute, "").strip()[:6]
    return int(value) if value.isdecimal() else otherwise
