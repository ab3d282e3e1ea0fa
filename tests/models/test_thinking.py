import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.models.chat.thinking import Answer

PIECES = ["<think>", "</think>", "<thought>", "</thought>", "<", "</th", "ink>", "\n", " ", "a", "`", ">"]


def shown(pieces, **options):
    """What a reader is left with, and everything that was on the screen at some time."""
    answer, draft, ever = Answer(**options), "", ""
    for piece in pieces:
        void, text = answer.add(piece)
        draft, ever = ("" if void else draft) + text, ever + text
    rest = answer.rest()
    assert draft + rest == answer.text
    return answer.text, ever + rest


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("\n<think>\nBoth?\n</think>\n\nAda", "Ada"),
        ("<thought>Both?</thought>Ada", "Ada"),
        ("<think>Cut off in mid", ""),
        ("1 < 2 and <b>3</b> <", "1 < 2 and <b>3</b> <"),
        ("It ends with `</think>`.", "It ends with `</think>`."),
        ("It writes <think> and </think> around it.", "It writes <think> and </think> around it."),
    ],
)
def test_only_the_answer_is_ever_shown(reply, text):
    assert shown(reply) == shown([reply]) == (text, text)


def test_thinking_with_no_opening_tag_is_held_if_expected_and_withdrawn_if_not():
    assert shown("Both?</think>\nAda", expected=True) == ("Ada", "Ada")
    assert shown("Both?</think>\nAda") == ("Ada", "Both?Ada")


def test_a_tag_that_the_prompt_holds_may_be_quoted():
    assert shown("It ends at </think> [1].", quoted=True)[0] == "It ends at </think> [1]."


@given(st.lists(st.sampled_from(PIECES), max_size=12), st.booleans(), st.booleans())
def test_how_a_reply_is_cut_into_pieces_changes_nothing(pieces, expected, quoted):
    reply = "".join(pieces)
    assert len({shown(each, expected=expected, quoted=quoted)[0] for each in (pieces, reply, [reply])}) == 1
