"""What sets one workflow's writer apart from another's. They all run the one research graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..agents.step import Step
from ..agents.tool_runs import Search, findings_of, use_knowledge
from ..answers.policy import final_answer
from ..answers.rows import whole_list
from ..answers.themes import written_names
from ..evidence import Cited, SearchResult

# In order of use: a small context has room for the first few only.
TOOLS = ("local_search", "read_document", "find_text", "query_table", "list_documents", "global_search")
SEARCH_ROUNDS = 3
_SPARE_PASSAGES = 4


@dataclass(frozen=True)
class Assignment:
    """A question, and what to answer it from."""

    question: str
    searches: Sequence[Search] = ()  # To make before writing.
    findings: Sequence[SearchResult] = ()  # What earlier agents found.
    brief: str = ""  # What the model should know besides the passages.
    team: str = ""  # For its system prompt: who its peers are.
    quotation_chars: int | None = None  # The length of an answer with no model, if not the usual.


class Writer:
    """An agent that answers from passages. With no chat model, it quotes them."""

    name: str
    description: str = ""
    instructions: str = ""
    heading: str = ""
    tools: Sequence[str] = TOOLS
    final: bool = True  # Notes for a colleague are neither searched for again nor verified.

    async def assignment(self, step: Step) -> Assignment:
        raise NotImplementedError

    async def finish(self, step: Step, answer: Cited) -> Cited:
        return answer


async def step_answer(
    step: Step, reply: str | None, question: str, results: Sequence[SearchResult], limit: int | None = None
) -> Cited:
    """The step's answer by the one policy, from a model's reply or from none."""
    answer = await final_answer(reply, question, step.sources.passages, results, step.settings, limit)
    step.quoted = answer.quoted and step.model is None
    query_table = partial(use_knowledge, step, "query_table")
    if step.quoted and (rows := await whole_list(question, answer.cited, query_table)):
        return rows
    if answer.status == "partial":
        step.fall_short([answer.problem])
    elif step.status == "completed":
        step.status = answer.status
    return answer.cited


def name_themes(step: Step, answer: Cited) -> None:
    """In the trace, the themes take the names that the writer gave them."""
    for search in step.metadata.get("searches", []):
        names = written_names(answer, {theme["name"]: theme["passage_ids"] for theme in search["themes"]})
        for theme in search["themes"]:
            theme["name"] = names.get(theme["name"], theme["name"])


def best_findings(step: Step) -> list[SearchResult]:
    """For a writer who works from notes. The passages that they cite come first, and these few after."""
    return [
        result.model_copy(
            update={
                "answer": "",
                "sources": result.sources[:_SPARE_PASSAGES],
                "context": result.context.model_copy(
                    update={"complete": result.context.complete and len(result.sources) <= _SPARE_PASSAGES}
                ),
            }
        )
        for result in findings_of(step.state)
    ]
