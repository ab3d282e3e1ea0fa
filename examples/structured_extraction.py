"""Facts from documents as a validated object, with the passage behind each value."""

import asyncio

from pydantic import BaseModel

from graphcrew import Agent, KnowledgeBase, Workflow


class Project(BaseModel):
    leader: str
    budget_in_pounds: int
    turbine_supplier: str


extractor = Agent(
    name="extractor",
    instructions="Search the documents for the facts.",
    tools=["local_search"],
    output=Project,
)


async def main() -> None:
    async with Workflow(extractor, docs=KnowledgeBase("examples/docs")) as workflow:
        result = await workflow.run("Describe Project Undertow.")
    print(repr(result.output) if result.output else result.error, result.answer, sep="\n")
    for citation in result.citations:
        print(f"[{citation.number}] {citation.document}, {citation.location}")
    for line in result.unsupported:
        print("Not in the documents:", line)


if __name__ == "__main__":
    asyncio.run(main())
