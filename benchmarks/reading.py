"""How faithfully files are read, and what reading PDFs costs.

    python benchmarks/reading.py [--only formats,faults,filings,speed] [NAME ...]

A NAME keeps only the files whose path holds it. Exits with 1 if a check fails.
"""

import re
import sys
import time
from contextlib import closing
from functools import partial

import pypdfium2 as pdfium
from harness import arguments, print_table, read_rows

from graphcrew.ingest.naming import name_documents
from graphcrew.ingest.readers.formats import read_contents, refusal
from graphcrew.ingest.readers.pdf import ocr

# The reading side of `faults`, whose own cases are questions. Model-labelled, from the files.
FAULTS = {
    "arabic-pdf/docs/fees.pdf": {"has": ["رسوم الاشتراك 250"], "rows": [["طباعة", "15"]]},
    "arabic-pdf/docs/library.pdf": {"has": ["الأسبوع"], "lacks": ["األسبوع"]},
    "chinese/docs/通知.pdf": {"has": ["消防演习在东门广场集合"]},
    "clause-numbers/docs/supply.docx": {"rows": [["4.2", "Late invoices"]]},
    "excel-formats/docs/orders.xlsx": {"has": ["CHF", "37:30"], "lacks": ["1 day", "1500%"]},
    "page-break/docs/byelaws.pdf": {"has": ["not more than £750"], "lacks": ["Page 1 of 2"]},
    "pdf-form/docs/application.pdf": {"rows": [["Vessel name", "Sea Thrift"]]},
    "pdf-open-sided-table/docs/fees.pdf": {
        "rows": [["Fulmar", "B2", "18", "65"], ["Puffin", "C7", "9", "30"]],
        "apart": [["Tern", "Fulmar"]],
    },
    "pdf-superscript/docs/towns.pdf": {
        "rows": [["Saltby", "12,400", "1820"]],
        "lacks": ["12,4001", "1 12,400", "3102"],
    },
    "smartart/docs/*": {"has": ["Blasting"]},
    "strikethrough/docs/*": {
        "has": ["400", "19 June"],
        "lacks": ["£900 £400", "12 June 19 June", "€50 €35"],
    },
    "two-tables-one-sheet/docs/*": {"rows": [["Net loft", "900"]], "lacks": ["Age: 900", "Crew: 900"]},
}
# A named cell, as in "Fee: 40; Boat: Tern", whose name is a figure other than a year, or a currency sign.
FIGURE_AS_NAME = re.compile(r"(?:^|; )(?!(?:19|20)\d\d:)(?:\$|[$(]*\d[\d,.]*[)%]*): ", re.MULTILINE)
SLOWEST = 3


def passages(path):
    data = path.read_bytes()
    if refusal(path.name, len(data)):
        return []
    documents = name_documents(path.name, read_contents(path.name, data))
    return [f"{unit.title}\n{unit.text}" for document in documents for unit in document.units]


def misreadings(case, paths):
    """What the files' passages get wrong, by the rules of the data's README."""
    text = re.sub(r"[^\S\n]+", " ", "\n".join(passage for path in paths for passage in passages(path)))
    lines = text.split("\n")
    wrong = [f"lacks {wanted!r}" for wanted in case.get("has", ()) if wanted not in text]
    wrong += [f"has {unwanted!r}" for unwanted in case.get("lacks", ()) if unwanted in text]
    for cells in case.get("rows", ()):
        if not re.search(".*".join(map(re.escape, cells)), text):
            wrong.append(f"no row {cells}")
    for cells in case.get("apart", ()):
        if any(all(cell in line for cell in cells) for line in lines):
            wrong.append(f"one line has {cells}")
    return wrong


def formats(data):
    """Each case's name, values and files."""
    for case in read_rows(data / "formats" / "cases.jsonl"):
        yield case["file"], case, [data / "formats" / "files" / case["file"]]


def faults(data):
    for pattern, case in FAULTS.items():
        yield pattern, case, sorted((data / "faults").glob(pattern))


def filings(data):
    return sorted((data / "real" / "filings" / "documents").glob("*.pdf"))


def score_cases(cases, data, wanted):
    results = []
    for name, case, paths in cases(data):
        if wanted(name):
            needs_ocr = case.get("needs_ocr") and not ocr.is_installed()
            wrong = ["needs the ocr extra"] if needs_ocr else misreadings(case, paths)
            results.append(not wrong)
            if wrong:
                print(f"{name}: {'; '.join(wrong)}")
    return f"{sum(results)} of {len(results)} pass", all(results)


def score_filings(data, wanted):
    texts = [text for path in filings(data) if wanted(path.name) for text in passages(path)]
    wrong = sum(bool(FIGURE_AS_NAME.search(text)) for text in texts)
    return f"{wrong} of {len(texts)} passages have a figure for a column name", not wrong


def plain_text(path):
    with closing(pdfium.PdfDocument(path.read_bytes())) as document:
        for page in document:
            with closing(page), closing(page.get_textpage()) as words:
                words.get_text_range()


def score_speed(data, wanted):
    seconds = {plain_text: 0.0, passages: 0.0}
    for path in filings(data):
        for read in seconds if wanted(path.name) else ():
            began = time.process_time()
            read(path)
            seconds[read] += time.process_time() - began
    plain, ours = seconds.values()
    if not plain:
        return "no file", True
    return f"{ours / plain:.1f} times PDFium's plain text ({ours:.1f} s of CPU)", ours <= SLOWEST * plain


CHECKS = {
    "formats": partial(score_cases, formats),
    "faults": partial(score_cases, faults),
    "filings": score_filings,
    "speed": score_speed,
}


def main():
    parser = arguments(__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(CHECKS), metavar="CHECKS")
    options = parser.parse_args()
    if unknown := set(options.only) - set(CHECKS):
        parser.error(f"no check is called {min(unknown)}; choose from {', '.join(CHECKS)}")

    def wanted(name):
        return not options.names or any(part in name for part in options.names)

    results = {check: CHECKS[check](options.data, wanted) for check in options.only}
    print_table(["check", "result"], [(check, result) for check, (result, _) in results.items()])
    return int(not all(passed for _, passed in results.values()))


if __name__ == "__main__":
    sys.exit(main())
