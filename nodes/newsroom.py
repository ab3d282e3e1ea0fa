"""The agents of the swarm workflow."""

from ..answers.abstention import missing_evidence
from ..answers.writing import declines
from ..evidence import Cited
from ..runtime.agent import Agent
from ..runtime.searching import findings_of, interleaved, keep_findings, search_all, searches_by_rule
from ..runtime.step import Step
from ..runtime.turn import check_query
from .answering import nothing_found
from .follow_up import by_rule

_GROUNDED = "Add no fact that the passages lack, and say so where they do not hold the answer."


class _BuiltIn(Agent):
    """As in the other workflows, there is no answer before a search, and none from a model's memory."""

    built_in = True

    @property
    def uses_knowledge(self) -> bool:
        return True

    async def work(self, step: Step) -> Cited:
        question = step.state["question"]
        if not step.state["findings"]:
            question = step.update["question"] = by_rule(step, check_query(question))
            for passage in interleaved(await search_all(step, searches_by_rule(question))):
                step.sources.number(passage)
        output = await super().work(step)
        keep_findings(step, step.searches)
        reason = missing_evidence(question, [*findings_of(step.state), *step.searches])
        if declines(output.text) or (reason and not output.citations):
            return nothing_found(step, reason)
        return output


RESEARCHER = _BuiltIn(
    "researcher",
    "Report the facts that the request needs, as short notes. If the passages lack some, search: "
    f"local_search for particular people and things, global_search for themes. {_GROUNDED}",
    description="Finds facts and themes in the documents.",
    tools=["local_search", "global_search"],
    max_turns=4,
)
ANALYST = _BuiltIn(
    "analyst",
    "Work out what the findings mean: connections, causes, conflicts and gaps. Look up an entity or the "
    f"path between two only where that settles a point. {_GROUNDED}",
    description="Connects and weighs the findings, and names what is missing.",
    tools=["get_entity", "find_path"],
    max_turns=3,
)
WRITER = _BuiltIn(
    "writer",
    f"Write the answer to the request from the work so far, as long as it needs and no longer. {_GROUNDED}",
    description="Writes the answer from the findings.",
)
EDITOR = _BuiltIn(
    "editor",
    "Check the latest draft against the passages, correct it and tighten it. Reply with the finished text "
    f"alone, with no remarks about it. {_GROUNDED}",
    description="Checks and polishes a draft into the final text.",
)
