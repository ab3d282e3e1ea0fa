"""The one path of every call to a chat model."""
