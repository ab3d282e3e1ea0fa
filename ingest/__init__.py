"""From sources to the index: list, parse, split and analyse."""
