"""A swarm: a routing model passes an article between three agents until it is ready."""

import asyncio

from graphcrew import Agent, Workflow, swarm

researcher = Agent(
    name="researcher",
    description="Finds facts in the documents.",
    instructions="Search the documents, and list the facts that are asked for.",
    tools=["local_search", "global_search"],
)
writer = Agent(
    name="writer",
    description="Writes and revises the article.",
    instructions="Write the article from the facts so far, and act on the editor's notes.",
)
editor = Agent(
    name="editor",
    description="Says what a draft still needs.",
    instructions="List what the draft still needs, or say that it is ready.",
)

graph = swarm([researcher, writer, editor], max_handoffs=8, answer_from="writer", name="article")


async def main() -> None:
    async with Workflow(graph, docs="examples/docs") as workflow:
        result = await workflow.run("Write a short article on the storm blackout.")
    print(result.answer or result.error, result.step_summary(), sep="\n\n")


if __name__ == "__main__":
    asyncio.run(main())
