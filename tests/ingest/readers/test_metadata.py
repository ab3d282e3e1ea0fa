"""What and when each document is."""

from datetime import datetime

import docx
import pytest

from support import files
from support.files import documents_of


@pytest.mark.parametrize(
    ("name", "content", "date", "source"),
    [
        ("2029-01-01.md", "---\ndate: 2031-04-09T10:00:00Z\n---\nWords.", "2031-04-09", "document"),
        ("a.md", "+++\ndate = 2031-04-09\n+++\nWords.", "2031-04-09", "document"),
        ("a.md", "# Minutes\n\n**Date:** Wednesday, 9 April 2031\n\nWords.", "2031-04-09", "document"),
        ("a.md", "# Meeting of April 9, 2031\n\nWords.", "2031-04-09", "document"),
        (
            "a.html",
            "<meta property='article:published_time' content='2031-04-09'>Hi",
            "2031-04-09",
            "document",
        ),
        ("2031-04-09.md", "---\ndate: 2031\n---\nWords.", "2031-04-09", "name"),
        ("minutes/2031-04.txt", "Words.", "2031-04", "name"),
        ("a.md", "Due date: 2031-04-09\n\nIt was built on 3 May 1999.", None, None),
        ("a.jsonl", '{"text": "Words.", "created_at": "2031-04-09"}', "2031-04-09", "document"),
        ("a.txt", "Harbour Trust\nOban, 9 April 2031\n\nDear Ann,", "2031-04-09", "document"),
        (
            "a.html",
            '<script type="application/ld+json">{"datePublished": "2031-04-09"}</script>Hi',
            "2031-04-09",
            "document",
        ),
        ("a.csv", "Date,Item,Fee\n2031-04-09,Rope,4\n2031-05-01,Sail,9", None, None),
        ("a.py", 'date = "2031-04-09"', None, None),
        ("a.txt", "Ann Lee\nBirthday 3 May 1980", None, None),
        ("a.txt", "Ann Lee\nMarch 2011\nJoined.\nMay 2015\nLeft.", None, None),
        ("a.md", "The deadline is:\n\n5 May 2031", None, None),
        ("IMG_2034.txt", "Words.", None, None),
        ("FY2011-12.txt", "Words.", "2011", "name"),
        ("LICENSE", "Words.", None, None),
    ],
)
def test_a_date_comes_from_the_document_or_its_name_and_says_which(name, content, date, source):
    (document,) = documents_of(name, content)
    assert (document.date, document.date_source) == (date, source)


def test_the_time_of_saving_or_of_a_template_is_no_date():
    assert documents_of("a.docx", files.word("Words."))[0].date is None
    assert documents_of("a.xlsx", files.workbook({"A": [["Words"]]}))[0].date is None


@pytest.mark.parametrize(("saved_in", "date"), [(2031, "2031-04-09"), (2040, None)])
def test_words_properties(saved_in, date):
    document = docx.Document()
    document.add_paragraph("Words.")
    stated = document.core_properties
    stated.title, stated.author = "Tides", "Ann"
    stated.created, stated.modified = datetime(2031, 4, 9), datetime(saved_in, 5, 1)
    (found,) = documents_of("a.docx", files.saved(document))
    assert (found.title, found.kind, found.date, found.fields["author"]) == ("Tides", "docx", date, "Ann")


@pytest.mark.parametrize(
    ("front_matter", "fields"),
    [
        ("tags: [sea, 1.10]\nowner: {name: no}", {"tags": ["sea", "1.10"], "owner.name": "no"}),
        ("title: Tides: a guide\nowner: Ann", {"title": "Tides: a guide", "owner": "Ann"}),
    ],
)
def test_front_matter_keeps_its_values_as_typed(front_matter, fields):
    assert documents_of("a.md", f"---\n{front_matter}\n---\nWords.")[0].fields == fields


def test_a_rows_other_columns_are_its_fields():
    (row,) = documents_of("a.csv", "Tickets\nid,text,owner,Date\nT-7,It leaks.,Ann,9 April 2031")[1:]
    assert (row.name, row.date) == ("a.csv#T-7", "2031-04-09")
    assert row.fields == {"id": "T-7", "owner": "Ann", "Date": "9 April 2031"}
    (row,) = documents_of("a.jsonl", '{"text": "It leaks.", "tags": ["pump", "urgent"]}')
    assert row.fields == {"tags": ["pump", "urgent"]}


def test_aliases_do_not_multiply_front_matter():
    lists = "".join(f"k{n}: *l\n" for n in range(300))
    page = f"---\na: &a {'word ' * 50}\nl: &l [{'*a,' * 900}]\n{lists}---\nWords."
    assert len(repr(documents_of("a.md", page)[0].fields)) < 3 * len(page)


@pytest.mark.parametrize(
    ("name", "content", "date"),
    [
        ("a.md", "# Rules\n\nEffective from 9 April 2031", "2031-04-09"),
        ("a.md", "# News\n\n*Posted on April 9, 2031 by Ann*", "2031-04-09"),
        ("a.md", "## Part\n\nWords.\n\n" * 9 + "**Version Effective Date:** April 9, 2031", "2031-04-09"),
        ("a.md", "## Part\n\nWords.\n\n" * 30 + "Dernière mise à jour : 9 avril 2031", "2031-04-09"),
        ("a.md", "# 规则\n\n生效日期：2031年4月9日", "2031-04-09"),
        ("a.md", "## Part\n\nWords.\n\n" * 4 + "Effective 2030-01-01\n\nEffective 2031-04-09", None),
        ("a.txt", 'This Lease (the "Lease") is made as of the 9th day of April, 2031 by Ann.', "2031-04-09"),
        ("a.txt", "This Amendment to the Lease dated 1 May 2020 is made on 9 April 2031.", "2031-04-09"),
        ("a.txt", "This boat was made on 9 April 2031.", None),
        ("a.txt", "BAIL\n\nFait à Lyon, le 9 avril 2031", "2031-04-09"),
        ("a.txt", "CONTRATO\n\nEn Sevilla, a 9 de abril de 2031", "2031-04-09"),
        ("a.txt", "LEASE\nCommencement Date: 9 April 2031", "2031-04-09"),
        ("a.md", "# Regeln\n\nStand: 09.04.2031", "2031-04-09"),
        ("a.md", "---\nlast_modified: 2031-04-09\n---\nWords", "2031-04-09"),
        ("a.jsonl", '{"text": "Words", "publishedAt": "2031-04-09T01:00:00Z"}', "2031-04-09"),
        ("a.jsonl", '{"text": "Words", "meta": {"date": "2031-04-09"}}', "2031-04-09"),
        ("a.jsonl", '{"text": "Words", "timestamp": 1933495200000}', "2031-04-09"),
        ("a.html", '<p>Words <time class="published" datetime="2031-04-09">today</time>', "2031-04-09"),
        ("a.html", '<p>The fair is <time datetime="2031-04-09">soon</time>', None),
    ],
)
def test_a_date_is_found_as_people_and_programs_label_it(name, content, date):
    assert documents_of(name, content)[0].date == date
