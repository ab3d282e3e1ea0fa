"""LangChain's `Document`s as passages and back, and users' tools that return them."""

import hashlib
import json
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.runnables.config import merge_configs
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool
from pydantic import BaseModel

from ..errors import GraphcrewError
from ..evidence import Passage
from ..models.threads import in_own_thread, only_blocks
from ..state import Dumped

SEARCH_TOOL = "search_documents"
RETRIEVED = "retrieved-"  # How the id of a passage from outside our index begins.

_NAME_KEYS = ("source", "file_path", "file_name", "filename", "url", "title")
_SHOWN_PASSAGE = re.compile(r"<passage>\n.*?\n</passage>", re.DOTALL)


def as_document(passage: Passage) -> Document:
    about = passage.model_dump(include={"passage_id", "location", "title", "date", "score"})
    return Document(passage.text, id=passage.passage_id, metadata={"source": passage.document, **about})


def as_passages(documents: Iterable[Document], finder: str) -> list[Passage]:
    """A document that says nothing of where it is from goes by the name of what found it."""
    return [_as_passage(document, finder) for document in documents if document.page_content.strip()]


def documents_in(value: object) -> list[Document]:
    """Those that are the value, or are in its lists and mappings, as in a search's pairs with scores."""
    if isinstance(value, Document):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return [document for each in inner for document in documents_in(each)]


def with_handler(handler: BaseCallbackHandler) -> RunnableConfig:
    """A config that keeps the caller's callbacks, such as a tracer, and adds this one."""
    return {"callbacks": merge_configs(ensure_config(), {"callbacks": [handler]})["callbacks"]}


class Retrieved(BaseCallbackHandler):
    """Collects what retrievers find, however deep in a tool or a graph they run."""

    run_inline = True

    def __init__(self) -> None:
        self.documents: list[Document] = []

    def on_retriever_end(self, documents: Sequence[Document], **_: Any) -> None:
        self.documents += documents_in(documents)


class RetrieverTool(StructuredTool):
    """A retriever has no name or description for a model, unless its owner gave it a `name`."""

    @classmethod
    def of(cls, retriever: Runnable[str, Any]) -> StructuredTool:
        def search(query: str) -> Any:
            return retriever.invoke(query)

        async def asearch(query: str) -> Any:
            return await retriever.ainvoke(query)

        name = re.sub(r"[^A-Za-z0-9_-]+", "_", getattr(retriever, "name", None) or SEARCH_TOOL)[:60]
        return cls.from_function(search, asearch, name, "Search for the passages that answer a query.")


async def call_tool(tool: BaseTool, call: ToolCall) -> str | Dumped:
    """Its text or, if it gave documents, their passages as `sources` and the rest as `text`."""
    # Given a whole tool call, LangChain would turn the documents that a tool returns into one string.
    given = {**call, "type": "tool_call"} if _needs_whole_call(tool) else call["args"]
    retrieved = Retrieved()
    config = with_handler(retrieved)
    if only_blocks(tool):
        result = await in_own_thread(lambda: tool.invoke(given, config))
    else:
        result = await tool.ainvoke(given, config)
    documents = documents_in(result.artifact if isinstance(result, ToolMessage) else result)
    text = _as_text(_without_documents(result) if documents else result)
    if isinstance(result, ToolMessage) and result.status == "error":
        raise GraphcrewError(text)
    # What a tool retrieved and then kept to itself is not for the model to see.
    documents = documents or [each for each in retrieved.documents if each.page_content in text]
    if not (passages := as_passages(documents, tool.name)):
        return text
    text = _SHOWN_PASSAGE.sub("", text)
    for passage in sorted(passages, key=lambda passage: -len(passage.text)):
        text = text.replace(passage.text, "")
    return {"text": text.strip(), "sources": [passage.model_dump() for passage in passages]}


def _needs_whole_call(tool: BaseTool) -> bool:
    """For its artifact, the status of an error that it handles, or an argument such as the call's id."""
    if tool.response_format != "content" or tool.handle_tool_error or tool.handle_validation_error:
        return True
    schema = tool.args_schema
    is_model = isinstance(schema, type) and issubclass(schema, BaseModel)
    return is_model and bool(getattr(schema, "model_fields", {}).keys() - tool.args.keys())


def warn_of_injected(tool: BaseTool) -> None:
    """Only LangGraph's `ToolNode` fills in a `ToolRuntime`, or an injected state or store."""
    schema = tool.args_schema
    fields = schema.model_fields if isinstance(schema, type) and issubclass(schema, BaseModel) else {}
    for name in fields.keys() - tool.args.keys():
        if fields[name].is_required() and not any(map(_is_call_id, fields[name].metadata)):
            warnings.warn(
                f"The tool {tool.name} needs `{name}` injected, which an Agent does not do, so its calls "
                "will fail. Give it to LangChain's create_agent, and make that a member or a tool.",
                stacklevel=2,
            )


def _is_call_id(mark: object) -> bool:
    return mark is InjectedToolCallId or isinstance(mark, InjectedToolCallId)


def _without_documents(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: each for key, each in value.items() if not documents_in(each)} or ""
    if isinstance(value, list | tuple):
        return [each for each in value if not documents_in(each)] or ""
    return "" if isinstance(value, Document) else value


def _as_text(result: Any) -> str:
    if isinstance(result, list) and result and all(isinstance(e, dict) and "type" in e for e in result):
        blocks = ToolMessage(result, tool_call_id="").content_blocks
        if all(block["type"] != "non_standard" for block in blocks):
            result = ToolMessage(result, tool_call_id="")
    if isinstance(result, ToolMessage):
        return "\n".join(block["text"] for block in result.content_blocks if block["type"] == "text")
    if not isinstance(result, str):
        with suppress(TypeError, ValueError):
            return json.dumps(result, ensure_ascii=False)
    return str(result)


def _as_passage(document: Document, finder: str) -> Passage:
    about = {key: _storable(value) for key, value in document.metadata.items() if value not in (None, "")}
    name = next((about[key] for key in _NAME_KEYS if key in about), document.id or finder)
    if "total_pages" in about and about.get("page", "").isdecimal():
        about["page"] = str(int(about["page"]) + 1)  # LangChain's PDF loaders count from 0.
    page = about.get("page_label") or about.get("page_number") or about.get("page")
    location = about.get("location") or (f"page {page}" if page else "excerpt")
    text = _storable(document.page_content)
    # Two stores may use one id, and a splitter gives every piece its document's.
    digest = hashlib.sha256(f"{name}\0{location}\0{text}".encode()).hexdigest()[:16]
    is_ours = document.id and document.id == about.get("passage_id")
    return Passage(
        passage_id=about["passage_id"] if is_ours else RETRIEVED + digest,
        document=name,
        location=location,
        title=about.get("title", ""),
        date=day[0] if (day := re.match(r"\d{4}(-\d\d){0,2}", about.get("date", ""))) else None,
        text=text,
    )


def _storable(value: object) -> str:
    """Without the lone surrogates that some PDF loaders give."""
    return str(value).encode(errors="replace").decode()
