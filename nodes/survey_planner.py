"""The SurveyPlanner: turns a question into columns and a list of documents, and finds what they will cost."""

import math
import shlex
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar

from ..access.principal import current_user
from ..agents.member import Member, Role
from ..agents.step import Step
from ..agents.tool_runs import within_scope
from ..events import SurveyStarted
from ..evidence import Cited
from ..filters import MAX_CONDITIONS
from ..surveys.file_names import as_pattern, file_of, matching
from ..surveys.plan import Survey, columns_for
from ..surveys.reading import Listed, cost_of, work_left
from ..surveys.report import literal
from ..table import Estimate
from .follow_up import standalone_question
from .survey_plans import plan_for
from .survey_sources import absent_targets, fetch, listed_in, named_files, whole_pages
from .survey_store import Cache

SURVEY = "survey"

# Set by a caller that has someone to ask whether a costly survey should run.
confirmation: ContextVar[Callable[[Estimate], Awaitable[bool]] | None] = ContextVar(
    "confirmation", default=None
)

_UNASKED_CALLS, _TOKENS_FOR_A_CALL = 50, 5_000
_UNASKED_SEARCHES = 2  # For each call. With no model, time is the only cost.
_WRITING_TOKENS, _PASSAGE_TOKENS = 500, 40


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
        if not scope.columns and (absent := await absent_targets(question, named)):
            step.status = "no_evidence"
            return Cited(text=f"No document in scope is named {literal(' or '.join(absent))}.")
        plan = await plan_for(step, Cache(step, self), question, named, unasked)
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
            most = {"comparison": size, "summary": settings.context_tokens}
            notes = min(_WRITING_TOKENS + 2 * _PASSAGE_TOKENS * len(documents), settings.context_tokens // 2)
            tokens = min(size, most.get(survey.plan.kind, notes))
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
            if first_page_only and not (scope.documents and plan.documents):
                unlisted = page["total"] - len(found)
                break
        # In a tool's call the run's own patterns take the place of the plan's, so those are applied here.
        found = {
            name: found[name] for name in matching(plan.documents * bool(scope.documents), sorted(found))
        }
    listed = {*found, *map(file_of, found)}
    missing = [name for name in dict.fromkeys([*exact, *survey.named * (not exact)]) if name not in listed]
    survey.documents = [*found.values(), *await fetch(step, missing, passages=0)]
    survey.filters = within_scope(scope, {} if exact else plan.scope)
    if (missing or plan.documents) and len(survey.documents) <= MAX_CONDITIONS:
        survey.filters = scope.arguments() | {
            "documents": [as_pattern(each.name) for each in survey.documents]
        }
    return unlisted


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
