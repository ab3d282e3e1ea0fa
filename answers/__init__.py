"""From passages to a cited answer. Knows nothing of the index, MCP or LangGraph."""
