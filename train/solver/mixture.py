"""The recipe's options, and the problems that make up each step."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt

from arb_calculator.rules import ArithmeticRules
from hub_card.evaluation.problem_files import read_questions
from modeling_arb.solver.turns import is_answered_by_block

from ..settings import StrictModel
from .corpora import as_reply, gsm8k_template, read_gsm8k, read_mawps, unordered, vary
from .stories import SCENES, STORIES, Teller, tell_story
from .templates import Template, Worked, redraw

Share = Annotated[float, Field(ge=0, le=1)]

# How much of a corpus gets new numbers. GSM8K's carry meaning more often, as ages and prices do.
_REDRAWN_GSM8K, _REDRAWN_MAWPS = 0.1, 0.6
_VARIED_MAWPS = 0.25


class Options(StrictModel):
    """See docs/solver.md for each field."""

    problems: Path | None = None
    problems_share: Share = 0.5
    gsm8k: Path | None = None
    gsm8k_share: Share = 0.25
    gsm8k_max_chars: PositiveInt = 600
    mawps: Path | None = None
    mawps_share: Share = 0.15
    scenes_share: Share = 0.65
    long_share: Share = 0.25
    rank: PositiveInt = 16
    alpha: PositiveFloat = 32


class Mixture:
    """Each file fills its share of a step, in passes without repeats. Generated problems fill the rest."""

    def __init__(self, options: Options, seed: int, rules: ArithmeticRules) -> None:
        self.options, self.seed = options, seed
        self.own: dict[str, Worked] = {}
        self.sources: dict[str, list[Any]] = {}
        if options.problems:
            for place, question, answer in read_questions(options.problems):
                if not is_answered_by_block(question, rules):  # the solver never sees such a turn
                    self.own[place] = Worked(question, as_reply(answer))
            self.sources["problems"] = list(self.own.values())
        if options.gsm8k:
            problems = read_gsm8k(options.gsm8k)["train"]
            short = (each for each in problems if len(each.question + each.reply) <= options.gsm8k_max_chars)
            self.sources["gsm8k"] = list(filter(None, map(gsm8k_template, short)))
        if options.mawps:
            self.sources["mawps"] = read_mawps(options.mawps)["train"]
        self.shares = {name: getattr(options, f"{name}_share") for name in self.sources}
        if sum(self.shares.values()) > 1 + 1e-9:
            raise ValueError(f"The shares of {', '.join(self.shares)} add up to more than 1.")
        for name, source in self.sources.items():
            if not source:
                raise ValueError(f"options.{name} holds no problem to train on.")

    def draw(self, step: int, batch_size: int, rng: random.Random) -> Iterator[Worked]:
        """A step's problems, without end, so that the caller can skip some."""
        return map(unordered, self._draw(step, batch_size, rng))

    def _draw(self, step: int, batch_size: int, rng: random.Random) -> Iterator[Worked]:
        for name, source in self.sources.items():
            first, last = (int(each * batch_size * self.shares[name]) for each in (step, step + 1))
            for index in range(first, last):
                turn, place = divmod(index, len(source))
                order = random.Random(f"{self.seed}/{name}/{turn}").sample(source, len(source))
                yield from self._vary(name, order[place], rng)
        while True:
            files = SCENES if rng.random() < self.options.scenes_share else STORIES
            yield from redraw(tell_story(files, rng), rng, self.options.long_share)

    def _vary(self, name: str, problem: Worked | Template, rng: random.Random) -> list[Worked]:
        if isinstance(problem, Worked):
            return [problem]
        if problem.original and rng.random() >= (_REDRAWN_MAWPS if name == "mawps" else _REDRAWN_GSM8K):
            return [problem.original]
        varied = problem
        if name == "mawps" and rng.random() < _VARIED_MAWPS / _REDRAWN_MAWPS:
            varied = vary(problem, Teller(rng).aside("#a"), rng)
        redrawn = redraw([varied], rng, self.options.long_share)
        return redrawn or ([problem.original] if problem.original else [])
