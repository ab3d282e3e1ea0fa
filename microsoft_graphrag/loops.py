"""Event loops in threads of their own, for work that must stay off the caller's."""

import asyncio
import threading

_loops: dict[str, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def background_loop(name: str) -> asyncio.AbstractEventLoop:
    """The process's one loop of this name."""
    with _starting:
        if name not in _loops:
            _loops[name] = asyncio.new_event_loop()
            threading.Thread(target=_loops[name].run_forever, name=name, daemon=True).start()
        return _loops[name]
