"""An agent as a tool: a writer asks a researcher whenever it needs a fact."""

import asyncio

from graphcrew import Agent, Workflow, pipeline

researcher = Agent(
    name="researcher",
    instructions="Search the documents, and answer in a few sentences.",
    tools=["local_search"],
)
writer = Agent(
    name="writer",
    instructions="Write a newsletter item. Ask the researcher for every fact that you use.",
    tools=[researcher.as_tool("researcher", "Answers one question from the documents.")],
)

graph = pipeline([writer], name="newsletter")


async def main() -> None:
    async with Workflow(graph, docs="examples/docs") as workflow:
        result = await workflow.run("Introduce the leader of Project Undertow.")
    print(result.answer or result.error, result.step_summary(), sep="\n\n")


if __name__ == "__main__":
    asyncio.run(main())
