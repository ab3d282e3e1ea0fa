"""A LangChain retriever and a LangChain agent in a crew. The retriever's documents are cited and checked."""

import asyncio
import os

from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_openai import ChatOpenAI

from graphcrew import Agent, Workflow, pipeline

PAGES = [
    Document("Maren Okafor leads Project Undertow.", metadata={"source": "wiki/projects", "page": 2}),
    Document("The canteen closes at three.", metadata={"source": "wiki/canteen"}),
]


class WikiRetriever(BaseRetriever):
    """Any retriever will do, such as a vector store's."""

    def _get_relevant_documents(self, query: str) -> list[Document]:
        words = set(query.lower().split())
        return [page for page in PAGES if words & set(page.page_content.lower().split())]


researcher = Agent(name="researcher", instructions="Search, and list the facts.", tools=[WikiRetriever()])
editor = create_agent(
    ChatOpenAI(model=os.environ["GRAPHCREW_MODEL"]),
    system_prompt="Make this one sentence, and keep its numbers in brackets.",
    name="editor",
)


async def main() -> None:
    async with Workflow(pipeline([researcher, editor])) as workflow:
        result = await workflow.run("Who leads Project Undertow?")
    print(result.answer or result.error)
    for citation in result.citations:
        print(f"[{citation.number}] {citation.document}, {citation.location}: {citation.quote}")


if __name__ == "__main__":
    asyncio.run(main())
