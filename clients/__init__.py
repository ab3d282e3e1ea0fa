"""Connections to MCP servers and remote A2A agents."""
