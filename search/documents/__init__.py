"""Working with whole documents: listing, reading, exact matches and SQL over tables."""
