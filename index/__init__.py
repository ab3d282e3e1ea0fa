"""What an index stores, and the structures that it is searched by."""
