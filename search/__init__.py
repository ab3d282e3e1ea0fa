"""Search structures, and the searches and look-ups over them."""
