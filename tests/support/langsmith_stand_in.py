"""The routes of LangSmith's API that its SDK uses for tracing and experiments, in memory on loopback."""

import email
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

STAMP = "2030-01-01T00:00:00+00:00"


class LangSmithStandIn(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.paths, self.datasets, self.examples, self.feedback = [], [], [], []
        self.runs, self.sessions = {}, {}
        self.env = {
            "LANGSMITH_ENDPOINT": f"http://127.0.0.1:{self.server_address[1]}",
            "LANGSMITH_API_KEY": "key",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def _record(fields):
    return {"id": str(uuid.uuid4()), "created_at": STAMP, "tenant_id": str(uuid.uuid4()), **fields}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        address = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.paths.append(address.path)
        value = self._answer(address.path.strip("/").split("/"), parse_qs(address.query), data)
        self.send_response(404 if value is None else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    do_POST = do_PATCH = do_GET

    def _answer(self, path, query, data):
        server = self.server
        match self.command, *path:
            case "GET", "info":
                flags = {"dataset_examples_multipart_enabled": True}
                return {"version": "0.99.0", "instance_flags": flags}
            case "POST", "runs", "multipart":
                for name, value in self._parts(data):
                    operation, run_id, *field = name.split(".")
                    if operation == "feedback":
                        server.feedback.append(value)
                    else:
                        server.runs.setdefault(run_id, {}).update({field[0]: value} if field else value)
                return {}
            case "POST", "feedback":
                server.feedback.append(json.loads(data))
                return {}
            case "GET", "datasets":
                return [each for each in server.datasets if each["name"] in query.get("name", [])]
            case "POST", "datasets":
                server.datasets.append(_record(json.loads(data)))
                return server.datasets[-1]
            case "GET", "examples":
                return server.examples[int(query["offset"][0]) :][: int(query["limit"][0])]
            case "POST", *_, dataset_id, "examples":
                examples = {}
                for name, value in self._parts(data):
                    example_id, *field = name.split(".")
                    example = examples.setdefault(
                        example_id, _record({"id": example_id, "dataset_id": dataset_id})
                    )
                    example.update({field[0]: value} if field else {})
                server.examples += examples.values()
                return {"count": len(examples), "example_ids": list(examples)}
            case "POST", "sessions":
                session = _record({**json.loads(data), "start_time": STAMP})
                return server.sessions.setdefault(session["id"], session)
            case "GET" | "PATCH", "sessions", session_id:
                return server.sessions[session_id]
        return None

    def _parts(self, data):
        message = email.message_from_bytes(
            f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + data
        )
        for part in message.get_payload():
            yield (
                part.get_param("name", header="content-disposition"),
                json.loads(part.get_payload(decode=True)),
            )
