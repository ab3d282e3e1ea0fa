"""The MCP tools, a thin layer over the knowledge package."""
