"""Patterns that join members into a graph: pipeline, parallel, builder and swarm."""
