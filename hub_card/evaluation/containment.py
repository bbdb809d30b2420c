"""How the block behaves in any text: where it fires, where it disagrees, and what it leaves alone."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, get_args

import torch
from tqdm.auto import tqdm

from arb_calculator.firings import Firing, Verdict, find_firings

from .replies import room_after
from .tables import Table

WINDOW_CHARS = 1000
DEFAULT_WINDOWS = 8


def containment(model: Any, tokenizer: Any, texts: Mapping[str, str], windows: int | None = None) -> Iterator[Table]:
    """Read all of each text, and compare logits with the base's in up to `windows` stretches of it."""
    counts, disagreements, comparisons = [], [], []
    for name, text in texts.items():
        firings = list(find_firings(text, model.arb_options.rules))
        verdicts = Counter(firing.verdict for firing in firings)
        counts.append([name, len(text), len(firings), *(verdicts[verdict] for verdict in get_args(Verdict))])
        line, counted = 1, 0
        for firing in firings:
            if firing.verdict == "disagrees":
                line, counted = line + text.count("\n", counted, firing.position), firing.position
                disagreements.append([name, line, firing.reading.expression, firing.reading.answer, firing.found])
        stretches = _choose_windows(text, firings, windows or DEFAULT_WINDOWS)
        figures = [_compare(model, tokenizer, stretch) for stretch in tqdm(stretches, leave=False, disable=None)]
        comparisons.append([name, *(sum(each[column] for each in figures) for column in range(3))])
    yield Table("Firings", ["file", "characters", "firings", *get_args(Verdict)], counts)
    if disagreements:
        yield Table("Disagreements", ["file", "line", "expression", "the block", "the text"], disagreements)
    yield Table(
        "Logits beside the base's",
        ["file", "positions compared", "in an answer or its end", "others that differ"],
        comparisons,
        f"Bit for bit, in windows of {WINDOW_CHARS:,} characters: half of them at firings, the rest spread evenly.",
    )


def _choose_windows(text: str, firings: list[Firing], count: int) -> list[str]:
    every = range(0, len(text), WINDOW_CHARS)
    with_firings = sorted({every[min(firing.position // WINDOW_CHARS, len(every) - 1)] for firing in firings})
    starts = with_firings[: count // 2]
    others = sorted(set(every) - set(starts))
    wanted = min(count - len(starts), len(others))
    starts += [others[index * len(others) // wanted] for index in range(wanted)]
    return [text[start : start + WINDOW_CHARS] for start in starts]


@torch.no_grad()
def _compare(model: Any, tokenizer: Any, text: str) -> tuple[int, int, int]:
    ids = tokenizer(text, return_tensors="pt").input_ids.to(model.device)
    ids = ids[:, : room_after(model, 0, ids.shape[1])]
    differs = (model(ids).logits != model(ids, use_arb=False, use_solver=False).logits).any(-1)[0].tolist()
    acts = [step.symbol is not None or step.guarded for step in model.trace(ids)]
    return (len(acts), sum(acts), sum(changed and not acted for changed, acted in zip(differs, acts, strict=True)))
