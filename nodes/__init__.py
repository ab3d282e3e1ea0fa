"""The roles that graphs are made of, and the wrapper that makes each a traced step."""
