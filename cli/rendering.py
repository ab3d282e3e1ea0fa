"""A run on the terminal: the draft as it streams, then the checked answer, its sources and its steps."""

import textwrap
from collections.abc import AsyncIterator
from contextlib import nullcontext

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from ..events import AgentCompleted, AgentStarted, Event, RowsRead, RunCompleted, TextDelta, ToolCall
from ..state import WorkflowResult, WorkflowStep
from ..surveys.report import sentence_of
from ..surveys.values import shown
from ..table import Cell
from .surveying import SurveyWatch
from .terminal import plain

UNSUPPORTED = " (unsupported)"
_QUOTE_CHARS = 160
_SHOWN_ROWS, _COLUMN_CHARS = 200, 20
_HEADLINES = {
    "partial": "Partial answer: some of the work failed, or was not done.",
    "limit_reached": "Stopped at the limit {stop_reason}. This is the work so far.",
    "timed_out": "Stopped at the time limit {stop_reason}. This is the work so far.",
    "cancelled": "The run was cancelled.",
}


async def render_run(
    events: AsyncIterator[Event], in_conversation: bool, watch: SurveyWatch
) -> WorkflowResult:
    """Drafts are shown only on a terminal, where the checked answer can take their place."""
    console = _console()
    drafts = _Drafts(console)
    with Live(drafts, console=console, transient=True) if console.is_terminal else nullcontext() as live:
        watch.live = live
        while not isinstance(event := await anext(events), RunCompleted):
            drafts.note(event)
    render_result(event.result, in_conversation)
    return event.result


def render_result(result: WorkflowResult, in_conversation: bool = False) -> None:
    console = _console()
    if result.status == "failed" and not any(step.output for step in result.steps):
        return  # The error's one line says it all.
    if result.question != result.query:
        console.print(Text(plain(f"Read as: {result.question}"), "dim"), soft_wrap=True)
    if result.filters:
        console.print(Text(plain(f"Scope: {result.filters}"), "dim"), soft_wrap=True)
    if result.question != result.query or result.filters:
        console.print()
    if headline := _HEADLINES.get(result.status):
        console.print(Text(plain(headline.format(stop_reason=result.stop_reason)), "yellow"), "", sep="\n")
    if result.table and result.table.kind == "documents" and not result.citations:
        # What goes to a file or a program keeps each name and value on one line.
        width = console.width if console.is_terminal else 0
        console.print(*_grid(result, width), "", sep="\n", soft_wrap=not console.is_terminal)
    if result.answer:
        console.print(_answer(result), soft_wrap=not console.is_terminal)
    if result.unsupported:
        console.print(Text(f"\nSentences marked{UNSUPPORTED} are not supported by their passages.", "yellow"))
    if result.citations:
        console.print(Text("\nSources", "bold"))
    for citation in result.citations:
        place = Text.assemble(
            (f"[{citation.number}] ", "cyan"),
            plain(citation.document),
            (f", {plain(citation.location)}", "dim"),
        )
        console.print(place, soft_wrap=True)
        quote = _clipped(citation.quote)
        console.print(
            Text(textwrap.indent(textwrap.fill(f"“{quote}”", max(console.width - 4, 20)), "    "), "dim")
        )
    console.print("", _steps(result), sep="\n")
    if not in_conversation:
        console.print(Text(f"Follow up with --thread {plain(result.thread_id)}", "dim"), soft_wrap=True)


def _console() -> Console:
    # Nothing that is printed is read as markup.
    return Console(markup=False, emoji=False, highlight=False)


def _answer(result: WorkflowResult) -> Text:
    """The answer's own Markdown, lightly styled. A full renderer would hide text and follow its links."""
    answer = result.answer
    for sentence in dict.fromkeys(result.unsupported):
        answer = answer.replace(sentence, sentence + UNSUPPORTED)
    text = Text(plain(answer))
    text.highlight_regex(r"(?m)^#+ .*|\*\*[^*\n]+\*\*", "bold")
    text.highlight_regex(r"(?m)^_.*_$", "dim")
    text.highlight_regex(r"\[\d+\]", "cyan")
    text.highlight_words(
        [plain(sentence) + UNSUPPORTED for sentence in result.unsupported] or [UNSUPPORTED], "yellow"
    )
    return text


def _grid(result: WorkflowResult, width: int) -> list[RenderableType]:
    """A survey's table, where the answer does not list it. With too little width, a block for each row."""
    assert result.table
    names, rows = [column.name for column in result.table.columns], result.table.rows[:_SHOWN_ROWS]
    more = len(result.table.rows) - len(rows)
    rest = [Text(f"And {more:,} more. For them all, use --out FILE or --json.", "dim")] * bool(more)
    if width >= _COLUMN_CHARS * (len(names) + 1):
        grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for name in ("document", *names):
            grid.add_column(plain(name), overflow="fold")
        for row in rows:
            grid.add_row(plain(row.document), *(_cell(row.cells[name], "\n") for name in names))
        return [grid, *rest]
    lines = []
    for row in rows:
        lines.append(Text(plain(row.document), "bold"))
        lines += [Text.assemble(f"  {plain(name)}: ", _cell(row.cells[name], " ")) for name in names]
    return [*lines, *rest]


def _cell(cell: Cell, gap: str) -> Text:
    if cell.status == "quoted":
        return Text(f"{gap}".join(f"“{_clipped(sentence_of(each))}”" for each in cell.citations))
    label = cell.status.replace("_", " ")
    if cell.value is None:
        return Text(label, "dim" if cell.is_known else "yellow")
    value = Text(plain(shown(cell.value, cell.unit)))
    if not cell.is_known:
        return value.append(f" ({label})", "yellow")
    return value.append(f"{gap}“{_clipped(cell.citations[0].quote)}”", "dim") if cell.citations else value


def _clipped(quote: str) -> str:
    quote = " ".join(plain(quote).split())
    return quote if len(quote) <= _QUOTE_CHARS else quote[: _QUOTE_CHARS - 1] + "…"


def _steps(result: WorkflowResult) -> Table:
    table = Table(box=None, pad_edge=False, show_footer=True, footer_style="dim")
    usage = result.usage
    table.add_column("Step", "Total", no_wrap=True)
    table.add_column("What it did", overflow="fold")
    totals = (
        f"{result.total_elapsed_seconds:.2f} s",
        usage.model_calls,
        usage.input_tokens,
        usage.output_tokens,
    )
    for header, total in zip(("Time", "Calls", "Tokens in", "Out"), totals, strict=True):
        table.add_column(header, str(total), justify="right", no_wrap=True)
    for step in result.steps:
        name = ("└ " if step.kind == "tool" else "") + step.agent_name
        figures = (step.usage.model_calls, step.usage.input_tokens, step.usage.output_tokens)
        style = None if step.status in ("completed", "no_evidence") else "yellow"
        table.add_row(
            plain(name), plain(_deed(step)), f"{step.elapsed_seconds:.2f} s", *map(str, figures), style=style
        )
    return table


def _deed(step: WorkflowStep) -> str:
    notes = [] if step.status == "completed" else [step.status.replace("_", " ")]
    if route := step.metadata.get("route"):
        notes.append(f"route: {route}")
    if plan := step.metadata.get("plan"):
        notes.append(f"planned {len(plan['sub_questions'])} {plan['search_type']}")
    notes += dict.fromkeys(step.metadata.get("tools", []))
    cited = {citation.passage_id for citation in step.citations}
    links = [
        passage["via"]["entity"]
        for search in step.metadata.get("searches", [])
        for passage in search["passages"]
        if passage["via"] and passage["passage_id"] in cited
    ]
    if links:
        notes.append(f"linked through {', '.join(dict.fromkeys(links))}")
    if (failed := step.metadata.get("failed_verification")) is not None:
        notes.append(f"verified, {len(failed)} sent back" if failed else "verified")
    if step.metadata.get("truncated"):
        notes.append("cut short")
    if step.agent_name in ("SurveyPlanner", "SurveyReader") and step.output:
        notes.append(step.output.partition("\n")[0].rstrip("."))
    return "; ".join(notes) or ("quoted" if step.quoted else "wrote")


class _Drafts:
    """The agents at work, each with the end of what it has written so far."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._agents: dict[str, tuple[Spinner, list[str]]] = {}
        self._bar: list[ProgressBar] = []

    def note(self, event: Event) -> None:
        match event:
            case AgentStarted():
                self._agents[event.step_id] = (Spinner("dots", Text(plain(event.agent_name), "bold")), [])
            case ToolCall() if event.step_id in self._agents:
                label = Text(plain(f"{event.agent_name}: {event.tool_name}"), "bold")
                self._agents[event.step_id][0].update(text=label)
            case TextDelta() if event.step_id in self._agents:
                pieces = self._agents[event.step_id][1]
                if event.restart:
                    pieces.clear()
                pieces.append(event.text)
            case RowsRead() if event.step_id in self._agents:
                label = Text(f"{event.agent_name}: {event.done:,} of {event.total:,}", "bold")
                self._agents[event.step_id][0].update(text=label)
                self._bar = [ProgressBar(event.total, event.done, width=40)] * (event.done < event.total)
            case AgentCompleted():
                self._agents.pop(event.step_id, None)

    def __rich__(self) -> RenderableType:
        agents = list(self._agents.values())
        width, height = self._console.size
        parts: list[RenderableType] = [*self._bar]
        for spinner, pieces in agents:
            paragraphs = plain("".join(pieces))[-width * height :].splitlines()
            lines = [line for each in paragraphs for line in textwrap.wrap(each, width - 1) or [""]]
            parts += [spinner, Text("\n".join(lines[-max(height // len(agents) - 2, 1) :]))]
        return Group(*parts)
