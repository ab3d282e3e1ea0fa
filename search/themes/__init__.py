"""Global search: the themes of many passages."""
