"""Chat and embedding models, made from settings."""
