"""ASGI middleware for an OpenAI-compatible server: it takes the block's options from a request, and adds the spans."""

import asyncio
import json
from collections.abc import Awaitable, Callable, MutableMapping
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from typing import Any

from arb_calculator import Calculator, Options, Span, find_spans
from arb_engines.options import split_options

MAX_BODY_BYTES = 8 * 2**20
CHAT_PATH, COMPLETION_PATH = "/v1/chat/completions", "/v1/completions"

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]
Body = dict[str, Any]


@dataclass
class Exchange:
    """One request. The engine reads its options here, and notes the tokens of its prompt and reply."""

    options: dict[str, Any]
    prompt: list[int] = field(default_factory=list)
    reply: list[int] = field(default_factory=list)


# Each request has its own, in the tasks and threads that work on it.
current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")


class ArbMiddleware:
    """Wraps a server.

    Args:
        defaults: The model's own options.
        prepare: Called in a thread with a request's path and body. It may change the body, or raise a `ValueError`.
    """

    def __init__(
        self, app: App, calculator: Calculator, defaults: Options, prepare: Callable[[str, Body], None] | None = None
    ) -> None:
        self.app, self.calculator, self.defaults, self.prepare = app, calculator, defaults, prepare

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        data = bytearray()
        while True:
            message = await receive()
            data += message.get("body", b"")
            if len(data) > MAX_BODY_BYTES:
                return await _refuse(send, 413, f"A request may have at most {MAX_BODY_BYTES:,} bytes.")
            if not message.get("more_body"):
                break
        try:
            options, body = split_options(_parse(scope["path"], data))
            if self.prepare:
                await asyncio.to_thread(self.prepare, scope["path"], body)
            unread = [{"type": "http.request", "body": json.dumps(body, ensure_ascii=False).encode()}]
        except ValueError as error:
            return await _refuse(send, 400, str(error))

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        exchange = Exchange(options)
        if scope["path"] in (CHAT_PATH, COMPLETION_PATH):
            send = _SpanAdder(send, lambda content: self._spans(exchange, content))
        token = current_exchange.set(exchange)
        try:
            return await self.app(scope, replay, send)
        finally:
            current_exchange.reset(token)

    def _spans(self, exchange: Exchange, content: str) -> list[Span]:
        """What the block wrote in `content`, which lacks the reply's thinking or holds an echo of the prompt."""
        options, decode = self.defaults.updated(exchange.options), self.calculator.vocabulary.decode
        reply = decode(exchange.reply)
        if not options.use_arb or not content:
            return []
        shown = decode(id_ for id_ in exchange.reply if id_ not in self.calculator.vocabulary.special_ids)
        shift = -reply.rfind(content) if content in reply else content.rfind(shown)
        spans = []
        for span in find_spans(decode(exchange.prompt), reply, options.rules, self.calculator.chat):
            start = span.start + shift
            text = content[start : span.end + shift] if start >= 0 else ""
            if text and span.text.startswith(text):  # a stop string may have cut it short
                spans.append(Span(start, start + len(text), text, span.expression))
        return spans


def _parse(path: str, data: bytearray) -> Body:
    try:
        body = json.loads(data or b"{}")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The request is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise ValueError("The request must be a JSON object.")
    messages = body.get("messages")
    is_chat = isinstance(messages, list) and messages and all(isinstance(m, dict) and "role" in m for m in messages)
    if path == CHAT_PATH and not is_chat:
        raise ValueError("messages must be a list of one or more objects, each with a role.")
    if path == COMPLETION_PATH and not body.get("prompt"):
        raise ValueError("The prompt is empty.")
    return body


async def _send_json(send: Send, start: Message, body: Body) -> None:
    data = json.dumps(body).encode()
    headers = dict(start.get("headers", ())) | {
        b"content-type": b"application/json",
        b"content-length": b"%d" % len(data),
    }
    await send({**start, "headers": list(headers.items())})
    await send({"type": "http.response.body", "body": data})


async def _refuse(send: Send, status: int, reason: str) -> None:
    error = {"message": reason, "type": "invalid_request_error", "param": None, "code": None}
    await _send_json(send, {"type": "http.response.start", "status": status}, {"error": error})


class _SpanAdder:
    """Passes a response on, with `arb_spans` in the choice that has a `finish_reason`.

    Both servers send a JSON response in one message, and only whole events in each message of a stream.
    """

    def __init__(self, send: Send, spans_in: Callable[[str], list[Span]]) -> None:
        self.send, self.spans_in = send, spans_in
        self.held_start: Message | None = None
        self.pieces: list[str] = []

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            if message["status"] == 200 and dict(message["headers"])[b"content-type"].startswith(b"application/json"):
                self.held_start = message  # its length will change
            else:
                await self.send(message)
        elif self.held_start:
            await _send_json(self.send, self.held_start, self._with_spans(json.loads(message["body"])))
        else:
            await self.send({**message, "body": b"\n".join(map(self._line, message.get("body", b"").split(b"\n")))})

    def _line(self, line: bytes) -> bytes:
        if not line.startswith(b"data: {"):
            return line
        return b"data: " + json.dumps(self._with_spans(json.loads(line.removeprefix(b"data: ")))).encode()

    def _with_spans(self, response: Body) -> Body:
        for choice in response.get("choices", ()):
            self.pieces.append(
                choice.get("text") or (choice.get("message") or choice.get("delta", {})).get("content") or ""
            )
            if choice.get("finish_reason"):
                choice["arb_spans"] = [asdict(span) for span in self.spans_in("".join(self.pieces))]
        return response
