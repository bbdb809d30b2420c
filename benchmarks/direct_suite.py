"""Score the direct suite as `arb eval` does, from one teacher-forced pass that the model and its base share.

python benchmarks/direct_suite.py RESULTS.json --model smollm2-360m --count 1000
"""

import argparse
import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from tqdm.auto import tqdm

from hub_card.evaluation.accuracy import mark, tally
from hub_card.evaluation.suites import Problem, direct
from hub_card.evaluation.tables import Table, write_tables
from hub_card.releases import load

BATCH_SIZE = 128
SYSTEMS = {"ARB": True, "base": False}


def verdict(start: str, answer: str) -> bool | None:
    """Whether a completion that starts so is right, or None if that depends on how it goes on."""
    if re.match(rf" {answer}(?:[^\d.,]|\.0?\D)", start):
        return True
    number = re.match(r" ([1-9]\d*)([^\d.,])?", start)
    if number:
        return False if number[2] or not answer.startswith(number[1]) else None
    return False if re.match(r"\s*[^-\s\d$€£]", start) else None


@torch.inference_mode()
def greedy_starts(model: Any, tokenizer: Any, problems: Sequence[Problem]) -> dict[str, list[str]]:
    """Each system's greedy completion, up to its first token that departs from the answer and ".0"."""
    inputs = tokenizer([f"{each.prompt} {each.answer}.0" for each in problems], return_tensors="pt", padding=True)
    keep = 4 + max(len(each.answer) for each in problems)
    inputs["position_ids"] = (inputs.attention_mask.cumsum(1) - 1).clamp(min=0)
    starts: dict[str, list[str]] = {name: [] for name in SYSTEMS}
    # The block injects after the final norm, so the decoder's output is the same with and without it.
    with mock.patch.object(model.model, "forward", return_value=model.model(**inputs, use_cache=False)):
        for name, use_arb in SYSTEMS.items():
            picks = model(**inputs, logits_to_keep=keep, use_arb=use_arb).logits.argmax(-1).tolist()
            for problem, picked in zip(problems, picks, strict=True):
                due = tokenizer.encode(f" {problem.answer}.0")
                picked = picked[-len(due) - 1 :]
                same = next((place for place, id_ in enumerate(due) if picked[place] != id_), len(due))
                starts[name].append(tokenizer.decode(picked[: same + 1], skip_special_tokens=True))
    return starts


def score(model: Any, tokenizer: Any, problems: Sequence[Problem]) -> dict[str, list[bool]]:
    by_prompt = {problem.prompt: problem for problem in problems}
    distinct = sorted(by_prompt.values(), key=lambda each: (len(each.prompt + each.answer), len(each.answer)))
    verdicts: dict[str, dict[str, Any]] = {name: {} for name in SYSTEMS}
    for start in tqdm(range(0, len(distinct), BATCH_SIZE)):
        batch = distinct[start : start + BATCH_SIZE]
        for name, texts in greedy_starts(model, tokenizer, batch).items():
            verdicts[name] |= {each.prompt: verdict(text, each.answer) for each, text in zip(batch, texts, strict=True)}
    for name, known in verdicts.items():
        undecided = [each for each in distinct if known[each.prompt] is None]
        print(f"{name}: {len(undecided):,} of {len(distinct):,} distinct prompts are left to generate", flush=True)
        marks = mark(model, tokenizer, undecided, BATCH_SIZE, use_arb=SYSTEMS[name])
        known |= {each.prompt: right for each, right in zip(undecided, marks, strict=True)}
    return {name: [known[each.prompt] for each in problems] for name, known in verdicts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--sample", type=int, default=200, help="how many problems to check against generate")
    args = parser.parse_args()

    model, tokenizer = load(args.model, "cpu")
    problems = list(direct(args.count, random.Random("direct/0")))
    marks = score(model, tokenizer, problems)
    note = "Right answers by greedy decoding on cpu in bfloat16, teacher-forced; the number must end with the answer."
    table = Table(
        "Direct equations", ["operation", "digits", "problems", *marks], tally(problems, marks.values()), note
    )
    write_tables(args.results, [table])
    print(table.markdown())
    sample = random.Random(0).sample(range(len(problems)), args.sample)
    for name, use_arb in SYSTEMS.items():
        generated = mark(model, tokenizer, [problems[index] for index in sample], BATCH_SIZE, use_arb=use_arb)
        same = sum(marks[name][index] == right for index, right in zip(sample, generated, strict=True))
        print(f"{name}: generate agrees on {same} of {len(sample)}")


if __name__ == "__main__":
    main()
