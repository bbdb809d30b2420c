"""`discover` and `discover_report`: check the data, run the search within its budget, and choose the answer."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Real
from typing import NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, as_inputs, as_target
from ..evaluation import predict
from ..export import to_text
from ..fitting import check_count
from ..nodes import Node, fold
from .pool import Pool
from .sample import Sample
from .strategy import Strategy
from .verdict import judged

DEFAULT_SECONDS = 10.0
MOST_COLUMNS = 100
SEARCH_ROWS = 200
JUDGING_ROWS = 20_000
_LONGEST_STEP_SECONDS = 0.1
_CHOOSING_SECONDS_PER_ROW = 2e-5
_CHECKING_SECONDS_PER_ROW = 2e-7


class Ending(Enum):
    """Why the search ended."""

    EXACT = "the fit is exact"
    TIME = "the time was up"
    EVALUATIONS = "the limit on evaluations was reached"
    INTERRUPTED = "it was interrupted"
    NO_INPUTS = "no input varies"


class Option(NamedTuple):
    """A formula, its number of nodes, and 1 − R²."""

    tree: Node
    size: int
    error: float


@dataclass(frozen=True, eq=False)
class Discovery:
    tree: Node
    front: tuple[Option, ...]  # smallest first; each fits better than all before it
    ending: Ending
    evaluations: int
    seconds: float

    def describe(self, variables: Sequence[str] | None = None, target: str = "y", front: bool = False) -> str:
        """The formula, its error and why the search ended, as lines for a person. `front` adds the trade-off."""

        def spell(tree: Node) -> str:
            return f"{target} = {to_text(tree, variables, format_number='{:.10g}'.format)}"

        chosen = next(option for option in self.front if option.tree is self.tree)
        lines = [spell(self.tree), "", f"1 - R² = {chosen.error:.3g}", f"Stopped because {self.ending.value}."]
        if front:
            lines += ["", "nodes    1 - R²"]
            lines += [f"{size:5}  {error:8.2g}  {spell(tree)}" for tree, size, error in self.front]
        return "\n".join(lines)


class DiscoverOptions(TypedDict, total=False):
    """The keyword options of `discover` and `discover_report`."""

    evaluations: int | None  # the most formulas to train; unlike a time limit, it gives repeatable results
    seed: int
    verbose: bool  # print each new best formula to standard error
    variables: Sequence[str] | None  # the columns' names in those lines


def discover(X: ArrayLike, y: ArrayLike, seconds: float | None = None, **options: Unpack[DiscoverOptions]) -> Node:
    """The simplest tree found that fits the data. `DiscoverOptions` lists the options.

    The search ends at an exact fit, on Ctrl-C, or after `seconds`: 10, unless `evaluations` is the limit.
    """
    return discover_report(X, y, seconds, **options).tree


@np.errstate(all="ignore")  # Most proposals overflow or leave their domain somewhere, and are dropped for it.
def discover_report(
    X: ArrayLike, y: ArrayLike, seconds: float | None = None, **options: Unpack[DiscoverOptions]
) -> Discovery:
    """Search as `discover` does, and return the tree with the trade-off between size and error."""
    budget = _Budget(seconds, options)
    inputs = as_inputs(X)
    target = as_target(y, len(inputs))
    _check_size(inputs, target, options.get("variables"))
    rng = np.random.default_rng(check_count(options.get("seed", 0), "seed"))
    judge = Sample(inputs, target, JUDGING_ROWS, rng)
    sample = Sample(judge.inputs, judge.target, SEARCH_ROWS, rng)
    pool = Pool(sample, budget.spend)
    budget.reserve(_CHOOSING_SECONDS_PER_ROW * judge.rows + _CHECKING_SECONDS_PER_ROW * len(target))

    ending = Ending.NO_INPUTS
    try:
        shown = None
        for _ in Strategy(pool, rng):
            if options.get("verbose") and shown is not pool.best:
                shown = pool.best
                _show(shown.tree, sample, budget.elapsed(), options.get("variables"))
            if pool.is_settled():
                ending = Ending.EXACT
                break
            budget.check()
    except _Exhausted as exhausted:
        ending = exhausted.args[0]
    except KeyboardInterrupt:
        ending = Ending.INTERRUPTED

    finalists = judged(pool, judge, budget.is_overdue)
    # The search saw only some rows, and a formula must have a value in all of them.
    tree = next(
        candidate.tree
        for candidate in finalists
        if len(target) == judge.rows or np.isfinite(predict(candidate.tree, inputs)).all()
    )
    trees = [tree, *(candidate.tree for candidate in finalists)]
    return Discovery(tree, _front(trees, judge), ending, budget.evaluations, budget.elapsed())


class _Exhausted(Exception):
    """Unwinds the search from wherever it is. Its argument is the `Ending`."""


class _Budget:
    def __init__(self, seconds: float | None, options: DiscoverOptions) -> None:
        self.start = time.perf_counter()
        for option in options.keys() - DiscoverOptions.__optional_keys__:
            known = ", ".join(DiscoverOptions.__annotations__)
            raise TypeError(f"unknown option {option!r}; discover takes seconds, {known}")
        if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
            raise ValueError(f"seconds must be a positive number, not {seconds!r}")
        limit = options.get("evaluations")
        self.limit = math.inf if limit is None else check_count(limit, "evaluations")
        self.seconds = seconds or (DEFAULT_SECONDS if limit is None else math.inf)
        self.search_seconds = self.seconds
        self.evaluations = 0

    def reserve(self, seconds: float) -> None:
        """Keep time back for the step in progress and for choosing the answer."""
        self.search_seconds = max(self.seconds - _LONGEST_STEP_SECONDS - seconds, self.seconds / 2)

    def elapsed(self) -> float:
        return time.perf_counter() - self.start

    def is_overdue(self) -> bool:
        return self.elapsed() > self.seconds - _LONGEST_STEP_SECONDS / 2

    def check(self) -> None:
        if self.elapsed() > self.search_seconds:
            raise _Exhausted(Ending.TIME)

    def spend(self) -> None:
        if self.evaluations >= self.limit:
            raise _Exhausted(Ending.EVALUATIONS)
        self.check()
        self.evaluations += 1


def _check_size(inputs: Array, target: Array, variables: Sequence[str] | None) -> None:
    width = inputs.shape[1]
    if not 1 <= width <= MOST_COLUMNS:
        raise ValueError(f"discover takes 1 to {MOST_COLUMNS} input columns, not {width}")
    if variables is not None and len(variables) != width:
        raise ValueError(f"X has {width} columns, but {len(variables)} variable(s) are named")
    largest = np.abs(target).max()
    if largest and not 1e-100 <= largest <= 1e100:
        raise ValueError(f"the largest |y| is {largest:.3g}; rescale y so that it is between 1e-100 and 1e100")


def _error(tree: Node, sample: Sample) -> float:
    """1 − R², which `r2_score` would round to zero for a close fit."""
    error = np.square(predict(tree, sample.inputs) - sample.target).mean()
    return float(error / (sample.target.var() or 1.0))


def _show(tree: Node, sample: Sample, elapsed: float, variables: Sequence[str] | None) -> None:
    text = to_text(tree, variables, format_number="{:.4g}".format)
    print(f"[discover] {elapsed:5.2f} s  1 - R² = {_error(tree, sample):7.1e}  {text}", file=sys.stderr)


def _front(trees: list[Node], sample: Sample) -> tuple[Option, ...]:
    options = [
        Option(tree, fold(tree, lambda _, sizes: 1 + sum(sizes)), _error(tree, sample)) for tree in dict.fromkeys(trees)
    ]
    front: list[Option] = []
    for option in sorted(options, key=lambda option: (option.size, option.error)):
        if option.tree is trees[0] or not front or option.error < 0.99 * front[-1].error:
            front.append(option)
    return tuple(front)
