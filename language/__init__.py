"""Sentences, terms and token counts, for any script."""
