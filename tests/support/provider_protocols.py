"""Other protocols than chat completions, for `ScriptedServer(script, handler=...)`.

Each turns its request into the shape of chat completions, so one script serves all, and keeps the original
as `request.sent`.
"""

import json
import struct
import zlib

from .scripted import Handler

SIGNATURE = "c2lnbmVk"


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _calling(text, calls):
    listed = [{"id": id_, "function": {"name": name}} for id_, name in calls]
    return {"role": "assistant", "content": text, "tool_calls": listed}


def _result(id_, content):
    return {"role": "tool", "tool_call_id": id_, "content": _text(content)}


def _translate(request, messages, tools, schema, **rest):
    body = {"model": request.body.get("model", request.path), "messages": messages, **rest}
    body.setdefault("stream", request.body.get("stream"))
    if tools:
        body["tools"] = [{"function": {"name": name}} for name in tools]
    if schema:
        body["response_format"] = {"json_schema": {"name": schema.get("title"), "schema": schema}}
    request.sent, request.body = request.body, body


def _calls(request, reply):
    return [(f"call_{len(request.messages)}_{at}", *call) for at, call in enumerate(reply.tool_calls)]


def _output_tokens(reply):
    return len(reply.text) // 4 + 1


def _named_event(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


class OpenAI(Handler):
    """The Responses API beside chat completions."""

    def framed(self, event):
        return _named_event(event) if "/responses" in self.path else super().framed(event)

    def read(self, request):
        if "/responses" not in self.path:
            super().read(request)
            return
        messages = []
        for item in request.body["input"]:
            if item.get("type") == "function_call":
                if "tool_calls" not in messages[-1]:
                    messages.append(_calling("", []))
                messages[-1]["tool_calls"].append({"id": item["call_id"], "function": {"name": item["name"]}})
            elif item.get("type") == "function_call_output":
                messages.append(_result(item["call_id"], item["output"]))
            elif "role" in item:
                messages.append({"role": item["role"], "content": _text(item["content"])})
        tools = [tool["name"] for tool in request.body.get("tools", ())]
        _translate(request, messages, tools, request.body.get("text", {}).get("format", {}).get("schema"))

    def whole(self, request, reply):
        if "/responses" not in self.path:
            return super().whole(request, reply)
        output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}]
        if reply.text:
            part = {"type": "output_text", "text": reply.text, "annotations": []}
            if reply.finish_reason == "refusal":
                part = {"type": "refusal", "refusal": reply.text}
            output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": [part]})
        for id_, name, arguments in _calls(request, reply):
            call = {"id": f"fc_{id_}", "call_id": id_, "name": name, "arguments": json.dumps(arguments)}
            output.append({"type": "function_call", **call})
        reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish_reason)
        usage = {"input_tokens": request.prompt_tokens, "output_tokens": _output_tokens(reply)}
        return {
            **{"id": "resp_1", "object": "response", "created_at": 0, "model": request.body["model"]},
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "usage": {**usage, "total_tokens": sum(usage.values())},
        }

    def events(self, request, reply, pieces):
        if "/responses" not in self.path:
            yield from super().events(request, reply, pieces)
            return
        whole = self.whole(request, reply)
        begun = {**whole, "status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        yield {"type": "response.created", "response": begun}
        for at, item in enumerate(whole["output"]):
            place = {"output_index": at, "item_id": item["id"], "content_index": 0}
            empty = {"message": {"content": []}, "function_call": {"arguments": ""}}
            opened = {**item, **empty.get(item["type"], {"encrypted_content": None})}
            yield {"type": "response.output_item.added", "output_index": at, "item": opened}
            if item["type"] == "message":
                kind = f"response.{item['content'][0]['type']}.delta"
                yield from ({"type": kind, "delta": piece, **place} for piece in pieces)
            elif item["type"] == "function_call":
                yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"], **place}
            yield {"type": "response.output_item.done", "output_index": at, "item": item}
        yield {"type": f"response.{whole['status']}", "response": whole}


class Anthropic(Handler):
    """The Messages API, with thinking on."""

    def framed(self, event):
        return _named_event(event)

    def read(self, request):
        assert self.path.startswith("/v1/messages"), f"unexpected path {self.path}"
        body = request.body
        messages = [{"role": "system", "content": _text(body["system"])}] if "system" in body else []
        for message in body["messages"]:
            blocks = message["content"] if isinstance(message["content"], list) else []
            if calls := [(b["id"], b["name"]) for b in blocks if b["type"] == "tool_use"]:
                messages.append(_calling(_text(blocks), calls))
            elif results := [b for b in blocks if b["type"] == "tool_result"]:
                messages += [_result(block["tool_use_id"], block["content"]) for block in results]
            else:
                messages.append({"role": message["role"], "content": _text(message["content"])})
        tools = [tool["name"] for tool in body.get("tools", ())]
        _translate(request, messages, tools, body.get("output_config", {}).get("format", {}).get("schema"))

    def error(self, reply):
        return {
            "type": "error",
            "error": {"type": reply.code or "invalid_request_error", "message": reply.text},
        }

    def whole(self, request, reply):
        content = [{"type": "thinking", "thinking": "Hmm, both or themes?", "signature": SIGNATURE}]
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        content += [
            {"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in _calls(request, reply)
        ]
        reasons = {"length": "max_tokens", "content_filter": "refusal", "refusal": "refusal"}
        return {
            **{"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"]},
            "content": content,
            "stop_reason": reasons.get(reply.finish_reason, "tool_use" if reply.tool_calls else "end_turn"),
            "usage": {"input_tokens": request.prompt_tokens, "output_tokens": _output_tokens(reply)},
        }

    def events(self, request, reply, pieces):
        whole = self.whole(request, reply)
        yield {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}
        for at, block in enumerate(whole["content"]):
            if block["type"] == "thinking":
                empty = {"thinking": "", "signature": ""}
                deltas = [{"type": f"{name}_delta", name: block[name]} for name in empty]
            elif block["type"] == "text":
                empty, deltas = {"text": ""}, ({"type": "text_delta", "text": piece} for piece in pieces)
            else:
                empty = {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            yield {"type": "content_block_start", "index": at, "content_block": {**block, **empty}}
            yield from ({"type": "content_block_delta", "index": at, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": at}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": whole["stop_reason"]},
            "usage": whole["usage"],
        }
        yield {"type": "message_stop"}


class Gemini(Handler):
    """`generateContent`."""

    def read(self, request):
        body = request.body
        system = body.get("systemInstruction")
        messages = [{"role": "system", "content": _text(system["parts"])}] if system else []
        for content in body["contents"]:
            parts = content["parts"]
            if names := [part["functionCall"]["name"] for part in parts if "functionCall" in part]:
                messages.append(_calling(_text(parts), enumerate(names)))
            elif results := [part["functionResponse"] for part in parts if "functionResponse" in part]:
                messages += [_result(at, str(*each["response"].values())) for at, each in enumerate(results)]
            else:
                role = "assistant" if content["role"] == "model" else "user"
                messages.append({"role": role, "content": _text(parts)})
        tools = [each["name"] for tool in body.get("tools", ()) for each in tool["functionDeclarations"]]
        schema = body.get("generationConfig", {}).get("responseJsonSchema")
        _translate(request, messages, tools, schema, stream=":streamGenerateContent" in self.path)

    def error(self, reply):
        return {"error": {"code": reply.status, "message": reply.text, "status": "INVALID_ARGUMENT"}}

    def whole(self, request, reply, text=None):
        parts = [{"text": reply.text if text is None else text}]
        if reply.tool_calls:
            parts = [{"functionCall": {"name": name, "args": args}} for name, args in reply.tool_calls]
        parts[0]["thoughtSignature"] = SIGNATURE
        reasons = {"length": "MAX_TOKENS", "content_filter": "SAFETY", "refusal": "PROHIBITED_CONTENT"}
        usage = {"promptTokenCount": request.prompt_tokens, "candidatesTokenCount": _output_tokens(reply)}
        content = {"role": "model", "parts": parts}
        return {
            "candidates": [{"content": content, "finishReason": reasons.get(reply.finish_reason, "STOP")}],
            "usageMetadata": {**usage, "totalTokenCount": sum(usage.values())},
        }

    def events(self, request, reply, pieces):
        for piece in filter(None, pieces):
            yield {"candidates": [{"content": {"role": "model", "parts": [{"text": piece}]}}]}
        yield self.whole(request, reply, text="")


class Ollama(Handler):
    """Ollama's own `/api/chat`."""

    stream_type = "application/x-ndjson"

    def read(self, request):
        assert self.path == "/api/chat", f"unexpected path {self.path}"
        messages = []
        for message in request.body["messages"]:
            if calls := message.get("tool_calls"):
                messages.append(_calling("", enumerate(call["function"]["name"] for call in calls)))
                waiting = iter(messages[-1]["tool_calls"])
            elif message["role"] == "tool":
                messages.append(_result(next(waiting)["id"], message["content"]))
            else:
                messages.append({"role": message["role"], "content": message.get("content", "")})
        tools = [tool["function"]["name"] for tool in request.body.get("tools") or ()]
        _translate(request, messages, tools, request.body.get("format"))

    def error(self, reply):
        return {"error": reply.text}

    def whole(self, request, reply, text=None):
        calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in reply.tool_calls]
        return {
            "message": {
                "role": "assistant",
                "content": reply.text if text is None else text,
                "tool_calls": calls,
            },
            **{"model": request.body["model"], "done": True, "done_reason": reply.finish_reason or "stop"},
            **{"prompt_eval_count": request.prompt_tokens, "eval_count": _output_tokens(reply)},
        }

    def events(self, request, reply, pieces):
        yield from ({"message": {"role": "assistant", "content": piece}, "done": False} for piece in pieces)
        yield self.whole(request, reply, text="")

    def framed(self, event):
        return json.dumps(event).encode() + b"\n"


class Bedrock(Handler):
    """The Converse API, whose streams are in AWS's binary event format."""

    stream_type = "application/vnd.amazon.eventstream"

    def read(self, request):
        assert "/converse" in self.path, f"unexpected path {self.path}"
        body = request.body
        messages = [{"role": "system", "content": _text(body["system"])}] if body.get("system") else []
        for message in body["messages"]:
            blocks = message["content"]
            if uses := [block["toolUse"] for block in blocks if "toolUse" in block]:
                messages.append(_calling(_text(blocks), [(use["toolUseId"], use["name"]) for use in uses]))
            elif results := [block["toolResult"] for block in blocks if "toolResult" in block]:
                messages += [_result(result["toolUseId"], result["content"]) for result in results]
            else:
                messages.append({"role": message["role"], "content": _text(blocks)})
        config = body.get("toolConfig", {})
        specs = [tool["toolSpec"] for tool in config.get("tools", ())]
        self.forced = specs[0]["name"] if "any" in config.get("toolChoice", {}) else None
        schema = self.forced and {"title": self.forced, **specs.pop()["inputSchema"]["json"]}
        tools = [spec["name"] for spec in specs]
        _translate(request, messages, tools, schema, stream=self.path.endswith("-stream"))

    def error(self, reply):
        kind = {400: "ValidationException", 429: "ThrottlingException"}.get(reply.status, "ServiceException")
        return {"__type": kind, "message": reply.text}

    def whole(self, request, reply):
        calls = [("call_0", self.forced, json.loads(reply.text))] if self.forced else _calls(request, reply)
        content = [{"toolUse": {"toolUseId": i, "name": name, "input": args}} for i, name, args in calls]
        reasons = {
            "length": "max_tokens",
            "content_filter": "content_filtered",
            "refusal": "guardrail_intervened",
        }
        usage = {"inputTokens": request.prompt_tokens, "outputTokens": _output_tokens(reply)}
        return {
            "output": {"message": {"role": "assistant", "content": content or [{"text": reply.text}]}},
            "stopReason": reasons.get(reply.finish_reason, "tool_use" if calls else "end_turn"),
            "usage": {**usage, "totalTokens": sum(usage.values())},
            "metrics": {"latencyMs": 1},
        }

    def events(self, request, reply, pieces):
        whole = self.whole(request, reply)
        yield "messageStart", {"role": "assistant"}
        for at, block in enumerate(whole["output"]["message"]["content"]):
            place, deltas = {"contentBlockIndex": at}, ({"text": piece} for piece in pieces)
            if use := block.get("toolUse"):
                deltas = [{"toolUse": {"input": json.dumps(use.pop("input"))}}]
                yield "contentBlockStart", {**place, "start": {"toolUse": use}}
            yield from (("contentBlockDelta", {**place, "delta": delta}) for delta in deltas)
            yield "contentBlockStop", place
        yield "messageStop", {"stopReason": whole["stopReason"]}
        yield "metadata", {"usage": whole["usage"], "metrics": whole["metrics"]}

    def framed(self, event):
        headers, payload = b"", json.dumps(event[1]).encode()
        for name, value in ((b":event-type", event[0].encode()), (b":message-type", b"event")):
            headers += bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        data = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        data += struct.pack(">I", zlib.crc32(data)) + headers + payload
        return data + struct.pack(">I", zlib.crc32(data))
