"""Metrics and comparisons of workflows."""
