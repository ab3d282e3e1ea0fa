"""With no chat model, a list of the rows that have a value is whole, or says that it is not."""

import json
import re

import pytest

from graphcrew import Workflow
from graphcrew.answers.rows import SOME_ROWS, whole_list
from graphcrew.evidence import Citation, Cited
from support import files

SUPPLIERS = [(f"Firm{n}", "Oban" if n % 4 else "Port Ellen", 100 + n) for n in range(160)]
IN_TOWN = [name for name, town, _ in SUPPLIERS if town == "Port Ellen"]
FORMS = {
    "suppliers.csv": "Supplier,Town,Spend\n" + "".join(f"{a},{b},{c}\n" for a, b, c in SUPPLIERS),
    "suppliers.md": "|Supplier|Town|Spend|\n|-|-|-|\n" + "".join(f"|{a}|{b}|{c}|\n" for a, b, c in SUPPLIERS),
    "suppliers.json": json.dumps([{"Supplier": a, "Town": b} for a, b, _ in SUPPLIERS]),
}


async def answer(name, folder):
    docs = files.write_files(folder / "docs", {name: FORMS[name]})
    async with Workflow("single", docs=docs, home=folder) as workflow:
        return await workflow.run("List all suppliers in Port Ellen.")


@pytest.mark.parametrize("name", ["suppliers.csv", "suppliers.md"])
async def test_every_row_with_the_value_is_listed(name, tmp_path):
    result = await answer(name, tmp_path)
    assert (result.status, re.findall(r"Firm\d+", result.answer)) == ("completed", IN_TOWN)
    assert "40 of the 160 rows" in result.answer
    assert re.findall(r"Firm\d+", result.citations[0].text) == IN_TOWN


async def test_rows_that_sql_cannot_read_do_not_pass_for_all(tmp_path):
    result = await answer("suppliers.json", tmp_path)
    assert (result.status, SOME_ROWS in result.answer) == ("completed", True)


async def test_a_question_about_one_row_gets_no_list():
    rows = [f"Supplier: {name}; Town: Oban" for name in ("Alder Ropes", "Fir Fuel", "Oak Nets")]
    cited = Citation(number=1, document="a.csv", passage_id="a", quote="", parts=rows, location="rows 2-4")
    quoted = Cited(text="", citations=[cited])
    assert await whole_list("Who sells ropes in Oban?", quoted, query=None) is None


async def test_one_row_of_each_of_two_tables_is_no_list():
    place = {"document": "a.xlsx", "passage_id": "a", "quote": "", "location": "rows 2-4"}
    citations = [
        Citation(number=number, title=f"a > {year}", parts=[f"| Fares | {number} |"], **place)
        for number, year in enumerate((2030, 2031), 1)
    ]
    assert await whole_list("How high were fares?", Cited(text="", citations=citations), query=None) is None
