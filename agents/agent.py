"""An agent: a name, instructions, a model and tools."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from ..answers.context import CITING
from ..clients.tool_server import ToolServer
from ..errors import InputError
from ..evidence import Cited
from ..language.tokens import clip_to_tokens, count_tokens
from ..models.chat.calling import prompt_tokens
from .asking import ask, room
from .checks import check_count, check_model_given
from .delegation import MemberTool
from .member import Member, everyone
from .services import Model
from .step import Step, summary
from .structured import Misfit, OutputLike, OutputSchema, cited_fields
from .toolbox import Toolbox, ToolLike, by_name, checked_tools
from .verifying import revised, verified

LAST_CALL = "You have no more tools. Give your answer now, from what you have."
_SCHEMA_CALLS = 2
_LEAST_ROOM = 300  # With fewer tokens left, another tool result would be of no use.


@dataclass(eq=False)
class Agent(Member):
    """Calls its tools until it has an answer, for at most `max_turns` model calls.

    A tool is the name of a knowledge tool, a LangChain tool, a plain function, a retriever, a `ToolServer`,
    or another agent or crew. With no `model`, the agent uses the run's. `output` is a pydantic model or a
    JSON schema that its answer must fit.
    """

    name: str
    instructions: str = ""
    _: KW_ONLY
    description: str = ""
    model: Model | None = None
    tools: Sequence[ToolLike] = field(default_factory=list)
    output: OutputLike | None = None
    max_turns: int = 8

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError('An agent needs a name, such as name="writer".')
        if not isinstance(self.instructions, str) or not isinstance(self.description, str):
            raise InputError(f"The instructions and the description of {self.name} must each be one string.")
        if not isinstance(self.tools, list | tuple):
            raise InputError(f"The tools of {self.name} must be a list: tools=[{self.tools!r}].")
        check_count("max_turns", self.max_turns)
        check_model_given("model", self.model)
        self._schema = None if self.output is None else OutputSchema(self.output)
        self.tools = tools = checked_tools(self.tools)
        by_name((tool for tool in tools if not isinstance(tool, ToolServer)), self.name)

    def inner_members(self) -> Iterator[Member]:
        called = (tool.member for tool in self.tools if isinstance(tool, MemberTool))
        return (member for member in called if isinstance(member, Member))

    @property
    def uses_knowledge(self) -> bool:
        return any(isinstance(tool, str) for tool in self.tools)

    @property
    def needs_model(self) -> bool:
        return True

    def typed(self, structured: Any) -> Any:
        return self._schema.load(structured) if self._schema else structured

    async def work(self, step: Step) -> Cited:
        toolbox = await Toolbox.open(step, self.tools)
        if self._schema:
            return await self._fill_in(step, toolbox, self._schema)
        reply, prompt, _ = await self._use_tools(step, toolbox)
        if reply is None:
            reply = (await ask(step, prompt, stream=True)).text
        if not reply.strip():
            step.fall_short(["The model's reply was empty."])
            return Cited(text="")
        if not (step.sources.passages or self.uses_knowledge):
            return Cited(text=reply)
        question = step.state["query"]
        answer = await asyncio.to_thread(step.sources.checked, reply, question)
        if step.scope.verify and answer.citations and (judged := await verified(step, question, answer)):
            return await revised(step, question, judged) if judged.unsupported else judged
        return answer

    async def _use_tools(self, step: Step, toolbox: Toolbox) -> tuple[str | None, list[BaseMessage], int]:
        """The model's answer if it gave one, the prompt for a call with no tools, and the calls made."""
        opening, answer, calls = self._opening(step), None, 0
        exchange: list[BaseMessage] = []
        while toolbox.tools and calls < self.max_turns - 1:
            reply = await ask(step, [*opening, *exchange], tools=toolbox.specs, stream=not self._schema)
            calls += 1
            if not reply.tool_calls and not reply.invalid_tool_calls:
                answer = reply.text
            if reply.invalid_tool_calls:
                # A server refuses a conversation that holds a call with broken arguments.
                reply = reply.model_copy(update={"invalid_tool_calls": []})
            if answer is None:
                step.unsay()  # Such as "Let me look."
            if not reply.tool_calls:
                break
            space = max(room(step, [*opening, *exchange, reply], toolbox.specs), _LEAST_ROOM)
            exchange += [reply, *await toolbox.answer(reply.tool_calls, space)]
            if room(step, [*opening, *exchange], toolbox.specs) < _LEAST_ROOM:
                break
        return answer, _last_prompt(step, opening, exchange), calls

    async def _fill_in(self, step: Step, toolbox: Toolbox, schema: OutputSchema) -> Cited:
        """A reply that does not fit goes back to the model, with the reason."""
        reply, prompt, calls = await self._use_tools(step, toolbox)
        left, passages = min(_SCHEMA_CALLS, self.max_turns - calls), step.sources.passages
        revising: list[BaseMessage] = []
        while True:
            if reply is None:
                reply, left = (await ask(step, [*prompt, *revising], schema=schema.for_model)).text, left - 1
            try:
                step.structured, written = schema.read(reply, passages)
                break
            except Misfit as misfit:
                step.metadata.setdefault("invalid_replies", []).append(summary(reply))
                if not left:
                    step.fall_short([f"The model's reply does not fit the output schema: {misfit}."])
                    return step.sources.checked(reply) if passages else Cited(text=reply)
                advice = f"That does not fit the schema: {misfit}. Reply with the JSON object alone."
                revising = [AIMessage(reply.strip() or "(nothing)"), HumanMessage(advice)]
                reply = None
        if not passages:
            return Cited(text=json.dumps(step.structured, ensure_ascii=False))
        question = step.state["query"]
        answer = await asyncio.to_thread(cited_fields, written, passages, question)
        # A revised text would no longer say what the output does, so its failures are only listed.
        return (step.scope.verify and answer.citations and await verified(step, question, answer)) or answer

    def _opening(self, step: Step) -> list[BaseMessage]:
        """The task is never cut. Earlier turns, and the passages that the task cites, take a share each."""
        task = step.sources.adopt(step.task.input)
        cites = bool(task.citations) or any(each.uses_knowledge for each in everyone([self]))
        form = ""
        if self._schema and self.tools:  # A call with no tools carries the schema itself.
            form = (
                f"Give your answer as one JSON object that fits this schema: {json.dumps(self._schema.json)}"
            )
        system = "\n\n".join(filter(None, [step.instructions, step.task.background, CITING * cites, form]))
        messages: list[BaseMessage] = [SystemMessage(system)] if system else []
        space = room(step, [*messages, HumanMessage(task.text)])
        earlier: list[BaseMessage] = []
        for turn in reversed(step.state["history"] if step.kind == "agent" else []):
            pair = [HumanMessage(turn["question"]), AIMessage(turn["answer"])]
            if prompt_tokens([*pair, *earlier]) > space // 4:
                break
            earlier = [*pair, *earlier]
        material = step.sources.show_again(space // 3 if self.tools else space * 2 // 3)
        return [*messages, *earlier, HumanMessage("\n\n".join(filter(None, [task.text, material])))]


def _last_prompt(step: Step, opening: list[BaseMessage], exchange: list[BaseMessage]) -> list[BaseMessage]:
    """Tool results as plain text: a small model that sees tool calls goes on making them."""
    if not exchange:
        return opening
    results = "\n\n".join(f"Result of {m.name}:\n{m.text}" for m in exchange if isinstance(m, ToolMessage))
    results = clip_to_tokens(results, max(room(step, opening) - count_tokens(LAST_CALL), _LEAST_ROOM))
    return [*opening[:-1], HumanMessage(f"{opening[-1].text}\n\n{results}\n\n{LAST_CALL}")]
