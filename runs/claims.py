"""How a run becomes `running`, which only one run of a thread can be."""

import json
import time
from collections.abc import Callable

from ..access.principal import ANY_DOCUMENT
from ..agents.turn import HISTORY_TURNS
from ..errors import InputError
from ..state import Turn
from .database import Transaction
from .ownership import add_sources, allot_tokens, is_withheld, sources_of
from .records import RESUMABLE, Run, ThreadBusy, decoded

Claim = Callable[[Transaction, Run], None]

_RUNNING = "SELECT run_id, owner FROM graphcrew_runs WHERE status = 'running'"


def begin(transaction: Transaction, run: Run) -> None:
    _admit(transaction, run)
    columns = run.columns()
    sql = f"INSERT INTO graphcrew_runs ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    if not transaction.count(f"{sql} ON CONFLICT DO NOTHING", *columns.values()):
        raise InputError(f"There is already a run {run.run_id}. Resume it, or choose another id.")


def begin_again(transaction: Transaction, run: Run) -> None:
    """Start the next attempt of a run that has not changed since it was read."""
    _admit(transaction, run)
    run.earlier_seconds = run.elapsed_seconds
    run.claimed_at = run.updated_at = time.time()
    run.status, run.error = "running", None
    run.attempt += 1
    columns = run.columns()
    if not transaction.count(
        f"UPDATE graphcrew_runs SET {', '.join(f'{name} = ?' for name in columns)} "
        f"WHERE run_id = ? AND attempt = ? AND status IN {RESUMABLE}",
        *columns.values(),
        run.run_id,
        run.attempt - 1,
    ):
        raise ThreadBusy(f"Another process has just resumed the run {run.run_id}. Leave it to that one.")


def take_over(transaction: Transaction, token: str, run: Run) -> None:
    """Temporal says whose turn a step is, so its worker takes the lease from whoever had it."""
    sql = "UPDATE graphcrew_runs SET lease = ? WHERE run_id = ? AND attempt = ? AND status = 'running'"
    transaction.rows(sql, token, run.run_id, run.attempt)


def end_attempt(transaction: Transaction, run_id: str, attempt: int, error: str | None) -> None:
    """End a run on Temporal from outside its steps: as failed or, with no error, as cancelled."""
    transaction.rows(
        "UPDATE graphcrew_runs SET status = ?, error = ? "
        "WHERE run_id = ? AND attempt = ? AND status = 'running'",
        "cancelled" if error is None else "failed",
        json.dumps(error),
        run_id,
        attempt,
    )


def dead_owners(transaction: Transaction) -> list[str]:
    owners = {row["owner"] for row in transaction.rows(_RUNNING)}
    return [owner for owner in owners if owner and not transaction.is_alive(owner)]


def free_runs_of(transaction: Transaction, owners: list[str]) -> None:
    sql = "UPDATE graphcrew_runs SET status = 'interrupted' WHERE status = 'running' AND owner = ?"
    for owner in owners:
        transaction.rows(sql, owner)


def earlier_turns(transaction: Transaction, run: Run) -> list[Turn]:
    """The thread's last answered questions. An unfinished run is no part of the conversation."""
    return [turn for _, turn in _earlier_runs(transaction, run)]


def _earlier_runs(transaction: Transaction, run: Run) -> list[tuple[Run, Turn]]:
    """Only the user's own, and none that could tell of documents outside this run's scope or rights."""
    columns = ", ".join(run.columns())
    rows = transaction.rows(
        f"SELECT turn, {columns} FROM graphcrew_runs WHERE thread_id = ? AND asked_by IN (?, ?) "
        "AND turn IS NOT NULL ORDER BY started_at DESC LIMIT ?",
        run.thread_id,
        run.asked_by,
        "" if run.principal and run.principal.admin else run.asked_by,
        HISTORY_TURNS,
    )
    earlier = [(Run.model_validate(decoded(row)), json.loads(row["turn"])) for row in reversed(rows)]
    return [
        (other, turn)
        for other, turn in earlier
        if run.config.filters.covers(other.config.filters)
        and not is_withheld(transaction, other, run.principal)
    ]


def _admit(transaction: Transaction, run: Run) -> None:
    _require_free_thread(transaction, run)
    allot_tokens(transaction, run)
    if run.principal:  # A follow-up may repeat what it is told of earlier turns.
        inherited: set[str] = set()
        for other, _ in _earlier_runs(transaction, run):
            inherited |= sources_of(transaction, other.run_id) if other.principal else {ANY_DOCUMENT}
        add_sources(transaction, run.run_id, inherited)


def _require_free_thread(transaction: Transaction, run: Run) -> None:
    transaction.take_turns(run.thread_id)
    for other in transaction.rows(
        f"{_RUNNING} AND thread_id = ? AND asked_by = ?", run.thread_id, run.asked_by
    ):
        if other["owner"] is None or transaction.is_alive(other["owner"]):
            raise ThreadBusy(
                f"The thread {run.thread_id} is busy: the run {other['run_id']} is still running. "
                f"Wait for it, or stop it with `graphcrew runs cancel {other['run_id']}`."
            )
        free_runs_of(transaction, [other["owner"]])
