"""The first and last node of every graph: open a turn on a thread, and make its answer."""

import uuid
import warnings
from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Overwrite

from ..answers.numbering import Numbering, without_markers
from ..answers.policy import NO_MODEL_NOTICE, with_undated
from ..answers.sampling import lists_or_counts
from ..errors import InputError
from ..evidence import COMPUTED, MAX_QUESTION_CHARS, Cited, Usage
from ..state import Dumped, State, Status, Turn, Update, WorkflowStep, own_steps
from .run_context import ENCLOSING_STEP_KEY, SCOPE_KEY, close_bare_scope, turns_in_scope
from .step import Step
from .tool_runs import findings_of

MAX_TASK_CHARS = 1_000_000
# Every checkpoint holds the history, so it is bounded to keep storage in line with a thread's turns.
HISTORY_TURNS = 6
HISTORY_CHARS = 2_000
SAMPLE_NOTICE = (
    "_This is a sample, from a search, so any list or count may be short. To read every document, use "
    "`--workflow survey`._"
)


def check_query(query: object, limit: int = MAX_QUESTION_CHARS) -> str:
    if not isinstance(query, str) or not query.strip():
        raise InputError('The question is empty. Ask one, such as "Who leads the project?".')
    if len(query) > limit:
        raise InputError(f"The question has {len(query):,} characters. Shorten it to {limit:,}.")
    return query.strip()


def start_turn(state: State, config: RunnableConfig) -> Update:
    """Take the query, and clear what the thread's last turn left behind."""
    enclosing: Step | None = config["configurable"].get(ENCLOSING_STEP_KEY)
    messages: Sequence[BaseMessage] = state.get("messages", [])
    if not state.get("query"):  # In someone else's graph, other nodes may have spoken since the question.
        messages = up_to_question(messages)
    from_chat = bool(messages) and messages[-1].type == "human" and messages[-1].id != state.get("message_id")
    history = (enclosing.state if enclosing else state).get("history") or chat_history(messages)
    if not enclosing and (scope := config["configurable"].get(SCOPE_KEY)):
        history = scope.history
    elif not enclosing and state.get("history"):
        history = turns_in_scope(history)
    query = str(messages[-1].text) if from_chat else state.get("query")
    if from_chat:
        warn_of_unread(messages)
    if not enclosing:
        if query is None:
            raise InputError("The question is empty: give `query`, or a human message in `messages`.")
        query = check_query(query, MAX_TASK_CHARS)
    return {
        "query": query,
        "history": history,
        "from_chat": from_chat,
        "message_id": messages[-1].id if from_chat else state.get("message_id"),
        "turn_id": uuid.uuid4().hex,
        "parent_id": enclosing and enclosing.id,
        "given": [citation.model_dump() for citation in enclosing.task.input.citations] if enclosing else [],
        "question": query,
        "plan": None,
        "findings": Overwrite([]),
        "steps": Overwrite([]),
        "next": [],
        "stop": Overwrite({}),
        "status": "running",
        "answer": "",
        **({"output": None} if "output" in state else {}),
        **{name: None for name in ("survey", "table", "coverage", "estimate") if name in state},
        "citations": [],
        "unsupported": [],
        "notices": [],
        "stop_reason": None,
        "error": None,
        "usage": Usage().model_dump(),
    }


def finish_turn(state: State, answer_from: str | None, headings: Mapping[str, str]) -> Update:
    """Join the last outputs into the answer, and name whatever is missing from it."""
    filters = close_bare_scope(state)
    steps, stop = own_steps(state), state.get("stop")
    all_steps = [WorkflowStep(**step) for step in state["steps"]]
    last = last_outputs([step for step in steps if step.agent_name == answer_from]) or last_outputs(steps)
    if stop and not last:  # The only work so far may be inside a crew or an agent that was cut off.
        last = last_outputs(all_steps)
    if (
        len(state["next"]) > 1
    ):  # Of the experts that a router chose, one's answer outweighs another's refusal.
        last = [step for step in last if step.output and step.status != "no_evidence"] or last
    short = [step for step in steps if step.status in ("failed", "partial")]
    gaps = [f"{step.agent_name}: {step.error}" for step in short]
    status: Status = "partial" if gaps else "completed"
    if stop:
        status = stop["status"]
    elif not gaps and last and all(step.status == "no_evidence" for step in last):
        status = "no_evidence"

    body = joined(last[:1] if status == "no_evidence" else last, headings)
    text, notes = body.text, []
    if state["parent_id"] is None:
        if not (last and last[0].structured is not None):  # Its text is JSON.
            text = with_undated(text, notices_of(all_steps))
        notes = [f"Missing from this answer. {s.agent_name}: {s.error}" for s in short if s.kind != "routing"]
        if is_quoted := any(step.quoted for step in last):
            notes.append(NO_MODEL_NOTICE)
        is_sample = body.citations and _is_from_a_sample(state, body, all_steps)
        if is_sample and lists_or_counts(state["question"], body, not is_quoted):
            notes.insert(0, SAMPLE_NOTICE)
    answer = body.model_copy(update={"text": "\n\n".join(filter(None, [text, *notes]))})
    update = outcome(answer, all_steps)
    turn = Turn(question=state["question"][:HISTORY_CHARS], answer=without_markers(body)[:HISTORY_CHARS])
    if filters:
        turn["scope"] = filters.arguments()
    turn["contexts"] = dict(remote_contexts(state))
    for step in all_steps:
        turn["contexts"] |= step.contexts
    return {
        **update,
        "steps": Overwrite(update["steps"]),
        # Left unset otherwise, or it would wipe the `output` of a graph that this one is a node of.
        **({"output": last[0].structured} if len(last) == 1 and last[0].structured is not None else {}),
        "notices": notices_of(all_steps),
        "status": status,
        "stop_reason": stop["reason"] if stop else None,
        "error": " ".join(gaps) or None,
        "history": [*state["history"], turn][-HISTORY_TURNS:],
        "messages": [as_message(Numbering().adopt(answer))] if state["from_chat"] else [],
    }


def _is_from_a_sample(state: State, answer: Cited, steps: Sequence[WorkflowStep]) -> bool:
    """Whether searches gave it, and left passages out. A survey that was too costly says so for itself."""
    is_counted = any(citation.passage_id.startswith(COMPUTED) for citation in answer.citations)
    is_whole = any(result.context.complete for result in findings_of(state))
    is_searched = any(step.metadata.get("searches") for step in steps)
    return is_searched and not (is_counted or is_whole or state.get("estimate"))


def notices_of(steps: Sequence[WorkflowStep]) -> list[str]:
    return list(dict.fromkeys(notice for step in steps for notice in step.notices))


def remote_contexts(state: State) -> dict[str, Dumped]:
    """Where the thread's conversation with each remote agent stood after its last turn."""
    return state["history"][-1].get("contexts", {}) if state["history"] else {}


def last_outputs(steps: Sequence[WorkflowStep]) -> list[WorkflowStep]:
    """The latest step with an output, and any that ran beside it."""
    workers = [step for step in steps if step.kind != "routing"]
    rounds = [list(together) for _, together in groupby(workers, key=lambda step: step.order[:-1])]
    return next((round_ for round_ in reversed(rounds) if any(step.output for step in round_)), [])


def joined(steps: Sequence[WorkflowStep], headings: Mapping[str, str]) -> Cited:
    """The steps' outputs in one numbering, each under a heading if there are several."""
    if len(steps) == 1:
        return steps[0].cited
    parts: list[str | Cited] = []
    for step in steps:
        if step.output:
            parts += [f"## {headings.get(step.agent_name) or step.agent_name}", step.cited]
    return Numbering().join(parts)


def outcome(answer: Cited, steps: Sequence[WorkflowStep]) -> dict[str, Any]:
    """The answer and the steps with one numbering across agents, the answer's citations first."""
    numbering = Numbering()
    answer = numbering.adopt(answer)
    dumped = []
    for step in steps:
        cited = numbering.adopt(step.cited).model_dump()
        dumped.append({**step.model_dump(mode="json"), "output": cited.pop("text"), **cited})
    return {
        "answer": answer.text,
        **answer.model_dump(exclude={"text"}),
        "steps": dumped,
        "usage": sum((step.usage for step in steps), Usage()).model_dump(),
    }


def up_to_question(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    asked = [place for place, message in enumerate(messages, 1) if message.type == "human"]
    return list(messages[: max(asked, default=0)])


def warn_of_unread(messages: Sequence[BaseMessage]) -> None:
    """`messages` end with the question."""
    if any(message.type == "system" for message in messages):
        warnings.warn("graphcrew does not read system messages. Use an Agent's instructions.", stacklevel=2)
    if kinds := {block["type"] for block in messages[-1].content_blocks} - {"text"}:
        warnings.warn(f"graphcrew reads a question's text, not its {', '.join(sorted(kinds))}.", stacklevel=2)


def chat_history(messages: Sequence[BaseMessage]) -> list[Turn]:
    """The earlier turns, for a caller that sends its whole conversation and keeps no thread."""
    return [
        Turn(question=asked.text[:HISTORY_CHARS], answer=answered.text[:HISTORY_CHARS])
        for asked, answered in pairwise(messages)
        if (asked.type, answered.type) == ("human", "ai")
    ][-HISTORY_TURNS:]


def as_message(answer: Cited) -> AIMessage:
    """Its metadata has the citations, for a graph that keeps only messages."""
    return AIMessage(with_sources(answer), response_metadata={"graphcrew": answer.model_dump()})


def cited_in(message: BaseMessage) -> Cited | None:
    """What `as_message` was given, unless the text has been changed since."""
    kept = message.response_metadata.get("graphcrew")
    return cited if kept and with_sources(cited := Cited(**kept)) == message.text else None


def with_sources(answer: Cited) -> str:
    """The answer for a reader that takes text alone."""
    sources = [f"- [{c.number}] {c.document}, {c.location}" for c in answer.citations]
    return "\n".join([answer.text, "", "Sources:", *sources]) if sources else answer.text
