"""Parallel: three analysts judge a proposal at once, and a chair merges their views. It needs no index."""

import asyncio

from graphcrew import Agent, Workflow, parallel

analysts = [
    Agent(name="market", instructions="Judge the demand and the competition, in three sentences."),
    Agent(name="finance", instructions="Judge the costs and the returns, in three sentences."),
    Agent(name="risk", instructions="Name what is most likely to go wrong, in three sentences."),
]
chair = Agent(name="chair", instructions="Weigh the analysts' views, and recommend yes or no.")

graph = parallel(analysts, synthesizer=chair, name="analysts")


async def main() -> None:
    async with Workflow(graph) as workflow:
        result = await workflow.run("Should our bakery open a second shop at the station?")
    print(result.answer or result.error, result.step_summary(), sep="\n\n")


if __name__ == "__main__":
    asyncio.run(main())
