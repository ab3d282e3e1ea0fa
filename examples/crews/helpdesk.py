"""A graph: support triage sends each request to one specialist. It needs no index."""

import asyncio
from typing import Literal

from graphcrew import Agent, GraphBuilder, Workflow, WorkflowStep

triage = Agent(name="triage", instructions="Classify the request in one word: billing, technical or general.")
billing = Agent(name="billing", instructions="Help the customer with a charge, an invoice or a refund.")
technical = Agent(name="technical", instructions="Help the customer to fix the fault, step by step.")
general = Agent(name="general", instructions="Answer the customer, or ask for what you need to know.")


def specialist(result: WorkflowStep) -> Literal["billing", "technical", "general"]:
    if "billing" in result.output.lower():
        return "billing"
    return "technical" if "technical" in result.output.lower() else "general"


builder = GraphBuilder()
for agent in (triage, billing, technical, general):
    builder.add_node(agent)
builder.add_conditional_edge("triage", specialist)
graph = builder.build(name="helpdesk")


async def main() -> None:
    async with Workflow(graph) as workflow:
        result = await workflow.run("I was charged twice for March.")
    print(result.answer or result.error, result.step_summary(), sep="\n\n")


if __name__ == "__main__":
    asyncio.run(main())
