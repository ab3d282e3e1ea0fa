"""A chart's stored figures, rewritten so that they convert to a true table.

anydoc takes a series' points in turn, so one gap would move every later figure to the wrong category.
"""

from contextlib import suppress
from typing import Any

from lxml import etree

from .number_formats import shown


def mark_chart(root: Any) -> None:
    """Give every series the same rows, each with its label and its figure as the chart shows them."""
    in_1904 = any(flag.get("val", "1") in ("1", "true") for flag in root.iter("{*}date1904"))
    _retitle(root)
    columns = []
    for series in root.iter("{*}ser"):
        values = _points(_taken(series, "val", "yVal"), in_1904)
        labels = _labels(_taken(series, "cat", "xVal"), in_1904, max(values, default=0))
        columns.append((series, {(at, labels.get(at, str(at + 1))): value for at, value in values.items()}))
    rows = sorted({row for _, column in columns for row in column})
    for series, column in columns:
        _write(series, "cat", [text for _, text in rows])
        _write(series, "val", [column.get(row, "") for row in rows])


def _retitle(root: Any) -> None:
    """anydoc reads only the chart's own title, and the figures' unit is usually in that of an axis."""
    chart = root.find("{*}chart")
    titles = (_words(title) for title in root.iter("{*}title"))
    if chart is not None and (text := "; ".join(filter(None, titles))):
        _taken(chart, "title")
        space = etree.QName(root).namespace
        rich = f'<rich><p xmlns="{space.rpartition("/")[0]}/main"><r><t/></r></p></rich>'
        chart.insert(0, title := etree.fromstring(f'<title xmlns="{space}"><tx>{rich}</tx></title>'))
        title.find(".//{*}t").text = text


def _words(title: Any) -> str:
    lines = (
        "".join(node.text or "" for node in line.iter("{*}t", "{*}v")) for line in title.iter("{*}p", "{*}pt")
    )
    return " ".join(filter(None, lines))


def _taken(series: Any, *tags: str) -> Any:
    found = next(series.iterchildren(*(f"{{*}}{tag}" for tag in tags)), None)
    if found is None:
        return etree.Element("none")
    series.remove(found)
    return found


def _labels(source: Any, in_1904: bool, last: int) -> dict[int, str]:
    """A group's name, such as a year above its quarters, is stored only at its first point."""
    inner, *groups = [_points(level, in_1904) for level in source.iter("{*}lvl")] or [
        _points(source, in_1904)
    ]
    for group in groups:
        name = ""
        for at in range(last + 1):
            name = group.get(at, name)
            inner[at] = f"{name} {inner.get(at, '')}".strip()
    return inner


def _points(source: Any, in_1904: bool) -> dict[int, str]:
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    shared = source.findtext(".//{*}formatCode")
    points = {}
    for point in source.iter("{*}pt"):
        text, style = point.findtext("{*}v") or "", point.get("formatCode", shared)
        if style:
            with suppress(ValueError, ArithmeticError):
                value = float(text)
                epoch = MAC_EPOCH if in_1904 else WINDOWS_EPOCH
                text = shown(from_excel(value, epoch) if is_date_format(style) else value, style)
        points[int(point.get("idx", 0))] = text
    return points


def _write(series: Any, tag: str, texts: list[str]) -> None:
    space = series.tag.removesuffix("ser")
    cache = series
    for name in (tag, "strRef", "strCache"):
        cache = etree.SubElement(cache, space + name)
    for at, text in enumerate(texts):
        etree.SubElement(etree.SubElement(cache, f"{space}pt", idx=str(at)), f"{space}v").text = text
