"""HTTP, SSE, A2A and the web page: thin views of a run's events."""
