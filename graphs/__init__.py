"""Wiring only: one compiled StateGraph for each workflow and pattern."""
