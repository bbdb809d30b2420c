"""`arb serve` or `vllm serve` on loopback, under the openai client. Run it with `--engine` and `--model`."""

import asyncio
import random
import re
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from decimal import Decimal
from typing import NamedTuple

import openai
import psutil
import pytest

ROUNDINGS = {"half_up": "ROUND_HALF_UP", "down": "ROUND_DOWN", "up": "ROUND_UP"}
BAD_OPTIONS = [{"arb_decimals": -3}, {"arb_decimals": "two"}, {"arb_rounding": "best"}, {"arb_decimal": 2}]
BAD_FIELDS = [{"messages": "hello"}, {"messages": [{"role": "user", "content": "word " * 600}]}]


class Server(NamedTuple):
    process: psutil.Process
    url: str
    model: str
    is_vllm: bool

    def client(self, kind=openai.AsyncOpenAI):
        return kind(base_url=self.url, api_key="unused", max_retries=0, timeout=600)

    def megabytes(self):
        return sum(each.memory_info().rss for each in [self.process, *self.process.children(recursive=True)]) / 2**20

    def carrying(self, options):
        return {"vllm_xargs": options} if self.is_vllm else options


@pytest.fixture(scope="module")
def server(pytestconfig):
    model, is_vllm = pytestconfig.getoption("--model"), pytestconfig.getoption("--engine") == "vllm"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["arb", "serve", model, "--context", "512", *([] if model.endswith(".gguf") else ["--dtype", "float32"])]
    if is_vllm:
        command = ["vllm", "serve", model, "--logits-processors", "arb_engines.vllm:ArbLogitsProcessor"]
        command += ["--host", "127.0.0.1", "--dtype", "float32", "--enforce-eager"]
        command += ["--max-model-len", "512", "--max-num-seqs", "32"]
    process = psutil.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL, stderr=sys.stderr)
    server = Server(process, f"http://127.0.0.1:{port}/v1", model, is_vllm)
    try:
        while True:
            try:
                server.client(openai.OpenAI).models.list()
                break
            except openai.APIConnectionError:
                assert process.poll() is None, "the server did not start"
                time.sleep(1)
        yield server
    finally:
        if process.poll() is None:
            family = [process, *process.children(recursive=True)]
            process.send_signal(signal.SIGINT)
            for survivor in psutil.wait_procs(family, timeout=30)[1]:
                survivor.kill()


async def ask(server, client, calculation, options, is_chat, stream, tokens):
    """The reply's text and its spans."""
    common = {"model": server.model, "max_tokens": tokens, "stream": stream, "extra_body": server.carrying(options)}
    if is_chat:
        messages = [{"role": "user", "content": f"What is {calculation}?"}]
        response = await client.chat.completions.create(messages=messages, **common)
    else:
        response = await client.completions.create(prompt=f"{calculation} =", **common)
    choices = [chunk.choices[0] async for chunk in response] if stream else response.choices
    assert choices[-1].finish_reason
    pieces = [(choice.delta if stream else choice.message).content if is_chat else choice.text for choice in choices]
    return "".join(filter(None, pieces)), getattr(choices[-1], "arb_spans", None)


async def exact(server, client, rng):
    divisor, decimals, rounding = rng.choice([7, 13, 17]), rng.randrange(1, 9), rng.choice(list(ROUNDINGS))
    dividend = rng.randrange(10**3, 10**4) * divisor + rng.randrange(1, divisor)
    value = (Decimal(dividend) / divisor).quantize(Decimal(10) ** -decimals, ROUNDINGS[rounding])
    calculation, point = f"{dividend} / {divisor}", rng.choice("...,")
    options = {"arb_decimals": decimals, "arb_rounding": rounding} | (
        {"arb_decimal_comma": True} if point == "," else {}
    )
    text, spans = await ask(server, client, calculation, options, rng.random() < 0.5, rng.random() < 0.5, decimals + 8)
    number = re.match(rf" ?(\d+(?:[{point}]\d+)?)", text)
    assert number and Decimal(number[1].replace(point, ".")) == value, (calculation, options, text)
    if not server.is_vllm:
        assert [(text[span["start"] : span["end"]], span["expression"]) for span in spans] == [(number[1], calculation)]


async def switched_off(server, client, rng):
    a, b = (rng.randrange(10**11, 10**12) for _ in range(2))
    text, spans = await ask(server, client, f"{a} * {b}", {"use_arb": False}, False, rng.random() < 0.5, 10)
    assert not text.strip().startswith(str(a * b)[:8]) and not spans


async def cancelled(server, client, rng):
    options = server.carrying({"arb_decimals": 60, "arb_rounding": "floor"})
    common = {"model": server.model, "prompt": "1 / 7 =", "max_tokens": 64, "extra_body": options}
    if rng.random() < 0.5:
        async with await client.completions.create(**common, stream=True) as stream:
            await anext(stream)
    else:
        task = asyncio.create_task(client.completions.create(**common))
        await asyncio.sleep(0.1)
        task.cancel()
        await asyncio.wait([task])


async def malformed(server, client, rng):
    fault = rng.choice([*map(server.carrying, BAD_OPTIONS), *BAD_FIELDS])
    messages = [{"role": "user", "content": "What is 1 / 3?"}]
    with pytest.raises(openai.APIError) as caught:
        stream = await client.chat.completions.create(
            model=server.model, messages=messages, stream=rng.random() < 0.5, extra_body=fault
        )
        assert server.is_vllm  # it opens a stream before it checks the options, and sends the error as the first event
        await anext(stream)
    assert isinstance(caught.value, openai.BadRequestError) or str(caught.value.code) == "400", caught.value


async def crowd(server, count, seed):
    kinds = random.Random(seed).choices([exact, switched_off, cancelled, malformed], [13, 2, 3, 2], k=count)
    room = asyncio.Semaphore(32)

    async def send(client, kind, rng):
        async with room:
            await kind(server, client, rng)

    async with server.client() as client:
        await asyncio.gather(*(send(client, kind, random.Random(f"{seed} {n}")) for n, kind in enumerate(kinds)))
    return dict(Counter(kind.__name__ for kind in kinds))


def test_200_requests_32_at_a_time(server):
    asyncio.run(crowd(server, 100, seed=0))  # the caches and allocators reach their working size
    before = server.megabytes()
    kinds = asyncio.run(crowd(server, 200, seed=1))
    after = server.megabytes()
    print(f"\n{kinds}; memory {before:,.0f} MB before and {after:,.0f} MB after")
    assert after < 1.02 * before


def test_spans_follow_a_stop_string_and_a_limit(server):
    if server.is_vllm:
        pytest.skip("vLLM's responses carry no spans")
    create = server.client(openai.OpenAI).completions.create
    for limit in ({"max_tokens": 2}, {"max_tokens": 12, "stop": "410"}):
        (choice,) = create(model=server.model, prompt="48213 * 977 =", **limit).choices
        assert 1 < len(choice.text) < 9 and " 47104101".startswith(choice.text)
        assert [span["text"] for span in choice.arb_spans] == [choice.text.strip()]


def test_a_bad_grammar_is_refused(server):
    if not server.model.endswith(".gguf"):
        pytest.skip("only llama.cpp's server takes a grammar")
    with pytest.raises(openai.BadRequestError, match="GBNF"):
        server.client(openai.OpenAI).completions.create(model="any", prompt="1 + 1 =", extra_body={"grammar": "(("})
