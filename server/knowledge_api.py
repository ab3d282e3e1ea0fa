"""The routes that search and read the documents. Their docstrings are the OpenAPI description."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Form, HTTPException, Query, Response, UploadFile
from pydantic import BaseModel, Field

from ..access.principal import current_user
from ..errors import InputError
from ..evidence import MAX_QUESTION_CHARS, DocumentInfo, SearchResult, SearchType
from ..ingest.sources import Skipped
from ..search.documents.contents import DocumentPart
from ..search.lookup import EntityProfile, PassageInPlace
from .dispatcher import Dispatcher
from .files import Files
from .printed import DRAWING, PrintedPage, printed_page
from .routing import UNKNOWN, Body, Offset, Scoped, Served, api_router, problems
from .uploads import Indexing, Uploaded, Uploads

MAX_LISTED = 100
_MOST_FOLDERS = 100

Limit = Annotated[int, Query(ge=1, le=MAX_LISTED)]


class SearchRequest(Scoped):
    query: str = Field(max_length=MAX_QUESTION_CHARS, description="The question.")
    search_type: SearchType = Field("local", description="`global` is for the documents as a whole.")
    limit: int | None = Field(None, ge=1, description="How many passages a local search returns.")


class PageRequest(Body):
    document: str
    page: int = Field(ge=1)
    quotes: list[str] = Field([], max_length=MAX_LISTED)
    passage: str = Field("", description="The text around the quotes, to tell repeats apart.")


class DocumentList(BaseModel):
    documents: list[DocumentInfo]
    total: int = Field(description="How many documents match.")
    skipped: list[Skipped] = Field([], description="The same page of the files that were not read whole.")
    skipped_total: int = 0


class Overview(BaseModel):
    name: str = Field("", description="The name of the folder. Empty behind an MCP server.")
    documents: int | None = Field(None, description="How many there are. Null when there is no index.")
    skipped: int = 0
    folders: dict[str, int] = Field({}, description="The largest folders, with their numbers of documents.")
    has_files: bool = Field(False, description="Whether originals and printed pages can be served.")
    max_upload_bytes: int | None = Field(None, description="Null when the caller may not upload.")
    upload_folders: list[str] = Field(
        [], description="Where the caller may upload. The first is the default."
    )
    uploads: list[str] = Field([], description="The files that can be removed.")
    may_correct: bool = Field(False, description="Whether the caller may correct entities.")


router = api_router()
_CHANGING = problems(forbidden="The server was started without --allow-uploads, or the caller may not write.")
_FILE = problems(not_found="It is not an indexed file, or it has changed or gone.")


@router.post("/search")
async def search(body: SearchRequest, served: Served) -> SearchResult:
    """The passages for a question, best first. No run is stored."""
    return await served.knowledge.search(body.query, body.search_type, limit=body.limit, filters=body.filters)


@router.get("/entities/{name:path}", response_model=EntityProfile)
async def get_entity(name: str, served: Served, offset: Offset = 0, limit: Limit = 5) -> dict[str, Any]:
    """An entity's facts, relationships and a page of its passages. For an unknown name, `found` is false."""
    return await served.knowledge.call("get_entity", {"entity_name": name, "offset": offset, "limit": limit})


@router.get("/passages/{passage_id}", response_model=PassageInPlace, responses=UNKNOWN)
async def get_passage(passage_id: str, served: Served) -> dict[str, Any]:
    """A passage in full, with the ids of its neighbours in its document."""
    with _or_not_found():
        return await served.knowledge.call("get_passage", {"passage_id": passage_id})


@router.get("/library")
async def describe_library(served: Served) -> Overview:
    """What the server's documents are, and what may be done with them."""
    try:
        total = (await served.knowledge.call("list_documents", {"limit": 1}))["total"]
    except InputError:
        return Overview()
    if files := served.files:
        return await asyncio.to_thread(_overview, total, files, served.uploads)
    return Overview(documents=total)


@router.get("/documents")
async def list_documents(
    served: Served, search: str = "", offset: Offset = 0, limit: Limit = MAX_LISTED
) -> DocumentList:
    """The documents whose name or title holds `search`, by name, and the files that were skipped."""
    documents: list[DocumentInfo] = []
    while len(documents) < limit:  # The tool keeps each of its pages small enough for a model.
        paging = {"offset": offset + len(documents), "limit": limit - len(documents)}
        listed = await served.knowledge.call("list_documents", {"search": search or None, **paging})
        documents += map(DocumentInfo.model_validate, listed["documents"])
        if listed["next_offset"] is None:
            break
    left_out = await asyncio.to_thread(served.files.skipped) if served.files else ()
    skipped = [each for each in left_out if search.casefold() in each.path.casefold()]
    return DocumentList(
        documents=documents,
        total=listed["total"],
        skipped=skipped[offset : offset + limit],
        skipped_total=len(skipped),
    )


@router.get("/documents/{name:path}", response_model=DocumentPart, responses=UNKNOWN)
async def read_document(
    name: str, served: Served, offset: Offset = 0, limit: Limit = 25, page: int | None = None
) -> dict[str, Any]:
    """A document's passages in order, from `offset` on, as the MCP tool `read_document` gives them."""
    with _or_not_found():
        paging = {"offset": offset, "limit": limit, "page": page}
        return await served.knowledge.call("read_document", {"document": name, **paging})


@router.get("/originals/{name:path}", response_class=Response, responses=_FILE)
async def download_original(name: str, served: Served) -> Response:
    """The file of an indexed document, as an attachment."""
    path, data = await _original(served, name)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(path.name, '', errors='replace')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return Response(data, media_type="application/octet-stream", headers=headers)


@router.post("/pages", responses=_FILE)
async def print_page(body: PageRequest, served: Served) -> PrintedPage:
    """A page of an indexed PDF as a picture, with the places of the quotes on it. It changes nothing."""
    _, data = await _original(served, body.document)
    return await asyncio.wrap_future(DRAWING.submit(printed_page, data, body.page, body.quotes, body.passage))


@router.post(
    "/documents",
    status_code=HTTPStatus.CREATED,
    responses=_CHANGING | problems(conflict="The name is taken.", request_entity_too_large="Too large."),
)
async def upload_document(
    served: Served,
    file: list[UploadFile],
    replace: Annotated[bool, Form()] = False,
    folder: Annotated[str, Form()] = "",
) -> Uploaded:
    """Store one file under uploads/, and reply once it is indexed. `replace` overwrites an earlier upload.

    `folder` is one under uploads/ that the caller may write.
    """
    uploads = _uploads(served)
    if len(file) > 1:
        raise InputError("There are several files in this request. Send one at a time.")
    uploaded = await uploads.add(folder, file[0].filename or "", file[0].file, replace)
    served.audit("uploaded", documents=[uploaded.name])
    return uploaded


@router.delete("/documents/{name:path}", status_code=HTTPStatus.NO_CONTENT, responses=_CHANGING | UNKNOWN)
async def remove_upload(name: str, served: Served) -> None:
    """Delete an uploaded file, and take it out of the index. No other file can be removed."""
    await _uploads(served).remove(name)
    served.audit("removed", documents=[name])


@router.get("/indexing", responses=_CHANGING)
async def get_indexing(served: Served) -> Indexing | None:
    """How far the caller's upload has come in being indexed. Null when there is none."""
    return _uploads(served).indexing


def _overview(documents: int, files: Files, uploads: Uploads | None) -> Overview:
    folders = uploads.folders() if uploads else []
    return Overview(
        name=files.name,
        documents=documents,
        skipped=len(files.skipped()),
        folders=dict(sorted(files.folders().most_common(_MOST_FOLDERS))),
        has_files=files.has_originals,
        max_upload_bytes=uploads.max_bytes if uploads and folders else None,
        upload_folders=folders,
        uploads=list(uploads.files()) if uploads else [],
        may_correct=uploads is not None and ((user := current_user()) is None or user.admin),
    )


async def _original(served: Dispatcher, name: str) -> tuple[Path, bytes]:
    with _or_not_found():
        await served.knowledge.connect()
        if served.files is None:
            raise InputError("The files are with the MCP server. To serve them, use --docs or --index.")
        original = await asyncio.to_thread(served.files.original, name)
    served.audit("read", tool="original", documents=[name])
    return original


def _uploads(served: Dispatcher) -> Uploads:
    if served.uploads is None:
        raise HTTPException(HTTPStatus.FORBIDDEN, "Uploads are off. Start the server with --allow-uploads.")
    return served.uploads


@contextmanager
def _or_not_found() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise HTTPException(HTTPStatus.NOT_FOUND, str(error)) from None
