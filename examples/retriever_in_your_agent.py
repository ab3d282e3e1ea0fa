"""graphcrew's search as a tool of a LangChain agent. Nothing else of graphcrew runs."""

import os

from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.tools import create_retriever_tool
from langchain_openai import ChatOpenAI

from graphcrew import KnowledgeBase

memo = Document("The Project Undertow review moved to 9 May.", metadata={"source": "memo"})
base = KnowledgeBase(docs=["examples/docs", memo])
search = create_retriever_tool(base.as_retriever(k=5), "search", "Search the cooperative's documents.")

agent = create_agent(
    ChatOpenAI(model=os.environ["GRAPHCREW_MODEL"]),
    tools=[search, *base.as_tools(["list_documents", "read_document"])],
    system_prompt="Answer from the documents.",
)

if __name__ == "__main__":
    state = agent.invoke({"messages": [("user", "Who leads Project Undertow?")]})
    print(state["messages"][-1].text)
