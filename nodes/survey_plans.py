"""Making a survey's plan: by a model, whose plan is checked and cached, or else by the question's form."""

from collections.abc import Sequence
from functools import partial

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from ..access.principal import permitted
from ..agents.asking import decide
from ..agents.step import Step
from ..agents.tool_runs import try_search
from ..answers.question_kinds import survey_kind
from ..evidence import DocumentInfo
from ..filters import Filters
from ..language.tokens import clip_to_tokens
from ..models.encoders.transformer import in_model_thread
from ..state import Dumped
from ..surveys.file_names import as_pattern, file_of, matching
from ..surveys.plan import FORM, LOOKUP, Kind, SurveyPlan
from ..surveys.reading import SPREADSHEETS
from ..table import counted
from .survey_sources import call, fetch, whole_targets
from .survey_store import Cache

_SHOWN_DOCUMENTS, _SHOWN_TOKENS = 15, 70
_MOST_SPREADSHEETS = 10


async def plan_for(step: Step, cache: Cache, question: str, named: list[str], unasked: bool) -> SurveyPlan:
    """Only a survey that nobody asked for may turn out to be a look-up."""
    if step.scope.columns:
        return SurveyPlan(kind="table")
    plan = await _by_model(step, cache, question, named, unasked) if step.model else None
    step.metadata["decided_by"] = "model" if plan else "rule"
    if plan is None and unasked and step.model and not await in_model_thread(partial(survey_kind, question)):
        return SurveyPlan(kind="lookup")  # A model that cannot plan may well have misrouted too.
    return plan or await _by_rule(step, question, named)


async def _by_model(
    step: Step, cache: Cache, question: str, named: list[str], unasked: bool
) -> SurveyPlan | None:
    """The plan is cached too. Asked again, a model would reword its columns, and miss their cells."""
    page = await call(step, "list_documents", limit=_SHOWN_DOCUMENTS)
    first = list(await fetch(step, [each["name"] for each in page["documents"][:1]], passages=0))
    if not first:
        return None
    # A plan may quote the documents that its model was shown, so it is only for the same rights.
    scope = permitted(step.scope.filters).model_dump()
    key = (first[0], cache.key([question, named, scope]))
    for stored in (await cache.get([key])).values():
        plan = SurveyPlan(**stored)
        if not await _fault(step, plan, named, unasked):
            return plan
    messages: list[BaseMessage] = [
        SystemMessage(f"{step.instructions}\n{FORM.format(lookup=LOOKUP * unasked)}"),
        HumanMessage("\n".join([*await _about(step, question, named, page), "", f"Question: {question}"])),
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
        parts = [
            f"- {each.name}",
            each.date and f"dated {each.date}",
            *(f"{key}={value}" for key, value in each.fields.items()),
        ]
        line = " | ".join(filter(None, parts))
        lines.append(clip_to_tokens(" ".join(line.split()), _SHOWN_TOKENS))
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
            matching(plan.documents, [])  # It refuses what is no pattern.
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
    found = {
        name
        for each in await fetch(step, plan.documents, passages=0)
        for name in (each.name, file_of(each.name))
    }
    known = [name for name in dict.fromkeys(plan.documents) if name in found]
    if plan.kind == "summary" and (named or not plan.documents):
        plan.documents = list(dict.fromkeys([*named, *known]))
    elif known != plan.documents or (plan.kind == "comparison" and len(known) != 2):
        return "documents must be exact names, and for a comparison two of them."
    return None
