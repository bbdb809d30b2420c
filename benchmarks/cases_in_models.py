"""Generate after each of the reader's test cases with a real model, and judge what the block wrote there.

python benchmarks/cases_in_models.py smollm2-135m tests/calculator/{everyday,equations,misreadings}.jsonl
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import transformers

from hub_card.evaluation.tables import Table
from hub_card.releases import load

TURN = re.compile(r"<\|im_start\|>(\w+)\n(.*?)(?:<\|im_end\|>\n|\Z)", re.DOTALL)
FIRST_VALUE = re.compile(r"[\s*\\(]*([-$€£\\]*\d(?:[-\d.,/:]*\d)?(?:\\?%)?)")
VERDICTS = ("right", "stays out, as it may", "the model takes another form", "missed", "not accepted")
BATCH_SIZE, TOKENS_AFTER = 12, 5

Case = dict[str, Any]


def in_own_template(text: str, tokenizer: Any) -> str:
    """A ChatML text, whose last turn is the assistant's open one, as the model's own template renders it."""
    if not (tokenizer.chat_template and text.startswith("<|im_start|>")):
        return text
    *turns, (role, begun) = TURN.findall(text)
    messages = [{"role": role, "content": content} for role, content in turns]
    if role != "assistant":
        return text
    return tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True) + begun


def by_value(answer: str) -> object:
    if re.search("[0-9][-:]", answer):
        return answer
    return Fraction(re.sub(r"[$€£%,\\]", "", answer)), answer.endswith("%")


def generate(model: Any, tokenizer: Any, cases: list[Case]) -> Iterator[tuple[Case, list[int], list[int]]]:
    """Each case with the ids of its prompt and of the greedy reply."""
    prompts = [(case, tokenizer.encode(in_own_template(case["text"], tokenizer))) for case in cases]
    prompts.sort(key=lambda pair: len(pair[1]))
    for start in range(0, len(prompts), BATCH_SIZE):
        batch, ids = zip(*prompts[start : start + BATCH_SIZE], strict=True)
        count = max(len(tokenizer.encode(answer or "")) for case in batch for answer in case["accept"]) + TOKENS_AFTER
        inputs = tokenizer.pad({"input_ids": list(ids)}, return_tensors="pt").to(model.device)
        output = model.generate(**inputs, do_sample=False, max_new_tokens=count)
        yield from zip(batch, ids, output[:, inputs.input_ids.shape[1] :].tolist(), strict=True)


def judge(model: Any, case: Case, prompt_ids: list[int], ids: list[int], reply: str) -> str:
    value, spans = FIRST_VALUE.match(reply), model.written_spans(prompt_ids + ids, len(prompt_ids))
    if value and spans and spans[0].start < value.end():
        sign = "-" if re.search(r"= ?-\Z", case["text"]) else ""
        return "right" if by_value(sign + value[1]) in map(by_value, filter(None, case["accept"])) else "not accepted"
    [step] = model.trace(prompt_ids, len(prompt_ids) - 1)
    if None in case["accept"] and not step.forced:
        return "stays out, as it may"
    return "the model takes another form" if step.symbol and not step.forced else "missed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a release, or any causal model")
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()

    model, tokenizer = load(args.model, args.device, "float32")
    rows = []
    for path in args.cases:
        cases, counts = list(map(json.loads, path.read_text(encoding="utf-8").splitlines())), Counter[str]()
        for case, prompt_ids, ids in generate(model, tokenizer, cases):
            reply = tokenizer.decode(ids, skip_special_tokens=True)
            counts[verdict := judge(model, case, prompt_ids, ids, reply)] += 1
            if verdict not in VERDICTS[:2]:
                print(f"{verdict}: {case['text']!r} → {reply!r}, not {case['accept']}", flush=True)
        rows.append([path.stem, len(cases), *(counts[verdict] for verdict in VERDICTS)])
    print(Table(args.model, ["file", "cases", *VERDICTS], rows).markdown())


if __name__ == "__main__":
    main()
