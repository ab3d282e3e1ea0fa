"""Microsoft GraphRAG's own pipeline, indexes and engines."""
