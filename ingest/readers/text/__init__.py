"""Markdown, plain text, code and data files."""
