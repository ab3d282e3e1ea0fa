"""Ask a folder of documents a hard question, and get a cited answer from a crew of agents."""
