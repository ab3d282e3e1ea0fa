"""LangGraph's own checkpointers, written through a run's lease."""

from collections.abc import AsyncIterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)

from .database import Transaction
from .leases import Lease


class LeasedSaver(BaseCheckpointSaver[str]):
    """Each run is a LangGraph thread of its own, so a later turn never disturbs an unfinished one."""

    def __init__(self, lease: Lease) -> None:
        super().__init__()
        self._lease = lease

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._lease.database.read(lambda stored: stored.checkpoints.get_tuple(config))

    async def alist(self, config: RunnableConfig | None, **options: Any) -> AsyncIterator[CheckpointTuple]:
        database = self._lease.database
        for found in await database.read(lambda stored: list(stored.checkpoints.list(config, **options))):
            yield found

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        # LangGraph puts a channel's plain string in PostgreSQL's jsonb, which refuses NUL.
        checkpoint["channel_values"] = {
            name: value.replace("\0", "") if isinstance(value, str) else value
            for name, value in checkpoint["channel_values"].items()
        }

        def store(transaction: Transaction) -> RunnableConfig:
            # Each checkpoint holds all the steps so far, so keeping them all would cost their square.
            # A user's own state may have channels that LangGraph rebuilds from earlier checkpoints.
            if "turn_id" in checkpoint["channel_values"]:
                transaction.forget_before(
                    self._lease.run_id, config["configurable"]["checkpoint_ns"], checkpoint
                )
            return transaction.checkpoints.put(config, checkpoint, metadata, new_versions)

        return await self._lease.write(store)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        # An error's own text may quote a key. The trace has it with the keys masked.
        safe = [(name, type(v).__name__ if isinstance(v, BaseException) else v) for name, v in writes]
        await self._lease.write(
            lambda stored: stored.checkpoints.put_writes(config, safe, task_id, task_path)
        )

    def get_next_version(self, current: str | None, channel: None) -> str:
        return f"{int(current or 0) + 1:08}"
