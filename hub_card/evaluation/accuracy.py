"""Score the model beside its base, by greedy generation."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch
from tqdm.auto import tqdm

from .replies import complete, room_after
from .suites import Problem, leading_number
from .tables import Table

_UNFINISHED_NUMBER = re.compile(r"\s*[-$€£]*(?:\d[\d,.]*)?")
# Room for a leading space, and for a separator and a digit that would show the number going on.
_EXTRA_TOKENS = 4


def mark(model: Any, tokenizer: Any, problems: Sequence[Problem], batch_size: int, **options: Any) -> list[bool]:
    """Whether each completion starts with the answer, and the number ends there."""
    by_length = defaultdict(list)
    for problem in problems:
        by_length[len(problem.answer)].append(problem.prompt)
    completions = {}
    for length, prompts in tqdm(by_length.items(), leave=False, disable=None):
        # The answer may be spelled with thousands separators that the expected text lacks.
        limit = length + length // 3 + _EXTRA_TOKENS
        texts = complete(model, tokenizer, prompts, limit, batch_size, is_done=_number_is_over, **options)
        completions.update({(prompt, length): text for prompt, text in zip(prompts, texts, strict=True)})
    return [
        leading_number(completions[problem.prompt, len(problem.answer)]) == leading_number(problem.answer)
        for problem in problems
    ]


def _number_is_over(completion: str) -> bool:
    return _UNFINISHED_NUMBER.fullmatch(completion) is None


def accuracy(
    model: Any, tokenizer: Any, title: str, problems: Sequence[Problem], batch_size: int, with_base: bool = True
) -> Table:
    """The right answers of the model, and of its base, in each group of problems."""
    marks = {"ARB": mark(model, tokenizer, problems, batch_size)}
    if with_base:
        marks["base"] = mark(model, tokenizer, problems, batch_size, use_arb=False, use_solver=False)
    dtype = str(model.dtype).removeprefix("torch.")
    note = f"Right answers by greedy generation on {model.device.type} in {dtype}; the number must end with the answer."
    return Table(title, ["operation", "digits", "problems", *marks], tally(problems, marks.values()), note)


@torch.no_grad()
def strict_bypasses(model: Any, tokenizer: Any, problems: Sequence[Problem]) -> Table:
    """How often, under the strict contract, the next token's logits are the base's bit for bit."""
    options, untouched = model.arb_options, []
    model.arb_options = replace(options, rules=replace(options.rules, strict=True))
    try:
        for problem in tqdm(problems, leave=False, disable=None):
            ids = tokenizer(problem.prompt, return_tensors="pt").input_ids.to(model.device)
            room_after(model, ids.shape[1], 1)
            ours, base = (model(ids, use_arb=use_arb).logits[:, -1] for use_arb in (True, False))
            untouched.append(torch.equal(ours, base))
    finally:
        model.arb_options = options
    return Table("Bypasses of the strict contract", ["kind", "prompts", "logits equal"], tally(problems, [untouched]))


def tally(problems: Sequence[Problem], columns: Iterable[Sequence[bool]]) -> list[list[Any]]:
    """For each group, and then for all: its name, its size, and how many of each column are true."""
    groups = defaultdict(list)
    for problem, *marks in zip(problems, *columns, strict=True):
        groups[problem.group].append(marks)
    rows = sorted(groups.items())
    if len(rows) > 1:
        rows.append((("all", *[""] * (len(rows[0][0]) - 1)), [marks for _, each in rows for marks in each]))
    return [[*group, len(marks), *map(sum, zip(*marks, strict=True))] for group, marks in rows]
