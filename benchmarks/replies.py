"""Generate replies to varied arithmetic questions, with and without the block, and check every calculation.

python benchmarks/replies.py REPLIES.json --model smollm2-360m-instruct

The replies are kept in the file, and a second run only checks them.
"""

import argparse
import json
import random
from fractions import Fraction
from pathlib import Path
from typing import Any

import torch
from reply_checker import agrees, is_spoiled, stated_results

from hub_card.evaluation.tables import Table
from hub_card.releases import load

# Model-written. A question that is only a calculation has its value beside it, for the start of the reply.
QUESTIONS = [
    ("What is {a} times {b}?", lambda n: n["a"] * n["b"]),
    ("{big} / {s}", lambda n: Fraction(n["big"], n["s"])),
    ("How much is {p}% of {big}?", lambda n: Fraction(n["p"] * n["big"], 100)),
    ("Calculate ({a} + {b}) * {s}.", lambda n: (n["a"] + n["b"]) * n["s"]),
    ("Subtract {big} from {a}.", lambda n: n["a"] - n["big"]),
    ("A warehouse has {a} boxes with {b} screws in each. How many screws is that?", None),
    ("My rent is ${big:,} per month. What do I pay in {s} months?", None),
    ("{s} friends split a bill of ${a}.{p}. How much does each pay?", None),
    ("A jacket costs ${a} and is {p}% off. What is the sale price?", None),
    ("A train goes {a} km per hour for {s} hours. How far does it travel?", None),
    ("I have {big} marbles and bags that hold {s} each. How many bags can I fill, and how many are left?", None),
    ("A farm picked {big} apples and sold {a}. Then it picked {b} more. How many does it have?", None),
    ("Find the average of {a}, {b} and {big}. Show your work.", None),
    ("A field is {a} m by {b} m. What are its area and perimeter?", None),
    ("I answered {s} of {a} questions right. What percentage is that?", None),
    ("Convert {a} minutes to hours.", None),
    ("What is the simple interest on €{big:,} at {s}% a year for 3 years?", None),
    ("Show step by step, in LaTeX, how to compute {a} × {b} − {big}.", None),
    ("{a} pencils cost ${p}. What does one pencil cost?", None),
    ("Solve {s}x + {a} = {big} for x.", None),
    ("A recipe needs 3/4 cup of sugar. How much do {s} batches need?", None),
    ("I earn ${s}.{p} an hour and worked {p} hours. Tax is {s}%. What is my pay after tax?", None),
    ("Can you explain what {big} divided by {p} gives, and why?", None),
    ("A town of {big} people grows by {s}%. What is its new population?", None),
    ("A film lasts 2 hours and {p} minutes. How many seconds is that?", None),
]
RANGES = {"a": (101, 999), "b": (101, 999), "big": (1001, 99999), "s": (3, 19), "p": (11, 59)}


def generate(name: str, count: int, seed: int, max_new_tokens: int) -> list[dict[str, Any]]:
    rng, records = random.Random(seed), []
    for index in range(count):
        template, compute = QUESTIONS[index % len(QUESTIONS)]
        numbers = {key: rng.randint(*bounds) for key, bounds in RANGES.items()}
        records.append({"question": template.format(**numbers), "value": compute and str(compute(numbers))})
    records.sort(key=lambda record: len(record["question"]))
    model, tokenizer = load(name)
    for start in range(0, count, 60):
        batch = records[start : start + 60]
        chats = [[{"role": "user", "content": record["question"]}] for record in batch]
        inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
        length = inputs.input_ids.shape[1]
        for system in ("ARB", "base"):
            output: torch.Tensor = model.generate(
                **inputs.to(model.device), max_new_tokens=max_new_tokens, do_sample=False, use_arb=system == "ARB"
            )
            for record, ids in zip(batch, output, strict=True):
                reply = tokenizer.decode(ids[length:], skip_special_tokens=True)
                record[system] = {"reply": reply, "cut_off": int(ids[-1]) != tokenizer.eos_token_id}
                if system == "ARB":
                    record["spans"] = [[span.start, span.end] for span in model.written_spans(ids, length)]
    return records


def check_block(records: list[dict[str, Any]]) -> Table:
    counts = dict.fromkeys(["true", "false", "made false by what follows", "not read by the checker"], 0)
    for record in records:
        reply = record["ARB"]["reply"]
        for start, end in record["spans"]:
            if end == len(reply) and record["ARB"]["cut_off"]:
                continue
            values = {stop: value for stop, _, value in stated_results(reply[:end])}
            value = Fraction(record["value"]) if start == 0 and record["value"] else values.get(end)
            if value is None:
                verdict = "not read by the checker"
            elif not agrees(reply[start:end], value):
                verdict = "false"
            else:
                verdict = "made false by what follows" if is_spoiled(reply[end:]) else "true"
            counts[verdict] += 1
            if verdict != "true":
                print(
                    f"{verdict}: {reply[max(0, start - 90) : start]!r} [{reply[start:end]}] {reply[end : end + 25]!r}"
                )
    return Table("Numbers that the block wrote", ["verdict", "count"], list(counts.items()))


def check_all(records: list[dict[str, Any]], show: bool) -> Table:
    rows = []
    for system in ("ARB", "base"):
        total = false = 0
        for reply, cut_off in (record[system].values() for record in records):
            for end, written, value in stated_results(reply):
                if is_spoiled(reply[end:]) or (cut_off and end >= len(reply) - 1):
                    continue  # the right side is more than this number
                total += 1
                if not agrees(written, value):
                    false += 1
                    if show and system == "ARB":
                        print(f"remains false: {reply[max(0, end - 90) : end]!r}")
        rows.append([system, total, false])
    return Table("All calculations in the replies", ["system", "calculations", "false"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--model", default="smollm2-360m-instruct")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-new-tokens", type=int, default=128)
    parser.add_argument("--show-remaining", action="store_true")
    args = parser.parse_args()
    if not args.replies.exists():
        args.replies.write_text(json.dumps(generate(args.model, args.count, args.seed, args.max_new_tokens)))
    records = json.loads(args.replies.read_text())
    print(check_block(records).markdown(), check_all(records, args.show_remaining).markdown(), sep="\n\n")


if __name__ == "__main__":
    main()
