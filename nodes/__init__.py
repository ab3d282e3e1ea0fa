"""The built-in roles and the research stages."""
