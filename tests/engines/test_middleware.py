"""The layer of `arb serve` that reads options and adds spans, around a stand-in for the servers."""

import asyncio
import json

import pytest

from arb_calculator import Calculator, Options
from arb_cli.serving.middleware import MAX_BODY_BYTES, ArbMiddleware, current_exchange

CHAT = {"messages": [{"role": "user", "content": "What is 20 / 3?"}]}


@pytest.fixture(scope="module")
def calculator(make_tokenizer):
    return Calculator.from_tokenizer(make_tokenizer("digit groups"))


def server(calculator, prompt, reply, content):
    """It gives `content` for a model that went on from `prompt` with `reply`, and tells what it was sent."""

    async def app(scope, receive, send):
        body = json.loads((await receive())["body"])
        await asyncio.sleep(0)  # another request gets its turn
        exchange, encode = current_exchange.get(), calculator.vocabulary.encode
        exchange.prompt, exchange.reply = encode(prompt), encode(reply)
        kind = b"text/event-stream" if body.get("stream") else b"application/json"
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", kind)]})
        if body.get("stream"):
            choices = [*({"delta": {"content": piece}} for piece in content), {"delta": {}, "finish_reason": "stop"}]
            events = [": ping", *(f"data: {json.dumps({'choices': [choice]})}" for choice in choices), "data: [DONE]"]
            for event in events:
                await send({"type": "http.response.body", "body": f"{event}\n\n".encode(), "more_body": True})
        else:
            choice = {"message": {"content": content}, "finish_reason": "stop"}
            response = {"choices": [choice], "body": body, "options": exchange.options}
            await send({"type": "http.response.body", "body": json.dumps(response).encode()})

    return ArbMiddleware(app, calculator, Options())


async def post(app, body):
    data, sent = body if isinstance(body, bytes) else json.dumps(body).encode(), []
    parts = [{"body": data[5:]}, {"body": data[:5], "more_body": True}]

    async def receive():
        return parts.pop()

    async def send(message):
        sent.append(message)

    await app({"type": "http", "method": "POST", "path": "/v1/chat/completions"}, receive, send)
    data = b"".join(message["body"] for message in sent[1:])
    assert int(dict(sent[0]["headers"]).get(b"content-length", len(data))) == len(data)
    return sent[0]["status"], data


def test_requests_at_once_keep_their_own_options(calculator):
    app, settings = server(calculator, "20 / 3 =", " 6.67.", " 6.67."), [{"arb_decimals": 2}, {"use_arb": False}, {}]

    async def together():
        return await asyncio.gather(*(post(app, CHAT | options) for options in settings))

    responses = [json.loads(data) for _, data in asyncio.run(together())]
    assert [response["options"] for response in responses] == settings
    assert all(response["body"] == CHAT for response in responses)
    span = {"start": 1, "end": 5, "text": "6.67", "expression": "20 / 3"}
    assert [response["choices"][0]["arb_spans"] for response in responses] == [[span], [], []]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("prompt", "reply", "content", "written"),
    [
        ("é\n12 * 12 =", " 144\né\n2 + 2 = 4<|im_end|>", " 144\né\n2 + 2 = 4", {1: "144", 15: "4"}),
        ("<think>", "\n2 + 2 = 4\n</think>\n12 * 12 = 144", "12 * 12 = 144", {10: "144"}),
        ("12 * 12 =", " 144<|im_end|>", "12 * 12 = 144", {10: "144"}),
        ("12 * 12 =", " 144", " 1", {1: "1"}),
    ],
    ids=["two answers", "thinking split off", "an echo", "a stop string"],
)
def test_spans_count_in_the_text_that_the_client_gets(calculator, stream, prompt, reply, content, written):
    _, data = asyncio.run(post(server(calculator, prompt, reply, content), CHAT | {"stream": stream}))
    if stream:
        assert data.startswith(b": ping\n\n") and data.endswith(b"data: [DONE]\n\n") and data.count(b"arb_spans") == 1
        data = data.split(b"\n\n")[-3].removeprefix(b"data: ")
    spans = json.loads(data)["choices"][0]["arb_spans"]
    assert {span["start"]: span["text"] for span in spans} == written
    assert all(content[span["start"] : span["end"]] == span["text"] for span in spans)


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (CHAT | {"arb_decimals": 1.5}, 400, "arb_decimals must be an integer"),
        (CHAT | {"arb_rounding": ["up"]}, 400, "arb_rounding must be one of"),
        (CHAT | {"arb_decimal": 2}, 400, "'arb_decimal' is not an option"),
        (CHAT | {"user": "\ud800"}, 400, "surrogates not allowed"),
        ({"messages": []}, 400, "messages must be a list"),
        ([CHAT], 400, "must be a JSON object"),
        (b'{"messages": ', 400, "is not JSON"),
        (b"[" * 100_000, 400, "is not JSON"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "at most 8,388,608 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_never_reaches_the_server(calculator, body, status, reason):
    given, data = asyncio.run(post(ArbMiddleware(None, calculator, Options()), body))
    assert given == status
    assert reason in json.loads(data)["error"]["message"]
