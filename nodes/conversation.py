"""A writer's conversation with its model, kept within the context budget."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from ..agents.asking import ask, room
from ..agents.step import Step
from ..agents.tool_runs import interleaved, theme_list
from ..agents.toolbox import Toolbox
from ..answers.context import clip_to_sentence
from ..answers.markers import MARKER, with_real_markers
from ..answers.prompts import answer_messages
from ..errors import InputError
from ..evidence import COMPUTED, SearchResult
from ..language.tokens import count_tokens
from .writer import Assignment

_THEME_LINE_TOKENS = 30
_THEME_ADVICE_TOKENS = 70
_COVERAGE_TOKENS = 25
_FRAME_TOKENS = 100  # Around the results of one round.


class Conversation:
    """Evidence comes in the user's message, never as a tool call that the model did not make.

    The model's own messages go back whole, with whatever a provider signed. Messages are only ever added.
    When they would not fit, and for the last call, it starts afresh from all that was found, condensed.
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
        self._notes: list[str] = []  # What the model wrote beside its calls.
        self._earlier_outputs = 0  # How many came before the latest round.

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
        """Answer the last reply's tool calls. Their results may take all the room that is left."""
        step, reply = self._step, self._messages[-1]
        assert isinstance(reply, AIMessage)
        if reply.tool_calls:
            self._notes.append(reply.text.strip())
            self._earlier_outputs = len(self._toolbox.outputs)
            left = room(step, self._messages, self._toolbox.specs) - _FRAME_TOKENS
            results = await self._toolbox.answer(
                reply.tool_calls, max(left, step.settings.context_tokens // 3)
            )
            results[-1].content = f"{results[-1].text}\n\nRounds of searching left: {rounds_left}."
            self._messages += results

    def _afresh(self, rounds_left: int) -> list[BaseMessage]:
        step, outputs, question = self._step, self._toolbox.outputs[::-1], self._assignment.question
        instructions = "\n\n".join(filter(None, [step.instructions, self._assignment.team]))
        tokens = step.settings.context_tokens

        def prompt(material: str) -> list[BaseMessage]:
            return answer_messages(question, material, instructions, tokens, rounds_left)

        themes = sum(len(result.context.themes) for result in self._results)
        space = room(step, prompt(""), self._toolbox.specs if rounds_left else []) - _COVERAGE_TOKENS
        space -= min(_THEME_ADVICE_TOKENS * bool(themes) + themes * _THEME_LINE_TOKENS, space // 3)
        notes = [
            clip_to_sentence(self._assignment.brief, max(space // 2, 1)),
            clip_to_sentence(self._work_so_far(rounds_left), max(space // 4, 1)),
        ]
        first = [*self._cited, *interleaved(result.sources for result in self._results)]
        passages = interleaved([*(output.passages for output in outputs), first])
        queries = [question, *(each.query for each in self._results), *(each.query for each in outputs)]
        space -= sum(map(count_tokens, notes))
        material = step.sources.show_again(space, passages, queries, self._kept_whole())
        if passages and not material:
            raise InputError(
                f"No passage fits beside the question in {tokens} tokens. "
                "Shorten the question, or raise GRAPHCREW_CONTEXT_TOKENS."
            )
        coverage = step.sources.coverage(self._results) if material else "The search found no passage."
        return prompt(
            "\n\n".join(filter(None, [material, coverage, theme_list(step, self._results), *notes]))
        )

    def _work_so_far(self, rounds_left: int) -> str:
        lines = [f"You noted: {note}" for note in self._notes if MARKER.search(note)]
        lines += [f"You called {each.call}. {each.facts}".strip() for each in self._toolbox.outputs[::-1]]
        if lines and not rounds_left:
            lines.insert(0, "No searches are left, so answer from what you have.")
        return "\n".join(lines)

    def _kept_whole(self) -> set[str]:
        """What colleagues or the model's notes cite, what tools worked out, and the latest reading."""
        latest = self._toolbox.outputs[self._earlier_outputs :]
        read = [passage for output in latest if not output.query for passage in output.passages]
        passages = self._step.sources.passages
        notes = with_real_markers("\n".join(self._notes), [passage.text for passage in passages])
        noted = set(map(int, MARKER.findall(notes)))
        return {passage.passage_id for passage in [*self._cited, *read]} | {
            passage.passage_id
            for number, passage in enumerate(passages, 1)
            if number in noted or passage.passage_id.startswith(COMPUTED)
        }
