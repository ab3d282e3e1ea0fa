"""Calling functions in other processes: to use the machine's cores, and to outlive a crash or a runaway.

The workers are plain subprocesses. `multiprocessing` would fork a threaded server, or run the user's
script again unless it has a `__main__` guard. The parent watches their time and memory, since of the
systems' own limits only Linux's bound memory, and they count address space that is never used.
"""

import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

_T = TypeVar("_T")
_READY = b"ready "
_SECONDS_BETWEEN_CHECKS = 0.02
# What one call leaves in memory would count against the next.
_MOST_BYTES_KEPT = 400 * 10**6
_PR_SET_PDEATHSIG = 1
# With no worker, calls take turns: PDFium may not be called from two threads.
_IN_THIS_PROCESS = threading.Lock()
_replies: IO[bytes] | None = None


class WorkerError(Exception):
    """The function's process died, or the workers were closed."""


class LimitError(WorkerError):
    """The function was stopped. The message is like "more than the limit of 30 s of processor time"."""


class Budget:
    """Processor time, which a busy machine does not use up, and memory. Calls may share the time."""

    def __init__(self, seconds: float, memory: int) -> None:
        self.seconds, self.memory = seconds, memory
        self._spent: dict[object, float] = {}

    @classmethod
    def for_file(cls, size: int) -> "Budget":
        """For reading a file of `size` bytes."""
        return cls(30 + 30 * size / 10**6, 1500 * 10**6 + 100 * size)

    def check(self, call: object, seconds: float, memory: float) -> None:
        self._spent[call] = seconds
        if memory > self.memory:
            raise LimitError(f"more than the limit of {self.memory / 10**9:.1f} GB of memory")
        if sum(self._spent.copy().values()) > self.seconds:
            raise LimitError(f"more than the limit of {self.seconds:.0f} s of processor time")


def run_limited(budget: Budget, function: Callable[..., _T], *arguments: Any) -> _T:
    """One call, in a process of its own."""
    with closing(Workers(1)) as workers:
        return workers.call(budget, function, *arguments)


class Workers:
    """Any thread may call. A process starts at its first call, and again after a crash."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._closed = threading.Event()
        self._idle: queue.LifoQueue[_Worker | None] = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(None)

    def call(self, budget: Budget, function: Callable[..., _T], *arguments: Any) -> _T:
        """The function, its arguments, its result and what it raises are pickled."""
        worker = self._idle.get()
        try:
            if self._closed.is_set():
                raise WorkerError
            if not (worker and worker.is_fit()):
                worker = _Worker()
            if worker.is_fit():
                result, error = worker.call(function, arguments, budget, self._closed)
            else:
                with _IN_THIS_PROCESS:
                    result, error = function(*arguments), None
        finally:
            self._idle.put(worker)
        if error:
            raise error
        returned: _T = result
        return returned

    def close(self) -> None:
        """Calls under way, and any later ones, raise `WorkerError`."""
        self._closed.set()
        for worker in [self._idle.get() for _ in range(self.count)]:
            if worker:
                worker.end()
            self._idle.put(None)


class _Uncounted(NamedTuple):
    """From a worker: the time that does not count, or infinity while that work goes on."""

    seconds: float


class _Worker:
    """A process, and the thread that talks to it. Linux ends the process when that thread ends."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "graphcrew-worker")
        self._process: subprocess.Popen[bytes] | None = None
        self._watched: Any = None
        self._uncounted = 0.0
        self._is_paused = False
        # In a frozen or embedded program, `sys.executable` is no Python.
        if not getattr(sys, "frozen", False):
            self._thread.submit(self._start).result()

    def _start(self) -> None:
        import psutil

        with suppress(OSError, psutil.Error):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Or the parent's Ctrl-C would look like a crash.
                env={**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(p).absolute()) for p in sys.path)},
            )
            assert self._process.stdout
            # On Windows, the process that was started may be only a launcher.
            if ready := next((line for line in self._process.stdout if line.startswith(_READY)), None):
                self._watched = psutil.Process(int(ready.removeprefix(_READY)))

    def _usage(self) -> tuple[float, int]:
        """Nothing, once the process is gone."""
        import psutil

        try:
            return sum(self._watched.cpu_times()[:2]), self._watched.memory_info().rss
        except psutil.Error:
            return 0, 0

    def is_fit(self) -> bool:
        """Whether it can take a call. If not, it is ended."""
        if self._watched and 0 < self._usage()[1] < _MOST_BYTES_KEPT:
            return True
        self.end()
        return False

    def call(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], budget: Budget, stop: threading.Event
    ) -> tuple[Any, Exception | None]:
        budget.check(call := object(), 0, 0)
        began, self._uncounted = self._usage()[0], 0
        reply: Future[tuple[Any, Exception | None]] = self._thread.submit(self._exchange, function, arguments)
        try:
            while not stop.is_set():
                is_done = bool(wait([reply], _SECONDS_BETWEEN_CHECKS).done)
                seconds, memory = self._usage()
                if not self._is_paused:
                    budget.check(call, max(0, seconds - began - self._uncounted), memory)
                if is_done:
                    return reply.result()
            raise WorkerError
        except BaseException:
            self.end()
            raise

    def _exchange(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        assert self._process and self._process.stdin and self._process.stdout
        try:
            pickle.dump((function, arguments), self._process.stdin)
            self._process.stdin.flush()
            while isinstance(reply := pickle.load(self._process.stdout), _Uncounted):
                self._uncounted += reply.seconds if math.isfinite(reply.seconds) else 0
                self._is_paused = math.isinf(reply.seconds)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise WorkerError from None
        return reply

    def end(self) -> None:
        process, self._process, self._watched = self._process, None, None
        if process:
            process.kill()
        self._thread.shutdown()
        if process:
            with suppress(OSError), process:
                pass


@contextmanager
def uncounted(grace: float) -> Iterator[None]:
    """For work that has a bound of its own. It also earns the call `grace` seconds."""
    began = time.process_time()
    _send(_Uncounted(math.inf))
    try:
        yield
    finally:
        _send(_Uncounted(time.process_time() - began + grace))


def _send(message: object) -> None:
    if _replies:
        pickle.dump(message, _replies)
        _replies.flush()


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Exception | None]:
    try:
        return function(*arguments), None
    except MemoryError:
        return None, WorkerError()
    except Exception as error:
        try:
            return None, pickle.loads(pickle.dumps(error))
        except Exception:
            return None, WorkerError(repr(error))


def _end_with(parent: int) -> None:
    """A thread can't end the process while native code holds the interpreter's lock, but Linux can."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    else:
        import psutil

        def watch() -> None:
            with suppress(psutil.Error):
                psutil.Process(parent).wait()
            os._exit(1)

        threading.Thread(target=watch, daemon=True).start()


def serve(parent: int) -> None:
    """Answer each call on standard input, until the parent closes it or dies."""
    global _replies
    _end_with(parent)
    with os.fdopen(os.dup(1), "wb") as _replies, suppress(EOFError):
        os.dup2(2, 1)  # What a library prints must not land among the replies.
        _replies.write(b"\n%s%d\n" % (_READY, os.getpid()))
        _replies.flush()
        while True:
            _send(_outcome(*pickle.load(sys.stdin.buffer)))


if __name__ == "__main__":
    # By its full name, under which the parent finds the classes.
    from .workers import serve as serve_by_name

    serve_by_name(int(sys.argv[1]))
