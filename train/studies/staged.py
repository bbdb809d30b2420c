"""`staged`: does a small decoder that leaves arithmetic to the block learn facts sooner?"""

import random
import statistics
from itertools import islice
from pathlib import Path
from string import ascii_lowercase
from typing import Annotated, Self

from matplotlib.figure import Figure
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from hub_card.evaluation.replies import complete
from hub_card.evaluation.tables import Table

from ..settings import Settings
from .problems import held_out_problems, training_problems
from .scratch import TEST_BATCH_SIZE, Example, ScratchPlan, ScratchRecipe, ScratchStudy
from .study import Reports, draw_curves, spread
from .tokenizer import train_tokenizer

_KEY_LETTERS, _VALUE_LETTERS = 4, 3
_MOST_TESTED_FACTS = 2000


class StagedPlan(ScratchPlan):
    # With one token per byte, these give about 437,000 parameters.
    width: PositiveInt = 96
    layers: PositiveInt = 4
    mlp_width: PositiveInt = 228
    learning_rate: PositiveFloat = 0.002
    facts: Annotated[int, Field(gt=0, le=200_000)]
    arithmetic_steps: PositiveInt

    @model_validator(mode="after")
    def _has_a_second_stage(self) -> Self:
        if self.arithmetic_steps >= self.steps:
            raise ValueError("steps counts both stages, so it must be above arithmetic_steps")
        return self


def draw_facts(count: int, rng: random.Random) -> list[tuple[str, str]]:
    """Prompts and answers such as `kqzt:` and `mwp`, which nothing but memory connects."""
    facts: dict[str, str] = {}
    while len(facts) < count:
        key, value = ("".join(rng.choices(ascii_lowercase, k=size)) for size in (_KEY_LETTERS, _VALUE_LETTERS))
        facts[f"{key}:"] = value
    return list(facts.items())


class StagedRecipe(ScratchRecipe):
    plan_class = StagedPlan

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.facts = draw_facts(self.plan.facts, random.Random(f"{settings.seed}/facts"))
        self.tests = held_out_problems(self.plan.test_count, self.plan.max_digits)

    def examples(self, step: int) -> list[Example]:
        """Equations alone, and in the second stage as many facts as equations. Only answers carry a loss."""
        rng, size = random.Random(f"{self.settings.seed}/{step}"), self.settings.batch_size
        pairs = rng.choices(self.facts, k=size // 2 if step >= self.plan.arithmetic_steps else 0)
        problems = islice(training_problems(rng, self.plan.max_digits), size - len(pairs))
        pairs += [(problem.prompt, f" {problem.answer}") for problem in problems]
        rows = self.tokenizer([f"{prompt}{answer}\n" for prompt, answer in pairs]).input_ids
        return [Example(ids, unscored=len(prompt)) for ids, (prompt, _) in zip(rows, pairs, strict=True)]

    def measure(self) -> dict[str, float]:
        keys, values = zip(*self.facts[:_MOST_TESTED_FACTS], strict=True)
        recalled = complete(self.model, self.tokenizer, keys, _VALUE_LETTERS, TEST_BATCH_SIZE, use_arb=self.use_arb)
        recall = statistics.fmean(given == due for given, due in zip(recalled, values, strict=True))
        return {"recall": recall, "arithmetic": self.accuracy(self.tests)}


class StagedStudy(ScratchStudy):
    plan_class, recipe_class = StagedPlan, StagedRecipe

    def prepare(self, folder: Path) -> None:
        train_tokenizer([], size=0).save_pretrained(folder)

    def table(self, reports: Reports) -> Table:
        rows = []
        for index, point in enumerate(reports["ARB"][0]["curve"]):
            if (mixed_steps := point["step"] - self.plan.arithmetic_steps) >= 0:
                base, ours = ([run["curve"][index] for run in reports[arm]] for arm in ("baseline", "ARB"))
                leads = sum(own["recall"] > other["recall"] for own, other in zip(ours, base, strict=True))
                recall, arithmetic = (
                    [spread((each[name] for each in arm), ".1%") for arm in (base, ours)]
                    for name in ("recall", "arithmetic")
                )
                rows.append([mixed_steps, *recall, f"{leads} of {len(ours)}", *arithmetic])
        columns = ["recall, baseline", "recall, ARB", "ARB leads in", "arithmetic, baseline", "arithmetic, ARB"]
        sizes = ", ".join(f"{arm} {runs[0]['learned_parameters']:,}" for arm, runs in reports.items())
        return Table("Staged training", ["mixed steps", *columns], rows, f"Parameters: {sizes}.")

    def draw(self, figure: Figure, reports: Reports) -> None:
        draw_curves(figure, reports, {"recall": "Facts recalled", "arithmetic": "Held-out equations right"})
        for axes in figure.axes:
            axes.axvline(self.plan.arithmetic_steps, color="gray", linestyle=":")
