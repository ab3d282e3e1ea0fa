"""What a graph needs, checked before a run starts so that a mistake costs nothing."""

from ..agents.asking import no_model
from ..agents.crew import members_of
from ..agents.member import everyone
from ..agents.services import Services
from ..agents.subgraphs import Graph
from ..errors import InputError
from ..graphs.catalog import WORKFLOWS, built_in
from ..models.chat.factory import check_model
from ..settings import CONFIG_FILE


async def preflight(graph: Graph, services: Services) -> None:
    members = everyone(members_of(graph))
    if unknown := services.settings.agents.keys() - {member.name for member in members if member.built_in}:
        _refuse_unknown_agents(unknown)
    models = [member.chosen_model(services) for member in members]
    for member, model in zip(members, models, strict=True):
        if model is None and member.needs_model:
            raise no_model(member)
        if isinstance(model, str):
            check_model(model, services.settings)
    if any(member.uses_knowledge for member in members):
        await services.knowledge.connect()
    for name in {model for model in models if isinstance(model, str)}:
        await services.chat_model(name)


def _refuse_unknown_agents(names: set[str]) -> None:
    members = everyone([member for name in WORKFLOWS for member in members_of(built_in(name))])
    known = [member.name for member in members if member.built_in]
    for name in sorted(names.difference(known)):
        raise InputError(f"[agents.{name}] in {CONFIG_FILE} is no built-in agent. Use: {', '.join(known)}.")
