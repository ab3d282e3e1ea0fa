"""From a folder of files to documents and their passages."""
