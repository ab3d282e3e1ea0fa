"""A scripted model for surveys. It reads a document by looking for lines such as "Rent: 900 EUR"."""

import re

from .research import researcher

LEASES = {
    "flats/elm.md": "# Elm Street\n\nRent: 900 EUR\n\nPets: yes\n\nSigned: 2031-04-09\n\nTenants: Ada, Bo",
    "flats/oak.md": "# Oak Lane\n\nRent: 1,250.50 EUR\n\nPets: no\n\nSigned: 2030-01-15\n\nTenants: Cy",
    "shops/ash.md": "# Ash Square\n\nRent: 2000 USD\n\nThe shop sells bread.",
    "shops/yew.md": "# Yew Court\n\nRent: 700 EUR\n\nPets: yes\n\nSigned: 2029-06",
}
COLUMNS = ["rent:number=What is the rent?", "pets:boolean=Are pets allowed?"]
PLAN = {
    "kind": "table",
    "columns": [
        {"name": "pets", "type": "boolean", "question": "Are pets allowed?"},
        {"name": "rent", "type": "number", "question": "What is the rent?"},
    ],
    "conditions": [{"column": "pets", "operator": "is", "value": "yes"}],
    "totals": [{"function": "sum", "column": "rent"}],
    "sort_by": "rent",
}
WHICH = "Which leases allow pets?"


def write_documents(folder, documents):
    for name, text in documents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def documents_in(request):
    """The name and text of each document of a reading call."""
    return re.findall(
        r"<document>\nDocument \d+: ([^|\n]*[^|\n ])[^\n]*\n(.*?)\n</document>", request.last, re.S
    )


def columns_in(request):
    return dict(re.findall(r"^- (\w+) \((.*?)\)", request.system, re.MULTILINE))


def reading(request):
    cells = []
    for number, (_, text) in enumerate(documents_in(request), 1):
        for column, form in columns_in(request).items():
            lines = list(re.finditer(rf"^{column}: (.*)", text, re.IGNORECASE | re.MULTILINE))
            found = [
                (line[0], value)
                for line in lines
                for value in (line[1].split(", ") if form == "a list" else [line[1]])
            ]
            cells += [
                {"document": number, "column": column, "quote": quote, "value": value, "remark": ""}
                for quote, value in found or [("", None)]
            ]
    return {"cells": cells}


def surveyor(**replies):
    script = {"router": "survey", "SurveyPlan": PLAN, "Cells": reading, "writing": "So it is [1].", **replies}
    return researcher(**script)


def readings(server):
    return [request for request in server.requests if request.schema == "Cells"]
