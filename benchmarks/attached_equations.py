"""Direct equations of 2 to 20 digits on attached models, sampled at a high temperature with a repetition penalty.

python benchmarks/attached_equations.py openai-community/gpt2 ibm-granite/granite-4.0-350m
"""

import argparse
import random
import re
import sys
import time
from typing import Any

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from hub_card.evaluation.tables import Table
from modeling_arb import attach

SAMPLING = {"do_sample": True, "temperature": 1.3, "top_k": 0, "top_p": 1.0, "repetition_penalty": 1.3}
TOKENS_AFTER = 2  # enough to see a digit, or a point and a digit, spoil the answer


def equations(count: int, rng: random.Random) -> list[tuple[str, int]]:
    cases = []
    for index in range(count):
        digits = 2 + index % 19
        left, right = (rng.randrange(10 ** (digits - 1), 10**digits) for _ in range(2))
        forms = [(left, "+", left + right), (left, "-", left - right), (left, "*", left * right)]
        first, sign, value = rng.choice([*forms, (left * right, "/", left)])
        cases.append((f"{first} {sign} {right} =", value))
    return cases


def count_right(model: Any, tokenizer: Any, cases: list[tuple[str, int]], batch_size: int) -> int:
    cases, right = sorted(cases, key=lambda case: [len(tokenizer.encode(text)) for text in (f" {case[1]}", case[0])]), 0
    for start in range(0, len(cases), batch_size):
        prompts, values = zip(*cases[start : start + batch_size], strict=True)
        inputs = tokenizer(list(prompts), return_tensors="pt", padding=True, padding_side="left").to(model.device)
        count = len(tokenizer.encode(f" {values[-1]}")) + TOKENS_AFTER
        output = model.generate(**inputs, **SAMPLING, max_new_tokens=count)[:, inputs.input_ids.shape[1] :]
        for prompt, value, reply in zip(prompts, values, tokenizer.batch_decode(output), strict=True):
            if re.match(rf" {value}(?!\d|,\d|\.0*[1-9])", reply):
                right += 1
            else:
                print(f"wrong: {prompt}{reply!r}")
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--batch-size", type=int, default=20)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="auto")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()

    rows = []
    for name in args.models:
        model = AutoModelForCausalLM.from_pretrained(name, dtype=args.dtype)
        tokenizer = AutoTokenizer.from_pretrained(name)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        began = time.process_time()
        attach(model.to(args.device), tokenizer)
        seconds = time.process_time() - began
        torch.manual_seed(0)
        right = count_right(model, tokenizer, equations(args.count, random.Random(name)), args.batch_size)
        rows.append([name, f"{seconds:.2f}", f"{right} of {args.count}"])
        print(*rows[-1], file=sys.stderr)
    print(Table("Direct equations", ["model", "CPU s to attach", "right"], rows).markdown())


if __name__ == "__main__":
    main()
