import re

from hypothesis import given
from hypothesis import strategies as st

from graphcrew.answers.numbering import Numbering
from graphcrew.evidence import Citation, Cited, Passage


def citing(passage_ids, quote="two"):
    """A text in which each marker follows the id of its passage, numbered from 1."""
    numbered = list(enumerate(passage_ids, 1))
    place = {"document": "a.md", "location": "line 1", "text": "one two three four", "quote": quote}
    return Cited(
        text=" ".join(f"{id_} [{number}]" for number, id_ in numbered),
        citations=[Citation(number=number, passage_id=id_, **place) for number, id_ in numbered],
    )


@given(st.lists(st.lists(st.sampled_from("abcdef"), unique=True)))
def test_joined_texts_keep_each_marker_on_its_own_passage(parts):
    joined = Numbering().join(map(citing, parts))

    passages = {citation.number: citation.passage_id for citation in joined.citations}
    assert [passages[int(n)] for n in re.findall(r"\[(\d+)\]", joined.text)] == re.findall(
        "[a-f]", joined.text
    )
    assert list(passages) == list(range(1, len({id_ for part in parts for id_ in part}) + 1))


def test_two_quotes_from_one_passage_become_one_and_code_is_left_alone():
    second = citing("ba", quote="four")
    joined = Numbering().join(
        [citing("a"), second.model_copy(update={"text": f"{second.text} `x[1]`"})], "; "
    )
    assert joined.text == "a [1]; b [2] a [1] `x[1]`"
    assert [citation.quote for citation in joined.citations] == ["two three four", "four"]


def test_an_excerpt_does_not_hide_the_whole_passage():
    whole = Passage(passage_id="a", document="a.md", location="line 1", text="Ann flies. She is 41.")
    excerpt = whole.model_copy(update={"text": "Ann flies."})
    numbering = Numbering()

    assert "41" not in numbering.show([excerpt], 100)
    assert "[1] a.md | line 1\nAnn flies. She is 41." in numbering.show([excerpt, whole], 100)
    assert numbering.show([excerpt, whole], 100) == ""
    assert numbering.checked("Ann is 41 [1].").unsupported == []


def test_two_excerpts_of_one_passage_are_both_shown_and_can_both_be_cited():
    whole = Passage(passage_id="a", document="a.md", location="line 1", text="Ann is 41.\nWell.\nBo is 7.")
    numbering = Numbering()
    numbering.show([whole.excerpt([(0, 10)])], 100)
    assert "[1] a.md | line 3\nBo is 7." in numbering.show([whole.excerpt([(17, 25)])], 100)
    assert numbering.checked("Ann is 41 [1]. Bo is 7 [1].").unsupported == []
