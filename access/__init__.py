"""Users and their rights: who a request is from, and what they may read and write."""
