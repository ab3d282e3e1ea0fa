"""A writer's conversation with its model, kept within the context budget."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from ..agents.asking import ask, room
from ..agents.step import Step
from ..agents.tool_runs import interleaved, theme_list
from ..agents.toolbox import Toolbox
from ..answers.prompts import answer_messages
from ..errors import InputError
from ..evidence import SearchResult
from ..language.tokens import clip_to_tokens, count_tokens
from .writer import Assignment

_THEME_LINE_TOKENS = 30
_COVERAGE_TOKENS = 20


class Conversation:
    """Evidence comes in the user's message, never as a tool call that the model did not make.

    The model's own messages go back whole, with whatever a provider signed. Messages are only ever added.
    When they would not fit, and for the last call, it starts afresh from the best of all that was found.
    """

    def __init__(
        self, step: Step, assignment: Assignment, results: Sequence[SearchResult], toolbox: Toolbox
    ) -> None:
        self._step = step
        self._assignment = assignment
        self._results = results
        self._toolbox = toolbox
        self._cited = list(step.sources.passages)
        self._messages: list[BaseMessage] = []

    async def reply(self, rounds_left: int) -> AIMessage:
        """A small model that sees tool calls goes on making them, so the last call has none, and no tools."""
        tools = self._toolbox.specs if rounds_left else []
        if not (self._messages and rounds_left and room(self._step, self._messages, tools) >= 0):
            self._messages = self._afresh(rounds_left)
        reply = await ask(self._step, self._messages, tools=tools, stream=True)
        # A server refuses a conversation that holds a call with broken arguments.
        self._messages = [*self._messages, reply.model_copy(update={"invalid_tool_calls": []})]
        return reply

    async def run_tools(self, rounds_left: int) -> None:
        """Answer the last reply's tool calls."""
        reply = self._messages[-1]
        assert isinstance(reply, AIMessage)
        if reply.tool_calls:
            results = await self._toolbox.answer(reply.tool_calls, self._step.settings.context_tokens // 3)
            results[-1].content = f"{results[-1].text}\n\nRounds of searching left: {rounds_left}."
            self._messages += results

    def _afresh(self, rounds_left: int) -> list[BaseMessage]:
        step, outputs = self._step, self._toolbox.outputs[::-1]
        instructions = "\n\n".join(filter(None, [step.instructions, self._assignment.team]))

        def prompt(material: str) -> list[BaseMessage]:
            return answer_messages(self._assignment.question, material, instructions, rounds_left)

        themes = sum(len(result.context.themes) for result in self._results)
        space = room(step, prompt(""), self._toolbox.specs if rounds_left else []) - _COVERAGE_TOKENS
        space -= min(themes * _THEME_LINE_TOKENS, space // 3)
        facts = "\n".join(f"You called {output.call}. {output.facts}".strip() for output in outputs)
        if facts and not rounds_left:
            facts = f"No searches are left, so answer from what you have.\n{facts}"
        notes = [
            clip_to_tokens(self._assignment.brief, max(space // 2, 1)),
            clip_to_tokens(facts, max(space // 4, 1)),
        ]
        first = [*self._cited, *interleaved(result.sources for result in self._results)]
        passages = interleaved([*(output.passages for output in outputs), first])
        material = step.sources.show_again(space - sum(map(count_tokens, notes)), passages)
        if passages and not material:
            raise InputError(
                f"No passage fits beside the question in {step.settings.context_tokens} tokens. "
                "Shorten the question, or raise GRAPHCREW_CONTEXT_TOKENS."
            )
        coverage = step.sources.coverage(self._results) if material else "The search found no passage."
        return prompt(
            "\n\n".join(filter(None, [material, coverage, theme_list(step, self._results), *notes]))
        )
