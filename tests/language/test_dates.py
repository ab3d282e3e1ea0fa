"""Dates as people write them, in text and in the names of files."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.language.dates import date_in_name, dates_in


@pytest.mark.parametrize(
    ("text", "periods"),
    [
        ("Signed on March 4, 2031 and 9th of April 2031.", ["2031-03-04", "2031-04-09"]),
        ("From Sept. 2030 until 2032", ["2030-09", "2032"]),
        ("2031-04-09T10:00, 2031/4/9 and 2031-04", ["2031-04-09", "2031-04-09", "2031-04"]),
        ("am 3. Oktober 2031, le 1er août 2031, 2031年4月9日", ["2031-10-03", "2031-08-01", "2031-04-09"]),
        ("25/03/2031, 03/25/2031, 03.04.2031", ["2031-03-25", "2031-03-25", "2031-04-03"]),
        (
            "9 апреля 2031 г., 9 kwietnia 2031, 9. dubna 2031, 9 Nisan 2031, 2031. április 9.",
            ["2031-04-09"] * 5,
        ),
        ("٩ أبريل ٢٠٣١, 9 अप्रैल 2031, ngày 9 tháng 4 năm 2031, 令和13年４月９日", ["2031-04-09"] * 4),
        ("3. Okt 2031, 1º de mayo del 2031, 3 maj 2031", ["2031-10-03", "2031-05-01", "2031-05-03"]),
        ("this 1st day of December, 2031; 于2031年完成", ["2031-12-01", "2031"]),
        ("5 out of 2031, Wal-Mart 2031, the 15 Pro 2031", ["2031"] * 3),
        ("03/04/2031", ["2031"]),
        ("$2031, 1.2031, 20310, A2031 and 2031,500", []),
        ("2030-2031", ["2030", "2031"]),
    ],
)
def test_dates_in_text(text, periods):
    assert [mention.period for mention in dates_in(text)] == periods


@pytest.mark.parametrize(
    ("path", "period"),
    [
        ("minutes/2031-04-09.md", "2031-04-09"),
        ("2029/board_2031_04.md", "2031-04"),
        ("scan20310409.pdf", "2031-04-09"),
        ("Report 9 April 2031.docx", "2031-04-09"),
        ("ACME_2031Q2_10Q.pdf", "2031"),
        ("budget2031.xlsx", "2031"),
        ("posts/2031/04/09/tides.md", "2031-04-09"),
        ("2031/notes.md", "2031"),
        ("invoice-1742.pdf", None),
        ("9f2031ab.txt", None),
        ("release-15-20.html", None),
    ],
)
def test_dates_in_names(path, period):
    assert date_in_name(path) == period


@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%d.%m.%Y", "%d-%b-%Y"]),
)
def test_a_day_is_found_at_its_place_however_it_is_written(day, form):
    written = day.strftime(form)
    assert dates_in(f"Due {written}.") == [(day.isoformat(), 4, 4 + len(written))]
