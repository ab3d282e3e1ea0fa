"""Entities, relationships and communities, drawn from text by rules, and judged by a small model."""

# Raise it when the analysis changes: the next update then analyses every stored passage again.
ANALYSIS_VERSION = 9
