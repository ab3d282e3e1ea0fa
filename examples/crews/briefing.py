"""A pipeline: research, write, review."""

import asyncio

from graphcrew import Agent, Workflow, pipeline

researcher = Agent(
    name="researcher",
    instructions="Search the documents, and list the facts that the request needs.",
    tools=["local_search", "global_search"],
)
writer = Agent(name="writer", instructions="Turn these notes into a briefing of two paragraphs.")
reviewer = Agent(
    name="reviewer",
    instructions="Correct this briefing against its passages. Reply with the corrected text alone.",
)

graph = pipeline([researcher, writer, reviewer], name="briefing")


async def main() -> None:
    async with Workflow(graph, docs="examples/docs") as workflow:
        result = await workflow.run("Brief a new board member on Project Undertow.")
    print(result.answer or result.error, result.step_summary(), sep="\n\n")


if __name__ == "__main__":
    asyncio.run(main())
