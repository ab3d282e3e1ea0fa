"""A run's configuration: storing how it was made, and making it again from that."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from ..agents.checks import check_count, unknown
from ..agents.crew import NestedCrew, members_of
from ..agents.member import Member
from ..agents.services import Services
from ..agents.subgraphs import Graph
from ..agents.turn import check_query
from ..answers.planning import MAX_SUB_QUESTIONS, Plan
from ..errors import InputError
from ..graphs.catalog import WORKFLOWS, built_in
from ..settings import SOURCE_FIELDS, Settings
from ..state import Dumped, WorkflowType
from .records import Run, RunConfig

_OF_A_CALL = ("context_tokens", "output_tokens", "temperature")
# A list of what is kept, not of what is left out, so that no new secret can slip into the store.
_KEPT = {"include", "exclude", "engine", "embedding_model", "agents", "survey_tokens", *_OF_A_CALL}
_ADDRESSES = ("mcp_url", "openai_base_url", "azure_openai_endpoint")
_SET_NOW = {"openai_base_url", "azure_openai_endpoint", "temporal", *_OF_A_CALL}


def config_for(graph: Graph, services: Services, **options: Any) -> RunConfig:
    for budget, least in (("max_tokens", 1), ("max_model_calls", 0)):
        if options.get(budget) is not None:
            check_count(budget, options[budget], least)
    members, name = members_of(graph), graph.get_name()
    ours = name in WORKFLOWS and bool(members) and members[0].built_in and graph is built_in(name)
    config = RunConfig(
        built_in=name if ours else None,
        crew_file=getattr(graph.builder, "crew_file", None),
        nodes=nodes_of(graph),
        entry_agent=members[0].name if members else None,
        settings=_kept_settings(services),
        own_model=not isinstance(services.model, str | None),
        **options,
    )
    names = [member.name for member in _step_takers(graph)]
    if (config.columns or config.dry_run) and "SurveyPlanner" not in names:
        raise InputError(
            f"columns and dry_run are for a survey, and {name} has none. Use the workflow survey."
        )
    for name in config.pause_before:
        if name not in names:
            raise unknown("agent to pause before", name, dict.fromkeys(names))
    return config


def type_of(graph: Graph) -> WorkflowType:
    return getattr(graph.builder, "workflow_type", WorkflowType.GRAPH)


def nodes_of(graph: Graph) -> list[str]:
    return [*graph.nodes, *(member.name for member in _step_takers(graph))]


def graph_of(run: Run) -> Graph | None:
    """None for a graph that was made in Python."""
    if run.config.built_in:
        return built_in(run.config.built_in)
    if run.config.crew_file:
        from ..graphs.crew_file import load_crew

        return load_crew(run.config.crew_file)
    return None


def check_fits(run: Run, graph: Graph) -> None:
    # A built-in workflow may have gained nodes since, and a checkpoint waits for none of those.
    gained = {"GeneralExpert", "SurveyPlanner", "SurveyReader", "SurveyWriter"}.difference(run.config.nodes)
    nodes = [node for node in nodes_of(graph) if node not in gained]
    if (run.workflow_type, run.config.nodes) != (type_of(graph), nodes):
        raise InputError(
            f"The run {run.run_id} began on '{run.workflow}' when it had another pattern or other agents. "
            "Resume it with the crew as it was, or start a new run."
        )


def settings_of(run: Run, current: Settings, **given: Any) -> Settings:
    """The run's own settings over the current ones, and those that are `given` over both.

    A model's server may have moved, or refused a long prompt, so its address and limits come first if they
    are set now. So does an MCP server's or an index's URL, if it is the run's but for credentials.
    """
    stored = dict(run.config.settings)
    if current.mcp_url and stored.get("mcp_url") == _without_credentials(current.mcp_url):
        stored["mcp_url"] = current.mcp_url
    if current.index and stored.get("index") == str(current.index):
        stored["index"] = current.index
    for name in current.model_fields_set & _SET_NOW:
        if getattr(current, name) not in (None, ""):
            stored.pop(name, None)
    given = {name: value for name, value in given.items() if value is not None}
    for layer in (stored, given):
        if layer.keys() & set(SOURCE_FIELDS):
            layer.update({name: layer.get(name) for name in SOURCE_FIELDS})
    values = stored | given
    checked = Settings.load(**values)
    return current.model_copy(update={name: getattr(checked, name) if v else v for name, v in values.items()})


def edited_plan(plan: Dumped | None, edits: Plan | Dumped) -> Dumped:
    """The plan with a person's changes, which may name only some of its fields."""
    if plan is None:
        raise InputError("This run has made no plan, so there is none to edit. Resume it without one.")
    if isinstance(edits, Plan):
        edits = edits.model_dump(exclude_unset=True)
    if not isinstance(edits, dict):
        raise InputError(f"A plan is an object with the fields {', '.join(Plan.model_fields)}.")
    for name in edits.keys() - Plan.model_fields.keys():
        raise unknown("field of a plan", name, Plan.model_fields)
    try:
        edited = Plan.model_validate(plan | edits)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The plan's {first['loc'][0]} is wrong: {first['msg']}. Correct it.") from None
    if len(edited.sub_questions) > MAX_SUB_QUESTIONS:
        raise InputError(f"A plan has at most {MAX_SUB_QUESTIONS} sub_questions. Remove some.")
    for question in filter(str.strip, [edited.primary_question, *edited.sub_questions]):
        check_query(question)
    return edited.model_dump()


def _step_takers(graph: Graph) -> list[Member]:
    """The members with a node of their own, here or in a nested crew. An agent that is a tool has none."""
    members = list(members_of(graph))
    nested = [member.graph for member in members if isinstance(member, NestedCrew)]
    return members + [member for inner in nested for member in _step_takers(inner)]


def _kept_settings(services: Services) -> dict[str, Any]:
    settings, library = services.settings, services.knowledge.library
    kept = settings.model_dump(mode="json", include=_KEPT | {"temporal"})
    kept["model"] = services.model if isinstance(services.model, str) else None
    kept |= {name: _without_credentials(url) for name in _ADDRESSES if (url := getattr(settings, name))}
    # The index last built may be another by the time of a resume, so the one in use is named.
    index = settings.index or (library.store.place if library and not settings.docs else None)
    if sources := list(map(_absolute, settings.sources)):
        kept["docs"] = sources if len(sources) > 1 else sources[0]
    return kept | ({"index": _absolute(index)} if index else {})


def _absolute(place: object) -> str:
    """A database's URL is without its password."""
    return str(place.absolute() if isinstance(place, Path) else place)


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
