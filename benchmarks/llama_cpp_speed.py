"""`ArbLlama` beside the plain engine, in interleaved rounds: long products, and prose.

python benchmarks/llama_cpp_speed.py FILE.gguf [FILE.gguf ...]
"""

import argparse
import random
import statistics
import time
from itertools import islice

from llama_cpp import Llama

from arb_engines.llama_cpp import ArbLlama

PROSE = [
    "The lighthouse keeper climbed the stairs and",
    "The census of 1911 counted 4,390,219 people in Ireland, and the one of",
    "To bake a loaf of bread, start with 500 g of flour and",
]
PROSE_TOKENS = 48


def product_seconds(model: Llama, a: int, b: int) -> float:
    """Both engines give as many tokens as the answer has, and one more."""
    tokens = len(model.tokenize(f" {a * b}".encode(), add_bos=False)) + 1
    model.reset()
    start = time.perf_counter()
    ids = list(islice(model.generate(model.tokenize(f"{a} * {b} =".encode()), temp=0), tokens))
    seconds = time.perf_counter() - start
    assert not isinstance(model, ArbLlama) or model.detokenize(ids[:-1]).decode() == f" {a * b}"
    return seconds


def chat_seconds(model: Llama, a: int, b: int) -> float:
    """The plain engine is cut off at the length of the answer and its end. The system prompt stays in the cache."""
    tokens = len(model.tokenize(str(a * b).encode(), add_bos=False)) + 1
    start = time.perf_counter()
    reply = model.create_chat_completion([{"role": "user", "content": f"{a} * {b}"}], temperature=0, max_tokens=tokens)
    seconds = time.perf_counter() - start
    assert not isinstance(model, ArbLlama) or reply["choices"][0]["message"]["content"] == str(a * b)
    return seconds


def prose_seconds(models: list[Llama], prompt: str) -> list[float]:
    """The engines take turns token by token, so that a busy moment of the machine slows both."""
    seconds, streams = [0.0, 0.0], []
    for model in models:
        model.reset()
        streams.append(model.generate(model.tokenize(prompt.encode()), temp=0))
    for step in range(PROSE_TOKENS):
        tokens = set()
        for index in (step % 2, 1 - step % 2):
            start = time.perf_counter()
            tokens.add(next(streams[index]))
            seconds[index] += time.perf_counter() - start
        assert len(tokens) == 1, "the block changed the prose"
    return seconds


def report(name: str, pairs: list[list[float]]) -> None:
    plain, ours = (1000 * statistics.median(column) for column in zip(*pairs, strict=True))
    ratios = [plain_seconds / seconds for plain_seconds, seconds in pairs]
    spread = f"{statistics.median(ratios):.3f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"  {name}: plain {plain:.0f} ms, with the block {ours:.0f} ms, speed ratio {spread}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    for path in args.files:
        settings = {"n_threads": args.threads, "n_threads_batch": args.threads, "verbose": False}
        models, rng = [Llama(path, **settings), ArbLlama(path, **settings)], random.Random(0)
        operands = [[rng.randrange(10**11, 10**12) for _ in range(2)] for _ in range(args.rounds + 1)]
        products = [[product_seconds(model, a, b) for model in models] for a, b in operands]
        print(path)
        report("12-digit product", products[1:])
        report("the first product after loading", products[:1])
        report("in a chat", [[chat_seconds(model, a, b) for model in models] for a, b in operands][1:])
        report("prose", [prose_seconds(models, PROSE[index % len(PROSE)]) for index in range(args.rounds)])


if __name__ == "__main__":
    main()
