"""The agents of the swarm workflow."""

from .agent import Agent

_GROUNDED = "Add no fact that the passages lack, and say so where they do not hold the answer."


class _BuiltIn(Agent):
    built_in = True


RESEARCHER = _BuiltIn(
    "researcher",
    "Search the documents for what the request needs: local_search for particular people, things and "
    f"facts, global_search for themes. Report what you found as short notes. {_GROUNDED}",
    description="Finds facts and themes in the documents.",
    tools=["local_search", "global_search"],
    max_turns=4,
)
ANALYST = _BuiltIn(
    "analyst",
    "Work out what the findings mean: connections, causes, conflicts and gaps. Look up an entity or the "
    f"path between two only where that settles a point. {_GROUNDED}",
    description="Connects and weighs the findings, and names what is missing.",
    tools=["get_entity", "find_path"],
    max_turns=3,
)
WRITER = _BuiltIn(
    "writer",
    f"Write the answer to the request from the work so far, as long as it needs and no longer. {_GROUNDED}",
    description="Writes the answer from the findings.",
)
EDITOR = _BuiltIn(
    "editor",
    "Check the latest draft against the passages, correct it and tighten it. Reply with the finished text "
    f"alone, with no remarks about it. {_GROUNDED}",
    description="Checks and polishes a draft into the final text.",
)
