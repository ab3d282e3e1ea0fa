"""A map of the entities in scope, laid out once and read a window at a time."""
