import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.agents.turn import SAMPLE_NOTICE
from graphcrew.answers.citations import supported_share
from graphcrew.answers.policy import NO_MODEL_NOTICE
from graphcrew.answers.rows import SOME_ROWS
from graphcrew.evaluation.intervals import is_clear, share
from graphcrew.evaluation.metrics import answer_of, answer_scores
from graphcrew.evidence import Citation
from graphcrew.state import WorkflowResult


@pytest.mark.parametrize(
    ("answer", "references", "scores"),
    [
        ("The Eiffel Tower.", ["eiffel tower"], (1, 1, 1)),
        ("It is in Paris, France", ["Lyon", "Paris"], (0, 2 / 6, 1)),
        ("Nobody knows", ["no"], (0, 0, 0)),
        ("Ada's ship", ["Ada"], (0, 2 / 3, 1)),
        ("首都は東京です", ["東京"], (0, 4 / 9, 1)),
        ("27.3", ["2.73"], (0, 0, 0)),
        ("$1,200.50.", ["1200.50"], (1, 1, 1)),
        ("", ["."], (0, 0, 0)),
    ],
)
def test_answers_are_scored_on_their_words(answer, references, scores):
    assert tuple(answer_scores(answer, references).values()) == pytest.approx(scores)


def test_a_quoted_table_is_supported_whatever_stands_around_its_rows():
    table = "| | | |\n|---|---|---|\n| Month | Opened | Shut |\n| July | 11 | 9 [1] |"
    answer = "\n\n".join(["**Yards:** Openings by month", table, SOME_ROWS, SAMPLE_NOTICE, NO_MODEL_NOTICE])
    source = Citation(number=1, passage_id="p", document="a.pdf", title="", location="", text="", quote="")
    result = WorkflowResult.model_construct(status="completed", answer=answer, citations=[source])
    assert supported_share(answer_of(result)) == 1


@given(st.text(), st.lists(st.text(), min_size=1))
def test_an_exact_match_is_the_strictest_score(answer, references):
    scores = answer_scores(answer, references)
    assert 0 <= scores["exact_match"] <= min(scores["f1"], scores["contains"]) <= 1


@given(st.lists(st.sampled_from([0, 0.25, 1]), min_size=1, max_size=30))
def test_an_interval_holds_its_figure_and_never_claims_certainty(scores):
    value, low, high, _ = share(scores)
    assert 0 <= low <= value <= high <= 1
    assert low < high


def test_a_small_lead_is_not_a_win():
    assert not is_clear([1, 1, 1] + [0] * 50)
    assert not is_clear([1] * 12 + [-1] * 8)
    assert is_clear([1] * 12 + [-1] + [0] * 50)
