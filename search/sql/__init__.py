"""Read-only SQL over a table, in a sandbox."""
