"""Listing, reading, counting and querying, as an agent does over MCP."""

import json
from decimal import Decimal

import pytest

from graphcrew import InputError
from graphcrew.answers.citations import check_citations
from graphcrew.clients.knowledge import KnowledgeClient
from graphcrew.evidence import Passage
from graphcrew.search.sql import sandbox as sql
from graphcrew.settings import Settings

ORDERS = [(10_000 + n, ("north", "south")[n % 2], Decimal(n * 37 % 1000) / 100) for n in range(600)]
FILLER = " ".join(f"Step {n} of the drill is to check valve {n}." for n in range(120))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    home = tmp_path_factory.mktemp("tools")
    files = {
        "minutes/2031-03-04.md": "# March\n\nThe harbour dues rise. Harbour\ndues fund the quay.\n",
        "minutes/2031-05-06.md": "---\nowner: ann\n---\n# May\n\nThe harbour dues stay (a+b).\n",
        "guide.md": f"# Guide\n\n## Fire drill\n\n{FILLER}\n\n## Flood\n\nGo uphill.\n\n### Boats\n\nTie up.",
        "fees.csv": 'boat,fee,due\nSkua,"$1,200.50",$5\nTern,$ -,"$2,000"\nAuk,($0.25),pending\n'
        'Total,"$1,200.25",\n',
        "log.html": "<h1>Log</h1><table><tr><th>Berth</th><th>Tonnage</th></tr>"
        + "".join(f"<tr><td>Pier {n}</td><td>{n * 7}</td></tr>" for n in range(300))
        + "</table><p>Ann’s <b>spare</b> key is re_hung.</p>",
        "tickets.csv": "id,text,owner\n"
        + "".join(f"{n},Lamp {n} is out.,{'bo' if n % 3 else 'cy'}\n" for n in range(600)),
        "orders.csv": "id,region,amount\n" + "".join(f"{a},{b},{c:.2f}\n" for a, b, c in ORDERS),
    }
    for name, text in files.items():
        (home / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "docs" / name).write_text(text)
    return KnowledgeClient(Settings(home=home, docs=home / "docs", _env_file=None))


async def test_the_latest_document_comes_first_with_its_date_and_fields(client):
    listed = await client.call("list_documents", {"sort": "newest", "documents": ["*.md"]})
    assert [each["date"] for each in listed["documents"]] == ["2031-05-06", "2031-03-04", None]
    assert listed["documents"][0]["fields"] == {"owner": "ann"}
    assert "minutes/2031-05-06.md, dated 2031-05-06 (title: May; owner: ann)" in listed["sources"][0]["text"]


async def test_pages_of_a_list_are_small_and_hold_each_document_once(client):
    names, offset = [], 0
    while offset is not None:
        page = await client.call("list_documents", {"offset": offset, "limit": 1000, "search": "TICKETS"})
        assert len(json.dumps(page)) < 25_000
        names, offset = names + [each["name"] for each in page["documents"]], page["next_offset"]
    assert len(set(names)) == len(names) == page["total"] == 600


async def test_a_document_is_read_by_outline_section_and_range(client):
    start = await client.call("read_document", {"document": "Guide", "limit": 1})
    assert [each["heading"] for each in start["outline"]] == ["Fire drill", "Flood", "Flood > Boats"]
    flood = await client.call("read_document", {"document": "guide.md", "section": "flood"})
    assert [each["text"] for each in flood["sources"]] == ["## Flood\n\nGo uphill.", "### Boats\n\nTie up."]
    on = await client.call("read_document", {"document": "guide.md", "offset": start["outline"][1]["offset"]})
    assert on["sources"] == flood["sources"]
    assert on["next_offset"] is None


async def test_every_match_is_counted_once(client):
    found = await client.call("find_text", {"text": "harbour dues", "limit": 1})
    assert found["documents"] == [
        {"document": "minutes/2031-03-04.md", "matches": 2},
        {"document": "minutes/2031-05-06.md", "matches": 1},
    ]
    assert (found["total"], found["next_offset"]) == (3, 1)
    totals = {"Fire drill": 1, "check valve": 120, "(a+b)": 1, "d.es": 0, "north": 300}
    assert {text: (await client.call("find_text", {"text": text}))["total"] for text in totals} == totals
    assert (await client.call("find_text", {"text": "valve 1", "whole_words": True}))["total"] == 1


async def test_matches_come_as_lines_and_documents_take_turns(client):
    _, *sources = (await client.call("find_text", {"text": "valve 7 ", "whole_words": True}))["sources"]
    assert [each["text"] for each in sources] == ["Step 7 of the drill is to check valve 7."]
    _, flood = (await client.call("find_text", {"text": "uphill"}))["sources"]
    assert (flood["text"], flood["location"]) == ("Go uphill.", "Flood, line 9")
    _, *sources = (await client.call("find_text", {"text": "the", "limit": 3}))["sources"]
    assert len({each["document"] for each in sources}) == 3


async def test_a_table_s_header_counts_once_and_formatting_hides_no_match(client):
    assert (await client.call("read_document", {"document": "log.html"}))["total"] > 1
    totals = {
        "Tonnage": 1,
        "region": 1,
        "region: north": 300,
        "Pier": 300,
        "Ann's spare key": 1,
        "re_hung": 1,
    }
    assert {text: (await client.call("find_text", {"text": text}))["total"] for text in totals} == totals


async def test_formatted_amounts_add_up_without_their_total_and_keep_their_currency(client):
    statement = "SELECT sum(fee), sum(TRY_CAST(due AS DOUBLE)) FROM t"
    result = await client.call("query_table", {"document": "fees.csv", "sql": statement})
    assert result["rows"] == [[1200.25, 2005]]
    assert '"fee" is in $.' in result["sources"][0]["text"]
    left_out, as_text = result["notices"]
    assert "Total | $1,200.25" in left_out
    assert "'pending'. Convert it with TRY_CAST" in as_text
    with pytest.raises(InputError, match=r"sum\(VARCHAR\).*holds 'pending'"):
        await client.call("query_table", {"document": "fees.csv", "sql": "SELECT sum(due) FROM t"})


async def test_a_total_over_all_rows_is_exact_and_supports_an_answer(client):
    total = sum(amount for _, _, amount in ORDERS)
    result = await client.call(
        "query_table", {"document": "orders.csv", "sql": "SELECT sum(amount) AS total FROM t"}
    )
    assert result["rows"] == [[float(total)]]
    source = Passage(**result["sources"][0])
    assert "SELECT sum(amount)" in source.text
    assert not check_citations(f"The total of the orders is {total:,} [1].", [source]).unsupported
    assert check_citations(f"The total of the orders is {total + 91:,} [1].", [source]).unsupported


async def test_a_query_sees_typed_columns_and_only_the_rows_in_scope(client):
    described = await client.call("query_table", {"document": "orders.csv"})
    assert [each["type"] for each in described["columns"]] == ["BIGINT", "VARCHAR", "DECIMAL(38,2)"]
    assert (described["table_rows"], described["rows"][1]) == (600, [10_001, "south", 0.37])
    ask = {
        "document": "tickets.csv",
        "sql": "SELECT owner, count(*) FROM t GROUP BY 1",
        "where": {"owner": "cy"},
    }
    assert (await client.call("query_table", ask))["rows"] == [["cy", 200]]


async def test_a_long_result_is_paged(client):
    ask = {"document": "orders.csv", "sql": "WITH o AS (FROM t) SELECT id FROM o ORDER BY id"}
    first = await client.call("query_table", ask)
    second = await client.call("query_table", ask | {"offset": first["next_offset"]})
    assert [row[0] for row in first["rows"] + second["rows"]] == list(range(10_000, 10_400))
    assert (
        "from its row 591 on"
        in (await client.call("query_table", ask | {"offset": 590}))["sources"][0]["text"]
    )


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("DELETE FROM t", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("COPY t TO 'out.csv'", "one SELECT"),
        ("FROM read_text('t.parquet')", "not allowed"),
        ("FROM 't.parquet'", "no table"),
        ("WITH \"t.parquet\" AS (FROM 't.parquet') FROM 't.parquet'", "query failed"),
        ("FROM duckdb_settings", "no table"),
        ("WITH pg_settings AS (FROM pg_settings) FROM pg_settings", "reserved"),
        ("FROM (WITH duckdb_databases AS (FROM t) SELECT 1), DuckDB_databases", "reserved"),
        ("SELECT json_serialize_plan('FROM pg_settings')", "one SELECT"),
        ("SELECT sleep_ms(60000)", "one SELECT"),
        (
            "WITH \"memory://t.parquet\" AS (FROM 'memory://t.parquet') FROM 'memory://t.parquet'",
            "query failed",
        ),
        ('SELECT "amont" FROM t', '"amount"'),
        ("SELECT repeat('x', 3000000000)", "limit|large|size"),
        ("SELECT " + ", ".join(["repeat('x', 900)"] * 40), "Select fewer columns"),
    ],
)
async def test_a_query_can_only_read_its_table(client, statement, cause):
    with pytest.raises(InputError, match=cause):
        await client.call("query_table", {"document": "orders.csv", "sql": statement})


async def test_an_endless_query_is_stopped(client, monkeypatch):
    monkeypatch.setattr(sql, "MAX_SECONDS", 1)
    endless = "SELECT sum(a.amount * b.amount + c.id * d.id) FROM t a, t b, t c, t d"
    with pytest.raises(InputError, match="limit of 1 s"):
        await client.call("query_table", {"document": "orders.csv", "sql": endless})


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("local_search", {"query": "valve drill north harbour"}),
        ("global_search", {"query": "What are the main themes?"}),
        ("search_knowledge_graph", {"query": "valve drill north harbour"}),
        ("list_documents", {}),
        ("list_entities", {}),
        ("find_text", {"text": "the"}),
    ],
)
async def test_no_tool_shows_what_is_out_of_scope(client, tool, arguments):
    shown = json.dumps(await client.call(tool, arguments | {"since": "2031-04"}))
    assert not [name for name in ("guide.md", "orders.csv", "2031-03-04", "quay") if name in shown]


@pytest.mark.parametrize("tool", ["read_document", "query_table"])
async def test_a_document_out_of_scope_cannot_be_opened(client, tool):
    with pytest.raises(InputError, match=r"no document 'orders\.csv' in scope"):
        await client.call(tool, {"document": "orders.csv", "documents": "minutes/"})


async def test_an_unknown_argument_and_an_empty_scope_are_named(client):
    result = await client.call("local_search", {"query": "harbour dues", "folder": "minutes"})
    assert any("ignored 'folder'" in line for line in result["context"]["notices"])
    listed = await client.call("list_documents", {"where": {"owner": "zed"}})
    assert listed["total"] == 0
    assert "No document matches" in listed["notices"][0]
    assert "ann" not in listed["notices"][0]
