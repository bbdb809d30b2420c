"""`joint`: does a decoder that learns prose and equations together learn to use the block, and at what cost?"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import torch
from matplotlib.figure import Figure
from pydantic import Field, PositiveInt

from hub_card.evaluation.problem_files import read_text
from hub_card.evaluation.suites import Problem
from hub_card.evaluation.tables import Table
from modeling_arb import solve
from modeling_arb.storage.adapter import read_tensors, write_tensors

from ..settings import Settings
from .problems import held_out_problems, training_problems
from .scratch import Example, ScratchPlan, ScratchRecipe, ScratchStudy
from .study import Reports, draw_curves, spread
from .tokenizer import train_tokenizer

# Of every 20 rows of equal length, so 75%, 15% and 10% of the tokens.
MIXTURE = ("prose",) * 15 + ("direct",) * 3 + ("after text",) * 2
TRAINING_TEMPLATES = (
    "The total is {}", "We have {}", "Compute the value: {}", "She wrote on the board: {}", "It follows that {}",
    "The answer comes from {}", "Next, {}", "In the end we get {}", "He checked it again, and {}",
    "The report shows that {}", "For the first group, {}", "Here is the calculation: {}",
)  # fmt: skip
HELD_OUT_TEMPLATES = (
    "The clerk noted that {}", "As we all know, {}", "After the storm they counted again: {}",
    "A quick look at the bill gives {}", "Remember: {}", "My teacher said: {}",
)  # fmt: skip

_PROSE_NAME = "prose.safetensors"
_HELD_OUT_SHARE = 0.05
_MOST_HELD_OUT_TOKENS = 2**18
_CURVE_TEST_COUNT = 5
_LEAD_TOKENS = 24


class JointPlan(ScratchPlan):
    prose: str
    prose_chars: PositiveInt = 500_000_000
    vocabulary: PositiveInt
    length: Annotated[int, Field(ge=48)]
    batch_size: Annotated[int, Field(gt=0, multiple_of=len(MIXTURE))]


def read_prose(source: str, most_chars: int) -> list[str]:
    """The lines of a text file, or the "text" column of a data set's train split: `NAME` or `NAME:SUBSET`."""
    if Path(source).is_file():
        return read_text(Path(source))[:most_chars].splitlines(keepends=True)
    if source.endswith(".txt"):
        raise ValueError(f"There is no file {source}.")
    from datasets import load_dataset

    name, _, subset = source.partition(":")
    lines = []
    for row in load_dataset(name, subset or None, split="train", streaming=True):
        if not isinstance(row.get("text"), str):
            raise ValueError(f"{source} has no column of text named 'text'. Its columns are {', '.join(row)}.")
        lines.append(row["text"].removesuffix("\n") + "\n")
        if (most_chars := most_chars - len(lines[-1])) <= 0:
            break
    return lines


def _after_text(problem: Problem, templates: Sequence[str], rng: random.Random) -> Problem:
    return replace(problem, prompt=rng.choice(templates).format(problem.prompt))


class JointRecipe(ScratchRecipe):
    plan_class = JointPlan

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.prose = read_tensors(self.data / _PROSE_NAME)[0]

    def examples(self, step: int) -> list[Example]:
        rng = random.Random(f"{self.settings.seed}/{step}")
        problems = training_problems(rng, self.plan.max_digits)
        kinds = MIXTURE * (self.settings.batch_size // len(MIXTURE))
        return [Example(self._row(kind, problems, rng)) for kind in kinds]

    def _row(self, kind: str, problems: Iterator[Problem], rng: random.Random) -> list[int]:
        length, ids = self.plan.length, list[int]()
        if kind == "prose":
            start = rng.randrange(len(self.prose["train"]) - length + 1)
            return self.prose["train"][start : start + length].tolist()
        while len(ids) < length:
            problem = next(problems)
            if kind != "direct":
                # After a dozen templates alone, some seeds take an equation in any other sentence for prose.
                templates = TRAINING_TEMPLATES if rng.random() < 0.5 else [self._prose_template(rng)]
                problem = _after_text(problem, templates, rng)
            ids += self.tokenizer.encode(f"{problem.prompt} {problem.answer}\n")
        return ids[:length]

    def _prose_template(self, rng: random.Random) -> str:
        start = rng.randrange(len(self.prose["train"]) - _LEAD_TOKENS)
        text = self.tokenizer.decode(self.prose["train"][start : start + rng.randint(3, _LEAD_TOKENS)])
        template = " ".join(re.findall(r"[A-Za-z]+", text)).capitalize() + rng.choice(" :,.").strip() + " {}"
        # After a word such as "two" the block stays out, and the answer would be one to guess.
        return template if solve(template.format("1 + 1 ="), self.model.config.rules()) else "{}"

    def measure(self) -> dict[str, float]:
        return self._scores(min(_CURVE_TEST_COUNT, self.plan.test_count))

    def finish(self, folder: Path) -> dict[str, Any]:
        return self._scores(self.plan.test_count)

    @torch.no_grad()
    def _scores(self, count: int) -> dict[str, float]:
        problems, rng = held_out_problems(count, self.plan.max_digits), random.Random("held out")
        rows = self.prose["held_out"].long().unfold(0, self.plan.length, self.plan.length).to(self.model.device)
        losses = (
            len(ids) * self.model(ids, labels=ids, use_cache=False, use_arb=self.use_arb).loss.item()
            for ids in rows.split(self.settings.batch_size)
        )
        return {
            "direct": self.accuracy(problems),
            "held_out_templates": self.accuracy([_after_text(each, HELD_OUT_TEMPLATES, rng) for each in problems]),
            "prose_nll": sum(losses) / len(rows),
        }


class JointStudy(ScratchStudy):
    plan_class, recipe_class = JointPlan, JointRecipe

    def prepare(self, folder: Path) -> None:
        lines = read_prose(self.plan.prose, self.plan.prose_chars)
        split = int(len(lines) * (1 - _HELD_OUT_SHARE))
        tokenizer = train_tokenizer(lines[:split], self.plan.vocabulary)
        tokenizer.save_pretrained(folder)
        train, held_out = (_encode(tokenizer, part) for part in (lines[:split], lines[split:]))
        if min(len(train), len(held_out)) < self.plan.length:
            raise ValueError(
                f"{self.plan.prose} is too short. The last {_HELD_OUT_SHARE:.0%} of its lines are held out, "
                f"and each part needs {self.plan.length} tokens."
            )
        write_tensors(folder / _PROSE_NAME, {"train": train, "held_out": held_out[:_MOST_HELD_OUT_TOKENS]})

    def table(self, reports: Reports) -> Table:
        figures = {"direct": ".2%", "held_out_templates": ".2%", "prose_nll": ".4f"}
        rows = [
            [arm, runs[0]["learned_parameters"]]
            + [spread((run[name] for run in runs), spelling) for name, spelling in figures.items()]
            for arm, runs in reports.items()
        ]
        return Table("Joint training", ["arm", "parameters", "direct", "held-out templates", "prose NLL"], rows)

    def draw(self, figure: Figure, reports: Reports) -> None:
        titles = {"direct": "Direct equations", "held_out_templates": "Held-out templates", "prose_nll": "Prose NLL"}
        draw_curves(figure, reports, titles)


def _encode(tokenizer: Any, lines: Sequence[str]) -> torch.Tensor:
    """In pieces, since lists of Python integers take nine times the memory."""
    pieces = [torch.empty(0, dtype=torch.int32)]
    for start in range(0, len(lines), 10_000):
        rows = tokenizer(lines[start : start + 10_000]).input_ids
        pieces.append(torch.tensor([id_ for row in rows for id_ in row], dtype=torch.int32))
    return torch.cat(pieces)
