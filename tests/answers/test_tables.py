from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from graphcrew.answers.tables import row_of, valid_tables

CELLS = st.lists(st.sampled_from(["a", "12", "", r"x \| y"]), min_size=1, max_size=4).filter(any)


def rendered_rows(text):
    rows = []
    for token in MarkdownIt("js-default").parse(text):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline" and token.level > 1:
            rows[-1].append(token.content.replace("|", r"\|"))
    return [row for row in rows if any(row)]


@given(st.lists(CELLS, min_size=1, max_size=5), st.booleans())
def test_any_rows_are_rendered_with_exactly_their_own_cells(rows, has_header):
    lines = list(map(row_of, rows))
    lines[1:1] = ["|---|"] * has_header
    text = valid_tables("\n".join(["Before", *lines, "After"]))
    assert {*map(tuple, rendered_rows(text))} == {*map(tuple, rows)}
    assert valid_tables(text) == text


def test_a_marker_moves_into_its_row_and_code_is_left_alone():
    assert valid_tables("| a | b |\n|---|---|\n| 1 | 2 | [3]") == "| a | b |\n|---|---|\n| 1 | 2 [3] |"
    assert valid_tables(code := "```\n| 1 | 2 |\n```") == code
