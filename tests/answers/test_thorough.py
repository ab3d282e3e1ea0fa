import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.answers.context import quoted
from graphcrew.answers.thorough import MAX_BATCHES, map_batches
from graphcrew.evidence import Passage, SearchContext, SearchResult, Theme
from graphcrew.language.tokens import count_tokens

BATCH = 200


def evidence(count):
    """Sites in two themes, about four to a batch."""
    sources = [
        Passage(
            passage_id=str(n),
            document=f"site{n}.md",
            location="line 1",
            score=1 - n / count,
            text=f"The weather was mild all week. Flooding closed the road at site{n}. Lunch was at noon.",
        )
        for n in range(count)
    ]
    ids = [source.passage_id for source in sources]
    halves = {"North": ids[: count // 2], "South": ids[count // 2 :]}
    themes = [Theme(name=name, documents=len(own), passage_ids=own) for name, own in halves.items()]
    return SearchResult(
        query="Floods?", search_type="global", sources=sources, context=SearchContext(themes=themes)
    )


async def mapped(result, reply, **options):
    async def complete(messages):
        await asyncio.sleep(0)
        return reply(messages[-1].content)

    return await map_batches(result.query, result, complete, batch_tokens=BATCH, **options)


def number_of(site, prompt):
    found = re.search(rf"\[(\d+)\] {site}\.md", prompt)
    return found and found[1]


async def test_only_the_passages_that_mattered_come_back_cut_to_their_points():
    def reply(prompt):
        number = number_of("site17", prompt)
        return f"[{number}] 5: The road was closed by flooding." if number else "NO_EVIDENCE"

    result = await mapped(evidence(20), reply)

    assert [(p.passage_id, p.text) for p in result.sources] == [("17", "Flooding closed the road at site17.")]
    assert [(theme.name, theme.passage_ids) for theme in result.context.themes] == [("South", ["17"])]
    assert result.context.failures == []


async def test_the_most_important_points_are_kept_when_not_all_fit():
    def reply(prompt):
        return "\n".join(
            f"[{n}] {5 if str(n) == number_of('site19', prompt) else 2}: yes" for n in range(1, 9)
        )

    result = await mapped(evidence(20), reply)

    assert result.sources[0].passage_id == "0" and result.sources[-1].passage_id == "19"


@pytest.mark.parametrize("fault", [RuntimeError("The model is down."), "Bananas are yellow."])
async def test_a_failed_batch_is_reported_and_the_others_are_used(fault):
    def reply(prompt):
        if not number_of("site0", prompt):
            return "[1] 4: Flooding closed the road."
        if isinstance(fault, Exception):
            raise fault
        return fault

    result = await mapped(evidence(12), reply)

    (failure,) = result.context.failures
    assert failure.startswith("Batch 1 of ") and ("down" in failure or "named none" in failure)
    assert any(source.text.startswith("Flooding") for source in result.sources)


async def test_a_spent_budget_stops_the_run():
    class Spent(Exception):
        stop = "max_tokens"

    def reply(prompt):
        raise Spent

    with pytest.raises(Spent):
        await mapped(evidence(12), reply)


async def test_calls_are_bounded_in_number_and_in_flight():
    prompts, in_flight, most = [], 0, 0

    async def complete(messages):
        nonlocal in_flight, most
        prompts.append(messages[-1].content)
        in_flight += 1
        most = max(most, in_flight)
        await asyncio.sleep(0.001)
        in_flight -= 1
        return "NO_EVIDENCE"

    await map_batches("Floods?", evidence(300), complete, batch_tokens=BATCH, concurrency=3)

    assert most == 3 and MAX_BATCHES - 2 <= len(prompts) <= MAX_BATCHES
    assert number_of("site0", prompts[0]) and not any(number_of("site299", prompt) for prompt in prompts)


@given(
    st.lists(st.sampled_from(["[1]", "[2] 5:", "[0]", "[77]", "\n", " road ", "Lunch noon", "Paris", "mild"]))
)
def test_whatever_the_model_says_what_comes_back_is_verbatim_and_fits(pieces):
    before = evidence(10)
    result = asyncio.run(mapped(before, lambda prompt: "".join(pieces)))

    assert all(source.text in before.sources[int(source.passage_id)].text for source in result.sources)
    material = "\n".join(quoted(number, each) for number, each in enumerate(result.sources, 1))
    assert count_tokens(material) <= BATCH + len(result.sources)
