"""Whether runs leave the machine as LangSmith traces."""

import os
from urllib.parse import urlsplit

from ..settings import export_tracing_variables

# In the order in which LangSmith's SDK reads them: the first that is set decides.
_SWITCHES = ("LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2", "LANGSMITH_TRACING", "LANGCHAIN_TRACING")


def tracing_notice() -> str | None:
    """A line that says where traces go and how to stop them. None while tracing is off."""
    export_tracing_variables()
    switch = next((name for name in _SWITCHES if os.environ.get(name, "").strip()), None)
    if switch is None or os.environ[switch] != "true":
        return None
    address = os.environ.get("LANGSMITH_ENDPOINT") or os.environ.get("LANGCHAIN_ENDPOINT") or ""
    host = urlsplit(address).netloc.rpartition("@")[2]
    return (
        f"Tracing is on: questions, passages and answers are sent to LangSmith{host and f' at {host}'}. "
        f"Unset {switch} to stop it."
    )
