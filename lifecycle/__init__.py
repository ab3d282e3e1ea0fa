"""Building, watching, migrating and mending an index."""
