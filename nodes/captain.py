"""The KnowledgeCaptain: one tool-calling agent that picks its own search."""

import asyncio
import uuid

from langchain_core.messages import AIMessage, BaseMessage, ToolCall

from ..answers.numbering import Numbering
from ..answers.writing import NO_EVIDENCE, declines, says_nothing
from ..evidence import Cited
from ..runtime.agent import Agent
from ..runtime.asking import ask
from ..runtime.searching import interleaved, keep_findings, search_all, searches_by_rule
from ..runtime.step import Step
from ..runtime.toolbox import Toolbox
from ..runtime.turn import check_query
from .answering import answer, quotations, settle
from .follow_up import by_rule

INSTRUCTIONS = (
    "You answer questions from a collection of documents. First call the one tool that fits: local_search "
    "for particular people, things and facts, global_search for themes and overviews. Write each query so "
    "that it stands alone. Then answer from the results alone; search again only if a fact is still missing. "
    f"If the documents do not hold the answer, reply with {NO_EVIDENCE} and nothing else."
)


class KnowledgeCaptain(Agent):
    """Sees the thread's earlier turns itself, so a follow-up costs no extra call."""

    built_in = True

    def __init__(self) -> None:
        super().__init__(
            "KnowledgeCaptain",
            INSTRUCTIONS,
            description="Picks a search, and answers from it.",
            tools=["local_search", "global_search", "list_entities", "get_entity", "find_path"],
            max_turns=4,
        )

    @property
    def needs_model(self) -> bool:
        return False

    async def work(self, step: Step) -> Cited:
        question = step.update["question"] = by_rule(step, check_query(step.task.input.text))
        if step.model is None:
            output = await answer(step, question, await search_all(step, searches_by_rule(question)))
        else:
            reply = await self.converse(step, await Toolbox.open(step, self.tools))
            if step.searches:
                output = await settle(step, question, step.searches, reply)
            else:
                output = await self._after_look_ups(step, question, reply)
        keep_findings(step, step.searches)
        return output

    async def _after_look_ups(self, step: Step, question: str, reply: str) -> Cited:
        """A look-up can bear an answer out, but only a search can show that the documents hold none."""
        gave_up = declines(reply) or says_nothing(reply)
        if not gave_up:
            cited = await asyncio.to_thread(step.sources.checked, reply.strip(), question)
            if cited.citations and not cited.unsupported:
                return cited
        step.metadata["decided_by"] = "rule"
        results = await search_all(step, searches_by_rule(question))
        if not gave_up:
            for passage in interleaved(results):
                step.sources.number(passage)
            return await settle(step, question, results, reply)
        if step.usage.model_calls >= self.max_turns:
            return await quotations(step, question, results)
        step.sources = Numbering()  # The look-ups' passages did not help, and would crowd the prompt.
        return await answer(step, question, results)

    async def next_move(self, step: Step, messages: list[BaseMessage], toolbox: Toolbox) -> AIMessage:
        """No answer before a search: small models skip their tools, so then the search is chosen by rule."""
        looked = bool(
            step.sources.passages or step.searches or "list_entities" in step.metadata.get("tools", ())
        )
        reply = await ask(step, messages, tools=toolbox.specs, stream=looked)
        if looked or (reply.tool_calls and step.usage.model_calls < self.max_turns - 1):
            return reply
        step.metadata["decided_by"] = "rule"
        calls = [
            ToolCall(name=f"{search_type}_search", args={"query": query}, id=uuid.uuid4().hex[:9])
            for query, search_type in searches_by_rule(step.update["question"])
        ]
        return AIMessage("", tool_calls=calls)
