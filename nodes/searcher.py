"""The KnowledgeSearcher: runs a plan's searches at once, then one round for what is still missing."""

from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field

from ..agents.asking import decide, room
from ..agents.member import Role
from ..agents.step import Step
from ..agents.tool_runs import Search, interleaved, keep_findings, search_all
from ..answers.context import QUOTED_MATERIAL
from ..answers.planning import MAX_SUB_QUESTIONS, Plan
from ..evidence import Cited, SearchResult
from .analyzer import plan_of

FORM = 'Reply with a JSON object: {"queries": [...]}, up to three searches, or none if nothing is missing.'
_REVIEW_TOKENS = 3_000  # Enough for each search's best passages; the writer reads the rest.


class FollowUpSearches(BaseModel):
    """Searches for the facts that the passages lack."""

    queries: list[str] = Field([], description="Each names the missing fact and the entity it is about.")


class KnowledgeSearcher(Role):
    name = "KnowledgeSearcher"
    description = "Runs the plan's searches."
    instructions = "You check whether passages answer some questions, and say what to search for next."

    async def work(self, step: Step) -> Cited:
        plan, question = plan_of(step.state), step.state["question"]
        # The question itself is always searched, as a plan may have dropped the link between its steps.
        first: dict[Search, None] = {(question, plan.search_type): None}
        first.update({(each, "local"): None for each in plan.sub_questions})
        results = await search_all(step, first)
        queries = dict.fromkeys(query.strip() for query in await self._missing(step, plan, results))
        again = [query for query in queries if query and (query, "local") not in first][:MAX_SUB_QUESTIONS]
        results += await search_all(step, [(query, "local") for query in again])
        keep_findings(step, results)
        step.metadata["follow_up_searches"] = again
        lines = [f"- {r.query} ({r.search_type}): {len(r.sources)} passages" for r in results]
        return Cited(text="\n".join(lines))

    async def _missing(self, step: Step, plan: Plan, results: list[SearchResult]) -> list[str]:
        if step.model is None:
            return []
        system = SystemMessage(f"{step.instructions} {QUOTED_MATERIAL}\n{FORM}")
        questions = "\n".join(["Questions:", *dict.fromkeys([step.state["question"], *plan.sub_questions])])
        space = min(_REVIEW_TOKENS, room(step, [system, HumanMessage(questions)]))
        material = step.sources.show(interleaved(result.sources for result in results), space)
        decision = await decide(step, [system, HumanMessage(f"{material}\n\n{questions}")], FollowUpSearches)
        return decision.queries if decision else []
