"""Entities, relationships and communities, drawn from text with no model."""
