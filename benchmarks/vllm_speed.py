"""vLLM with the block beside the plain engine, on mixed requests.

python benchmarks/vllm_speed.py --model HuggingFaceTB/SmolLM2-135M-Instruct
"""

import argparse
import os
import random
import time
from typing import Any

from vllm import LLM, SamplingParams

from arb_engines.vllm import ArbLogitsProcessor

TOKENS = 32
TOPICS = ["the Moon landings", "baking bread", "the rivers of Europe", "chess openings", "honey bees", "jazz"]


def mixed_prompts(tokenizer: Any, count: int, seed: int) -> list[list[int]]:
    """Half ask for prose, a quarter for a product, and a quarter go on with a list of calculations."""
    rng, prompts = random.Random(seed), []
    for index in range(count):
        a, b, c = (rng.randrange(10**3, 10**6) for _ in range(3))
        text = (
            f"What is {a} times {b}?"
            if index % 2
            else f"Tell me {rng.randrange(3, 9)} facts about {rng.choice(TOPICS)}."
        )
        prompt = tokenizer.apply_chat_template(
            [{"role": "user", "content": text}], add_generation_prompt=True, tokenize=False
        )
        prompts.append(tokenizer.encode(f"{a} + {b} = {a + b}\n{a} + {c} =" if index % 4 == 3 else prompt))
    return prompts


def paired_run(engines: list[Any], prompts: list[list[int]]) -> list[float]:
    """Each engine's seconds. They take turns step by step, and give equally many tokens."""
    seconds = [0.0] * len(engines)
    for engine in engines:
        for index, prompt in enumerate(prompts):
            params = SamplingParams(temperature=0, max_tokens=TOKENS, ignore_eos=True)
            engine.add_request(str(index), {"prompt_token_ids": prompt}, params)
    order = list(enumerate(engines))
    while any(engine.has_unfinished_requests() for engine in engines):
        order.reverse()
        for index, engine in order:
            start = time.perf_counter()
            engine.step()
            seconds[index] += time.perf_counter() - start
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--requests", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"  # an engine then runs only inside its `step`
    settings = {"dtype": "float32", "enforce_eager": True, "max_model_len": 512, "max_num_seqs": 32}
    plain, ours = (LLM(args.model, logits_processors=each, **settings) for each in (None, [ArbLogitsProcessor]))
    for seed in range(args.rounds):
        prompts = mixed_prompts(ours.get_tokenizer(), args.requests, seed)
        seconds = paired_run([plain.llm_engine, ours.llm_engine], prompts)
        rates = [args.requests * TOKENS / each for each in seconds]
        print(f"round {seed}: plain {rates[0]:.1f} tokens/s, block {rates[1]:.1f}, ratio {rates[1] / rates[0]:.3f}")


if __name__ == "__main__":
    main()
