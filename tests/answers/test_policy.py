import asyncio
import threading

import pytest

from graphcrew.answers import policy
from graphcrew.answers.policy import NOT_IN_DOCUMENTS, final_answer, read_reply
from graphcrew.evidence import Passage, SearchResult
from graphcrew.settings import Settings

QUESTION = "How many characters does the text field hold?"
TEXTS = ["The text field does not hold more than 255 characters.", "Ada Okoro wrote the form."]
PASSAGES = [
    Passage(passage_id=f"p{n}", document=f"{n}.md", location="line 1", text=text, date="2031-04")
    for n, text in enumerate(TEXTS)
]


def answer(reply, question=QUESTION):
    results = [SearchResult(query=question, search_type="local", sources=PASSAGES)]
    return asyncio.run(final_answer(reply, question, PASSAGES, results, Settings()))


@pytest.mark.parametrize(
    "reply",
    [
        "The text field does not hold more than 255 characters [1].",
        "The text field does not hold more than 255 characters.",
        "Ada Okoro wrote it [1, 2]. The passages do not state her age.",
        "The documents do not mention a limit on lines, but it holds 255 characters [1].",
        "It holds 255 characters [1].\n\nNO_EVIDENCE for the rest.",
        "Zed Quill doubled it to 999 characters [1].",
    ],
)
@pytest.mark.parametrize("question", [QUESTION, "How do volcanoes erupt?"])
def test_a_reply_that_cites_a_passage_is_kept_whatever_it_says(reply, question):
    final = answer(reply, question)
    assert (final.status, final.quoted) == ("completed", False)
    assert final.cited.text.startswith(reply[:18]) and "NO_EVIDENCE" not in final.cited.text
    assert final.cited.citations[0].date == "2031-04"


@pytest.mark.parametrize(
    "reply",
    [
        "NO_EVIDENCE",
        "**No_Evidence** [1]",
        "<no_evidence> None </no_evidence>",
        "NO_EVIDENCE. There is nothing on that.",
        "I'm sorry, but the provided passages do not say.",
        "I could not find this in the documents.",
        r"NO\_EVIDENCE",
        "NO EVIDENCE",
        "I don't know.",
        "Sorry, I have no idea how many characters it holds.",
        "Sorry, I do not know how many characters the text field holds.",
        "I'm not sure how many characters the text field can hold.",
        "Das weiß ich nicht.",
    ],
)
def test_a_refusal_is_no_evidence(reply):
    final = answer(reply)
    assert (final.status, final.cited.text) == ("no_evidence", NOT_IN_DOCUMENTS)


@pytest.mark.parametrize(
    "reply",
    [
        "The passages do not state a limit on lines, but the field holds 255 characters.",
        "I cannot say how many lines it holds, but the field holds 255 characters.",
        "The documents do not allow more than 255 characters.",
        "The context field does not hold more than 300 characters.",
    ],
)
def test_an_answer_with_no_marker_is_not_taken_for_a_refusal(reply):
    assert answer(reply).cited.text.startswith(reply[:-1])


@pytest.mark.parametrize("reply", ["Yes.", "Okoro"])
def test_a_short_answer_with_no_marker_stands(reply):
    assert answer(reply).status == "completed"


def test_a_refusal_may_say_what_was_found():
    final = answer("NO_EVIDENCE. They say only that Ada Okoro wrote the form [2].")
    assert (final.status, len(final.cited.citations)) == ("no_evidence", 1)
    assert final.cited.text == f"{NOT_IN_DOCUMENTS}\n\nThey say only that Ada Okoro wrote the form [2]."


def test_our_word_for_a_refusal_stays_where_a_passage_has_it():
    passages = [PASSAGES[0].model_copy(update={"text": "The status is then `no_evidence`."})]
    assert read_reply("It is `no_evidence` [1].", passages).text == "It is `no_evidence` [1]."
    assert read_reply("NO_EVIDENCE", passages) == "declined"


@pytest.mark.parametrize(
    "reply",
    [
        *("", "[1]", "【1†L2】.", "[cite_start][cite: 1]", "<passage>\n[9]\n</passage>"),
        'Let me look.\n<tool_call>{"name": "x"}',
        '```json\n{"name": "local_search", "parameters": {"query": "limit"}}\n```',
        '[TOOL_CALLS]local_search{"query": "limit"}',
    ],
)
def test_a_reply_that_says_nothing_gives_way_to_quotations(reply):
    final = answer(reply)
    assert (final.status, final.quoted, final.cited) == ("partial", True, answer(None).cited)
    assert "255" in final.cited.text and "no answer" in final.problem


def test_a_reply_that_cites_nothing_is_kept_only_where_there_is_evidence():
    assert answer("It holds 300.").cited.unsupported == ["It holds 300."]
    assert answer("Magma rises.", "How do volcanoes erupt?").status == "no_evidence"


async def test_replies_that_wait_for_the_reranker_hold_up_no_other(monkeypatch):
    reranked = threading.Event()
    monkeypatch.setattr(policy, "extractive_answer", lambda *_: reranked.wait() and None)
    given = QUESTION, PASSAGES, [SearchResult(query=QUESTION, search_type="local", sources=PASSAGES)]
    uncited = asyncio.gather(*(final_answer("Zebras hold 7.", *given, Settings()) for _ in range(64)))
    try:
        await asyncio.sleep(0.1)
        cited = await asyncio.wait_for(final_answer("It holds 255 characters [1].", *given, Settings()), 30)
        assert cited.status == "completed" and not uncited.done()
    finally:
        reranked.set()
    assert {each.status for each in await uncited} == {"no_evidence"}
