"""What each document is, and which ones a filter leaves."""

import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from graphcrew.errors import InputError
from graphcrew.filters import Filters
from graphcrew.index.records import Document, TextUnit
from support.indexes import index_of_documents

ACCENTED = unicodedata.normalize("NFD", "Règles [v2].md")
DOCUMENTS = {
    "reports/2031.pdf": {"kind": "pdf", "date": "2031", "date_source": "name"},
    "reports/old/a b.md": {"date": "2030-12-31", "fields": {"Owner": "Ann", "tags": ["x", "Straße"]}},
    "mail/1.eml": {"date": "2031-04-09", "fields": {"from": "Ann Lee <ann@example.org>"}},
    "rows.jsonl#a/1": {"file": "rows.jsonl", "date": "2031-05", "fields": {"owner": "bo"}},
    "rows.jsonl#2": {"file": "rows.jsonl", "title": "Second"},
    "#1 C#.md": {},
    ACCENTED: {},
}
NAMES = list(DOCUMENTS)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = []
    for name, details in DOCUMENTS.items():
        units = tuple(TextUnit(f"{name}{part}", name, "", "line 1", "Maren Holt steers.") for part in "ab")
        documents.append(replace(Document(name, name, "", units, file=name), **details))
    return index_of_documents(tmp_path_factory.mktemp("catalog"), documents)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"documents": "REPORTS"}, [0, 1]),
        ({"documents": "./reports/old/a b.md"}, [1]),
        ({"documents": ["reports/", "!old/"]}, [0]),
        ({"documents": ["!*.md"]}, [0, 2, 3, 4]),
        ({"documents": ["*.jsonl", "*.eml"]}, [2, 3, 4]),
        ({"documents": "rows.jsonl#2"}, [4]),
        ({"documents": ["#1 C#.md", "règles [v2].md"]}, [5, 6]),
        ({"where": {"owner": ["ANN", "bo"]}}, [1, 3]),
        ({"where": {"owner": "ann", "tags": "STRASSE"}}, [1]),
        ({"where": {"from": "ann@example.org"}}, [2]),
        ({"where": {"from": "ann lee"}}, [2]),
        ({"where": {"kind": ".PDF"}}, [0]),
        ({"where": {"title": "second"}}, [4]),
        ({"since": "2031"}, [0, 2, 3]),
        ({"until": "2030"}, [1]),
        ({"since": "2031-04-09", "until": "2031-04-09"}, [0, 2]),
        ({"since": "2031-05-31", "documents": "rows.jsonl"}, [3]),
    ],
)
def test_filters_choose_documents_and_their_passages(index, filters, expected):
    rows = index.within(Filters.of(**filters)).lexicon.inside.nonzero()[0]
    assert [index.passage(row).document for row in rows] == [NAMES[at] for at in expected for _ in "ab"]
    assert index.catalog.no_match(Filters.of(**filters)) is None


PARTS = st.sampled_from(["*", "**", "reports", "old", "*.md", "?.eml", "[a-m]*", "a b.md"])


@given(st.lists(st.lists(PARTS, min_size=1, max_size=3).map("/".join), min_size=1, max_size=3))
def test_patterns_mean_what_they_do_in_gitignore(index, patterns):
    spec = GitIgnoreSpec.from_lines(patterns)
    expected = [spec.match_file(DOCUMENTS[name].get("file", name).lower()) for name in NAMES]
    assert index.catalog.select(Filters.of(documents=patterns)).tolist() == expected


@pytest.mark.parametrize("pattern", ["reports\\", "!", "[z-a]"])
def test_a_wrong_pattern_is_refused(index, pattern):
    with pytest.raises(InputError, match="gitignore"):
        index.within(Filters.of(documents=pattern))


def test_a_document_keeps_its_details(index):
    catalog = index.catalog
    info = catalog.info(catalog.find("reports/old/a b.md"))
    assert (info.date, info.fields, info.passages) == ("2030-12-31", DOCUMENTS[info.name]["fields"], 2)
    assert index.passage(catalog.rows(1)[0]).date == "2030-12-31"
    assert (len(catalog), catalog.find("none"), catalog.select(Filters())) == (len(NAMES), None, None)
