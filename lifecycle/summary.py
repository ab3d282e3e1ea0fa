"""What is said of an index after it is built, updated or checked."""

from pydantic import BaseModel, Field

from ..evidence import Usage
from ..index.database import Connection
from ..index.store import Meta, Store
from ..index.stored import skipped_files
from ..ingest.sources import Changes, Skipped


class IndexSummary(BaseModel):
    """An index as it stands, and what this run found and did."""

    index: str
    source: str
    sources: list[str] = []
    include: list[str] = []
    exclude: list[str] = []
    method: str
    written: bool = Field(False, description="False when nothing had changed, and in a dry run.")
    files: int = 0
    documents: int = 0
    passages: int = 0
    entities: int = 0
    relationships: int = 0
    communities: int = 0
    changes: Changes = Changes()
    skipped: list[Skipped] = []
    repaired: list[str] = Field(
        [], description="The parts of the index that were damaged, and are made again."
    )
    outdated: bool = Field(False, description="Whether today's readers would find more in the same files.")
    notices: list[str] = []
    estimate: dict[str, int] | None = None
    usage: Usage = Usage()
    cached_calls: int = 0
    failures: list[dict[str, str]] = Field([], description="The step, name and cause of each failed call.")


def summary_of(store: Store) -> IndexSummary:
    meta, files, skipped, notices = Meta(), 0, [], []
    if store.is_built():
        with store.database.reading() as connection:
            meta, skipped = store.meta(connection), skipped_files(connection)
            notices = only_copy_notices(connection)
            ((files,),) = connection.rows("SELECT count(*) FROM files WHERE added = 0 AND name != ''")
    origin = meta.origin
    return IndexSummary(
        index=str(store),
        source="".join(origin.sources[:1]),
        sources=list(map(str, origin.places)),
        files=files,
        notices=notices,
        **origin.model_dump(include={"method", "include", "exclude"}),
        **meta.model_dump(include={"documents", "passages", "entities", "relationships", "communities"}),
        skipped=[Skipped(path=path, reason=reason) for path, reason in skipped],
    )


def only_copy_notices(connection: Connection) -> list[str]:
    return [
        f"A damaged record is kept in {place}, for what could not be read of it. It holds every document "
        "that it had, deleted ones too. Delete it once you have what you need."
        for place in connection.only_copies()
    ]
