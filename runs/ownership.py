"""What a user may see of the stored runs, and what their runs may spend.

A run records each document that its tools gave it. Any of its text may stem from any of them, so it is
withheld as a whole from a user who may no longer read one.
"""

import json
from collections.abc import Collection
from datetime import UTC, datetime

from ..access.principal import ANY_DOCUMENT, User, possible_files
from ..errors import GraphcrewError
from ..state import WorkflowResult
from .database import Transaction
from .journal import stored_steps
from .records import Run, RunSummary, UnknownRun
from .results import stored_result

WITHHELD = "This run drew on documents that you may no longer read, so it is withheld. Ask again."


class BudgetSpent(GraphcrewError):
    """The user has no tokens left for today."""


def own_run(transaction: Transaction, run_id: str, user: User | None) -> Run:
    """Another user's run is not there, except for an admin."""
    run = Run.load(transaction, run_id)
    if user and not user.admin and run.asked_by != user.name:
        raise UnknownRun(run_id)
    return run


def result_for(transaction: Transaction, run_id: str, user: User | None) -> WorkflowResult:
    run = own_run(transaction, run_id, user)
    # Read first: a running run stores its sources before whatever it makes of them.
    result = run.result or stored_result(transaction, run_id)
    if not is_withheld(transaction, run, user):
        return result
    kept = result.model_dump(include={*RunSummary.model_fields, "usage", "total_elapsed_seconds"})
    return WorkflowResult(**kept, answer=WITHHELD)


def is_withheld(transaction: Transaction, run: Run, user: User | None) -> bool:
    if user is None or run.principal is None or user.reads_all_of(run.principal):
        return False
    if ANY_DOCUMENT in (documents := sources_of(transaction, run.run_id)):
        return True
    files = [file for document in documents for file in possible_files(document)]
    then, now = run.principal.may_read(files), user.may_read(files)
    return any(could and not can for could, can in zip(then, now, strict=True))


def sources_of(transaction: Transaction, run_id: str) -> set[str]:
    rows = transaction.rows("SELECT documents FROM graphcrew_sources WHERE run_id = ?", run_id)
    return {document for row in rows for document in json.loads(row["documents"])}


def add_sources(transaction: Transaction, run_id: str, documents: Collection[str]) -> None:
    if documents:
        transaction.rows("INSERT INTO graphcrew_sources VALUES (?, ?)", run_id, json.dumps(list(documents)))


def charge(transaction: Transaction, user: User, tokens: int) -> None:
    transaction.rows(
        "INSERT INTO graphcrew_spending VALUES (?, ?, ?) ON CONFLICT (asked_by, day) "
        "DO UPDATE SET tokens = graphcrew_spending.tokens + excluded.tokens",
        user.name,
        _today(),
        tokens,
    )


def allot_tokens(transaction: Transaction, run: Run) -> None:
    """Bound the run by what is left of its user's day. Runs in flight hold all that they may spend."""
    if run.principal is None or (budget := run.principal.daily_tokens) is None:
        return
    transaction.take_turns(f"tokens of {run.asked_by}")
    today = "SELECT tokens FROM graphcrew_spending WHERE asked_by = ? AND day = ?"
    left = budget - sum(row["tokens"] for row in transaction.rows(today, run.asked_by, _today()))
    if left < 1:
        raise BudgetSpent(f"Your {budget:,} tokens for today are spent. There are more at midnight, UTC.")
    running = "SELECT recipe FROM graphcrew_runs WHERE asked_by = ? AND status = 'running'"
    left -= sum(
        json.loads(row["recipe"])["max_tokens"] or 0 for row in transaction.rows(running, run.asked_by)
    )
    if left < 1:
        raise BudgetSpent("The rest of your tokens for today is held by a run in flight. Wait for its end.")
    most = left + sum(step.usage.total_tokens for step in stored_steps(transaction, run.run_id))
    run.config.max_tokens = min(run.config.max_tokens or most, most)


def _today() -> str:
    return datetime.now(UTC).date().isoformat()
