"""A strict, scripted OpenAI-compatible server on loopback. It proves wiring, never answer quality.

    with ScriptedServer(lambda request: "Ada leads it [1].") as server:
        graphcrew("ask", ..., "--model", "scripted", env=server.env)
    assert len(server.requests) == 2

A script takes a `Request` and returns text, a dict (sent as JSON text) or a `Reply`. A request that
OpenAI would refuse, or a script that raises or returns None, fails the test when the server closes.
"""

import json
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict  # In the shape of chat completions, whatever the protocol.
    sent: dict | None = None  # As it came, if that differs.
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def system(self):
        return "\n".join(m["content"] for m in self.messages if m["role"] == "system")

    @property
    def last(self):
        return self.messages[-1]["content"]

    @property
    def text(self):
        return "\n".join(str(m.get("content") or "") for m in self.messages)

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def schema(self):
        """The name of the structured reply that was asked for, if any."""
        return self.body.get("response_format", {}).get("json_schema", {}).get("name")

    @property
    def prompt_tokens(self):
        return len(self.text + json.dumps(self.body.get("tools", ""))) // 4 + 1


@dataclass
class Reply:
    text: str = ""
    tool_calls: tuple = ()  # (name, arguments) pairs
    status: int = 200
    delay: float = 0  # seconds, spread over the chunks of a stream
    chunks: int = 4
    finish_reason: str | None = None
    cut: bool = False  # drop the connection in the middle of the stream
    unended: bool = False  # end the stream in good order, but with no finish reason
    headers: dict = field(default_factory=lambda: {"Retry-After-Ms": "1"})
    code: str | None = None  # an error's


def call(name, **arguments):
    return Reply(tool_calls=((name, arguments),))


class ScriptedServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, script, port=0, handler=None):
        super().__init__(("127.0.0.1", port), handler or Handler)
        self.script = script
        self.requests = []
        self.embedding_requests = []
        self.faults = []
        self.address = f"http://127.0.0.1:{self.server_address[1]}"
        self.env = {"OPENAI_BASE_URL": f"{self.address}/v1", "OPENAI_API_KEY": "sk-scripted-secret"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
        assert not self.faults, self.faults

    def handle_error(self, request, client_address):
        """Clients that are cancelled or killed hang up in the middle of a reply."""

    @property
    def longest_chain(self):
        """The most calls that ran one after another."""
        length, free_at = 0, 0.0
        for request in sorted(self.requests, key=lambda request: request.ended):
            if request.started >= free_at:
                length, free_at = length + 1, request.ended
        return length


def _check(request):
    assert request.body["model"] and request.messages, "a request needs a model and messages"
    assert request.body.get("tools") != [], "tools may not be an empty list"
    assert "tool_choice" not in request.body or request.tools, "tool_choice needs tools"
    waiting = set()
    for message in request.messages:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting, "a tool call was left unanswered"
            waiting = {tool_call["id"] for tool_call in message.get("tool_calls", [])}
    assert not waiting, "a tool call was left unanswered"


class Handler(BaseHTTPRequestHandler):
    """Chat completions. The subclasses in `provider_protocols` speak other protocols to the same scripts."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    stream_type = "text/event-stream"

    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        if "/embeddings" in self.path:
            self.server.embedding_requests.append(request)
            return self._send(200, _embeddings(body))
        self.server.requests.append(request)
        try:
            self.read(request)
            _check(request)
            reply = self.server.script(request)
            assert reply is not None, f"unexpected call: {request.text[:300]}"
        except Exception as fault:
            self.server.faults.append(repr(fault))
            reply = Reply(repr(fault), status=400)
        if not isinstance(reply, Reply):
            reply = Reply(reply if isinstance(reply, str) else json.dumps(reply))
        if reply.status == 200 and request.body.get("stream"):
            return self._stream(request, reply)
        time.sleep(reply.delay)
        request.ended = time.monotonic()
        body = self.whole(request, reply) if reply.status == 200 else self.error(reply)
        return self._send(reply.status, body, reply.headers)

    def read(self, request):
        assert "/chat/completions" in self.path, f"unexpected path {self.path}"

    def error(self, reply):
        return {"error": {"message": reply.text or "planted", "type": "error", "code": reply.code}}

    def message(self, request, reply):
        message = {"role": "assistant", "content": reply.text}
        if reply.tool_calls:
            message["tool_calls"] = [
                {
                    "index": index,
                    "id": f"call_{len(request.messages)}_{index}",
                    "type": "function",
                    "function": {"name": name, "arguments": json.dumps(arguments)},
                }
                for index, (name, arguments) in enumerate(reply.tool_calls)
            ]
        return message

    def whole(self, request, reply):
        choice = {"index": 0, "message": self.message(request, reply), "finish_reason": _finish(reply)}
        return _envelope(request, "chat.completion", choices=[choice], usage=_usage(request, reply))

    def events(self, request, reply, pieces):
        def chunk(delta, finish_reason=None):
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
            return _envelope(request, "chat.completion.chunk", choices=[choice])

        yield chunk({**self.message(request, reply), "content": ""})
        yield from (chunk({"content": piece}) for piece in pieces)
        yield chunk({}, _finish(reply))
        if request.body.get("stream_options", {}).get("include_usage"):
            yield _envelope(request, "chat.completion.chunk", choices=[], usage=_usage(request, reply))
        yield "[DONE]"

    def framed(self, event):
        return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()

    def _stream(self, request, reply):
        self.send_response(200)
        self.send_header("Content-Type", self.stream_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

        def pieces():
            began, size = time.monotonic(), len(reply.text)
            for part in range(reply.chunks):
                time.sleep(max(0, began + reply.delay * (part + 1) / reply.chunks - time.monotonic()))
                yield reply.text[size * part // reply.chunks : size * (part + 1) // reply.chunks]
                request.ended = time.monotonic()
                if reply.cut:
                    raise ConnectionAbortedError
            if reply.unended:
                raise EOFError

        with suppress(EOFError):
            for data in map(self.framed, self.events(request, reply, pieces())):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def _send(self, status, value, headers=()):
        data = json.dumps(value).encode()
        self.send_response(status)
        for name, text in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **dict(headers),
        }.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(data)


def _finish(reply):
    return reply.finish_reason or ("tool_calls" if reply.tool_calls else "stop")


def _usage(request, reply):
    usage = {"prompt_tokens": request.prompt_tokens, "completion_tokens": len(reply.text) // 4 + 1}
    return {**usage, "total_tokens": sum(usage.values())}


def _envelope(request, kind, **fields):
    return {"id": "scripted", "object": kind, "created": 0, "model": request.body["model"], **fields}


def _embeddings(body):
    texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
    data = []
    for index, text in enumerate(texts):
        vector = [0.001] * 64
        for word in str(text).lower().split():
            vector[zlib.crc32(word.encode()) % 64] += 1
        data.append({"object": "embedding", "index": index, "embedding": vector})
    tokens = sum(len(str(text)) // 4 + 1 for text in texts)
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "model": body["model"], "data": data, "usage": usage}
