"""Read, index, store and search documents. Knows nothing of LangGraph or MCP."""
