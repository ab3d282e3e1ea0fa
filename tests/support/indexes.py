"""Indexes made from documents at hand, and what an index holds."""

from graphcrew.index.records import File
from graphcrew.index.store import Store
from graphcrew.index.writer import writing
from graphcrew.ingest.updating import Parsed, put
from graphcrew.library import Library
from graphcrew.microsoft_graphrag.export import as_tables
from graphcrew.settings import Settings


def index_of_documents(folder, documents):
    store = Store(folder, folder / "home")
    with store.locked(print):
        store.database.create_tables()
        with writing(store) as writer:
            put(writer, Parsed(File(""), documents, None))
    return Library(store, Settings()).current()


def tables_of(index):
    """As `graphcrew export --format graphrag` writes them."""
    library = Library.open(Settings.load(index=index))
    return as_tables(library.store, library.current())
