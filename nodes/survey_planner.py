"""The SurveyPlanner: turns a question into columns and a list of documents, and finds what they will cost."""

import math
import shlex
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from ..access.principal import current_user, permitted
from ..agents.asking import decide
from ..agents.member import Member, Role
from ..agents.step import Step
from ..agents.tool_runs import try_search, within_scope
from ..answers.question_kinds import survey_kind
from ..events import SurveyStarted
from ..evidence import Cited, DocumentInfo
from ..filters import MAX_CONDITIONS, Filters
from ..language.tokens import clip_to_tokens
from ..models.encoders.transformer import in_model_thread
from ..state import Dumped
from ..surveys.file_names import as_pattern, matching
from ..surveys.plan import FORM, LOOKUP, Kind, Survey, SurveyPlan, columns_for
from ..surveys.reading import SPREADSHEETS, Listed, cost_of, work_left
from ..table import Estimate, counted
from .follow_up import standalone_question
from .survey_sources import call, fetch, listed_in, named_files, whole_pages, whole_targets
from .survey_store import Cache

SURVEY = "survey"

# Set by a caller that has someone to ask whether a costly survey should run.
confirmation: ContextVar[Callable[[Estimate], Awaitable[bool]] | None] = ContextVar(
    "confirmation", default=None
)

_UNASKED_CALLS, _TOKENS_FOR_A_CALL = 50, 5_000
_UNASKED_SEARCHES = 2  # For each call. With no model, time is the only cost.
_SHOWN_DOCUMENTS, _SHOWN_TOKENS = 15, 70
_WRITING_TOKENS, _PASSAGE_TOKENS = 500, 40
_MOST_SPREADSHEETS = 10


class SurveyPlanner(Role):
    """`search_route` answers in its place when the Router chose it, and the question or the cost says no."""

    name = "SurveyPlanner"
    description = "Plans the table, and estimates its cost."
    instructions = "You plan how to answer a question by reading documents one by one. Do not answer it."

    def __init__(self, reader: Member, search_route: str | None = None) -> None:
        self._reader = reader
        self._search_route = search_route

    async def work(self, step: Step) -> Cited:
        scope = step.scope
        is_first = step.task.iteration == 1 and not scope.columns
        question = await standalone_question(step) if is_first else step.state["question"]
        unasked = bool(self._search_route) and not (scope.columns or scope.dry_run)
        step.update["next"] = []
        named = await named_files(step, question)
        plan = await self._plan(step, question, named, unasked)
        if plan.kind == "lookup":
            return self._search_instead(step, question, "One search will do.")

        survey = Survey(plan=plan, columns=[], documents=[], named=named, explained=not scope.columns)
        # Listing reads the text, so a survey that nobody asked for is first judged by its first page.
        unlisted = await _list(step, survey, first_page_only=unasked)
        if not survey.documents:
            step.status = "no_evidence"
            return Cited(text="No document is in scope.")
        estimate = await self._estimate(step, survey, question)
        if unlisted and not self._is_costly(step, estimate):
            unlisted = await _list(step, survey)
            estimate = await self._estimate(step, survey, question)
        if unasked and self._is_costly(step, estimate):
            estimate = _scaled(estimate, estimate.documents + unlisted)
            if not ((confirm := confirmation.get()) and await confirm(estimate)):
                return self._sample_instead(step, question, estimate)
            if unlisted:
                await _list(step, survey)

        step.update["estimate"] = estimate.model_dump()
        if not scope.dry_run:
            step.update["survey"] = survey.model_dump(mode="json")
            columns, names = survey.columns * (plan.kind == "table"), [each.name for each in survey.documents]
            whose = {"agent_name": step.name, "step_id": step.id}
            step.emit(SurveyStarted(**whose, columns=columns, documents=names, estimate=estimate))
        asked = [f"- {each.name} ({each.type}): {each.question}" for each in survey.columns]
        return Cited(text="\n".join([f"Estimate for {estimate}.", *asked * (plan.kind == "table")]))

    async def _plan(self, step: Step, question: str, named: list[str], unasked: bool) -> SurveyPlan:
        if step.scope.columns:
            return SurveyPlan(kind="table")
        plan = await self._by_model(step, question, named, unasked) if step.model else None
        step.metadata["decided_by"] = "model" if plan else "rule"
        if (
            plan is None
            and unasked
            and step.model
            and not await in_model_thread(partial(survey_kind, question))
        ):
            return SurveyPlan(kind="lookup")  # A model that cannot plan may well have misrouted too.
        return plan or await _by_rule(step, question, named)

    async def _by_model(
        self, step: Step, question: str, named: list[str], unasked: bool
    ) -> SurveyPlan | None:
        """The plan is cached too. Asked again, a model would reword its columns, and miss their cells."""
        page = await call(step, "list_documents", limit=_SHOWN_DOCUMENTS)
        if not page["documents"]:
            return None
        cache = Cache(step, self)
        # A plan may quote the documents that its model was shown, so it is only for the same rights.
        scope = permitted(step.scope.filters).model_dump()
        key = (page["documents"][0]["name"], cache.key([question, named, scope]))
        if stored := (await cache.get([key])).get(key):
            plan = SurveyPlan(**stored)
            if not await _fault(step, plan, named, unasked):
                return plan
        messages: list[BaseMessage] = [
            SystemMessage(f"{step.instructions}\n{FORM.format(lookup=LOOKUP * unasked)}"),
            HumanMessage(
                "\n".join([*await _about(step, question, named, page), "", f"Question: {question}"])
            ),
        ]
        for _ in range(2):
            made = await decide(step, messages, SurveyPlan)
            step.status, step.error = "completed", None  # A reply that was cut off is one more bad plan.
            if made is None:
                return None
            if not (fault := await _fault(step, made, named, unasked)):
                await cache.put([(*key, made.model_dump())])
                return made
            messages += [AIMessage(step.last_reply), HumanMessage(f"{fault} Reply with the plan corrected.")]
        return None

    async def _estimate(self, step: Step, survey: Survey, question: str) -> Estimate:
        """It also sets the columns, as a summary needs none if its documents fit one prompt."""
        documents, settings = survey.documents, step.settings
        has_model = self._reader.chosen_model(step.scope.services) is not None
        size = sum(each.tokens + _PASSAGE_TOKENS * each.passages for each in documents) + 2 * _WRITING_TOKENS
        fits = size <= settings.context_tokens
        survey.columns = list(step.scope.columns) or columns_for(survey.plan, question, has_model, fits)
        cells = await Cache(step, self._reader).cells(documents, survey.columns)
        estimate = Estimate(documents=len(documents), cached_cells=sum(map(len, cells.values())))
        if has_model:
            groups = work_left(documents, survey.columns, cells, settings.context_tokens, survey.named)
            estimate = estimate.model_copy(update=dict(cost_of(groups, settings.context_tokens)))
        if has_model and survey.explained:
            tokens = size if survey.plan.kind == "comparison" else min(size, settings.context_tokens)
            calls = math.ceil(tokens / settings.context_tokens) + len(documents) * (survey.plan.kind == "sql")
            estimate.model_calls += calls
            estimate.input_tokens += tokens
            estimate.output_tokens += calls * _WRITING_TOKENS
        return estimate

    def _is_costly(self, step: Step, estimate: Estimate) -> bool:
        """Raising `survey_tokens` raises the bound on calls in step."""
        tokens = step.settings.survey_tokens
        calls = max(_UNASKED_CALLS, tokens // _TOKENS_FOR_A_CALL)
        if self._reader.chosen_model(step.scope.services) is None:
            return estimate.documents - estimate.cached_cells > _UNASKED_SEARCHES * calls
        return estimate.tokens > tokens or estimate.model_calls > calls

    def _sample_instead(self, step: Step, question: str, estimate: Estimate) -> Cited:
        estimate.command = shlex.join(
            ["graphcrew", "ask", "--workflow", SURVEY, *_flags(step), "--", question]
        )
        step.update["estimate"] = estimate.model_dump()
        fence = "``" if "`" in estimate.command else "`"
        step.fall_short(
            [
                f"This is a sample, from a search, so any list or count may be short. A survey would read "
                f"{estimate}. To run it: {fence}{estimate.command}{' ' * (len(fence) - 1)}{fence}"
            ]
        )
        return self._search_instead(step, question, f"Too costly to run unasked: {estimate}.")

    def _search_instead(self, step: Step, question: str, why: str) -> Cited:
        step.update["next"] = [self._search_route]
        step.metadata["route"] = str(self._search_route)
        return Cited(text=why)


async def _list(step: Step, survey: Survey, first_page_only: bool = False) -> int:
    """Fill in its documents: the plan's, and the files that the question names. Returns how many are left."""
    plan, scope, found, unlisted = survey.plan, step.scope.filters, dict[str, Listed](), 0
    exact = [] if plan.kind in ("table", "timeline") else plan.documents
    if plan.kind == "sql":
        found = {name: Listed(name, "", 0, 0) for name in exact}
    elif not exact:
        async for page in whole_pages(step, "search_documents", passages=0, **plan.scope):
            step.notices += page["notices"]
            survey.not_indexed = page["not_indexed"] or survey.not_indexed
            found |= {each.name: each for each in listed_in(page)}
            if first_page_only:
                unlisted = page["total"] - len(found)
                break
        # In a tool's call the run's own patterns take the place of the plan's, so those are applied here.
        found = {
            name: found[name] for name in matching(plan.documents * bool(scope.documents), sorted(found))
        }
    missing = [name for name in dict.fromkeys([*exact, *survey.named * (not exact)]) if name not in found]
    survey.documents = [*found.values(), *await fetch(step, missing, passages=0)]
    survey.filters = within_scope(scope, {} if exact else plan.scope)
    if (missing or plan.documents) and len(survey.documents) <= MAX_CONDITIONS:
        survey.filters = scope.arguments() | {
            "documents": [as_pattern(each.name) for each in survey.documents]
        }
    return unlisted


async def _by_rule(step: Step, question: str, named: list[str]) -> SurveyPlan:
    sensed = await in_model_thread(partial(survey_kind, question))
    kind: Kind = sensed or "table"
    if kind in ("summary", "comparison"):
        if targets := await whole_targets(step, question, 1 + (kind == "comparison")):
            return SurveyPlan(kind=kind, documents=targets)
        kind = "table"
    return SurveyPlan(kind=kind, documents=list(map(as_pattern, named)))


async def _about(step: Step, question: str, named: Sequence[str], page: Dumped) -> list[str]:
    """What the model is told of the documents: enough to name them, and to see which fields they have."""
    closest = dict.fromkeys(each.document for each in (await try_search(step, question)).sources)
    lines = [f"There are {counted(page['total'], 'document')}. The first of them:"]
    for each in map(DocumentInfo.model_validate, page["documents"]):
        fields = [
            each.date and f"dated {each.date}",
            *(f"{key}={value}" for key, value in each.fields.items()),
        ]
        lines.append(
            clip_to_tokens(
                " ".join(" | ".join(filter(None, [f"- {each.name}", *fields])).split()), _SHOWN_TOKENS
            )
        )
    lines = clip_to_tokens("\n".join(lines), step.settings.context_tokens // 5).splitlines()
    lines.append(f"Closest to the question: {' | '.join(closest)}")
    return [*lines, f"The question names: {' | '.join(named)}"] if named else lines


async def _fault(step: Step, plan: SurveyPlan, named: list[str], unasked: bool) -> str | None:
    """What keeps a model's plan from being run. Where code can put it right, it does."""
    if plan.kind == "lookup":
        return None if unasked else "The kind cannot be lookup."
    if plan.kind in ("table", "timeline"):
        try:
            Filters.of(**plan.scope)
            if plan.kind == "table":
                plan.checked_columns()
            page = await call(step, "list_documents", limit=_MOST_SPREADSHEETS, **plan.scope)
        except ValueError as error:
            return str(error)
        names = [each["name"] for each in page["documents"]]
        if not names:
            return " ".join(page["notices"]) or "No document matches its filters."
        if page["total"] == 1 and names[0].lower().endswith(SPREADSHEETS):
            plan.kind, plan.documents = "sql", names
        return None
    if plan.kind == "comparison" and len(named) == 2:
        plan.documents = plan.documents if sorted(plan.documents) == sorted(named) else named
    elif plan.kind == "sql":
        sheets = [each.partition("#")[0] for each in [*plan.documents, *named]]
        plan.documents = [each for each in dict.fromkeys(sheets) if each.lower().endswith(SPREADSHEETS)]
        is_few = 0 < len(plan.documents) <= _MOST_SPREADSHEETS
        return None if is_few else f"sql needs the names of 1 to {_MOST_SPREADSHEETS} spreadsheets."
    known = [each.name for each in await fetch(step, plan.documents, passages=0)]
    if plan.kind == "summary" and (named or not plan.documents):
        plan.documents = list(dict.fromkeys([*named, *known]))
    elif known != plan.documents or (plan.kind == "comparison" and len(known) != 2):
        return "documents must be exact names, and for a comparison two of them."
    return None


def _scaled(estimate: Estimate, documents: int) -> Estimate:
    share = documents / estimate.documents
    return Estimate(**{name: round(value * share) for name, value in estimate if name != "command"})


def _flags(step: Step) -> Iterator[str]:
    filters, settings = step.scope.filters, step.settings
    if current_user() is None:  # A server's users are not shown its paths.
        yield from (f"--docs={path}" for path in settings.sources)
        yield from [f"--index={settings.index}"] * bool(settings.index)
        yield from ["--mcp-url=URL"] * bool(settings.mcp_url)  # The address may hold a password.
    yield from [f"--model={step.model}"] * isinstance(step.model, str)
    yield from (f"--in={pattern}" for pattern in filters.documents)
    yield from (f"--where={key}={value}" for key, values in filters.where.items() for value in values)
    yield from (f"--{name}={date}" for name in ("since", "until") if (date := getattr(filters, name)))
