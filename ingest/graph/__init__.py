"""Entities, relationships and communities, drawn from text with no model."""

# Raise it when the analysis changes: the next update then analyses every stored passage again.
ANALYSIS_VERSION = 5
