"""`discover` and `discover_report`: check the data, run the search within its budget, and choose the answer."""

import math
import sys
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Real
from typing import NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, as_data, as_sigma
from ..evaluation import predict
from ..export import to_text
from ..fitting import check_count
from ..nodes import Node
from ..parsing import operator_named
from ..poles import find_pole
from ..report import describe_pole
from .pool import Pool
from .sample import Candidate, Sample, size_of
from .strategy import Strategy
from .verdict import Finalist, judged

DEFAULT_SECONDS = 10.0
MOST_COLUMNS = 100
SEARCH_ROWS = 200
JUDGING_ROWS = 20_000
_LONGEST_STEP_SECONDS = 0.1
_CHOOSING_SHARE = 0.05  # of the time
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
    """A formula, its number of nodes, and 1 − R² as fitted and with each row left out of the fit."""

    tree: Node
    size: int
    error: float
    held_out_error: float


@dataclass(frozen=True, eq=False)
class Discovery:
    tree: Node
    front: tuple[Option, ...]  # smallest first; each fits better than all before it
    ending: Ending
    evaluations: int
    seconds: float
    pole: Array | None  # inputs between the rows at which the tree has no value; only an exact fit may have any

    def describe(self, variables: Sequence[str] | None = None, target: str = "y", front: bool = False) -> str:
        """The formula, its error and why the search ended, as lines for a person. `front` adds the trade-off."""

        def spell(tree: Node) -> str:
            return f"{target} = {to_text(tree, variables, format_number='{:.10g}'.format)}"

        chosen = next(option for option in self.front if option.tree is self.tree)
        errors = f"1 - R² = {chosen.error:.3g}, and {chosen.held_out_error:.3g} on rows left out"
        lines = [spell(self.tree), "", errors, f"Stopped because {self.ending.value}."]
        if self.pole is not None:
            lines.append(describe_pole(self.tree, self.pole, variables))
        if front:
            lines += ["", "nodes    1 - R²  held out"]
            lines += [f"{size:5}  {error:8.2g}  {held:8.2g}  {spell(tree)}" for tree, size, error, held in self.front]
        return "\n".join(lines)


class DiscoverOptions(TypedDict, total=False):
    """The keyword options of `discover` and `discover_report`."""

    evaluations: int | None  # the most formulas to train; unlike a time limit, it gives repeatable results
    operators: Collection[str] | None  # the only ones that the formula may use, by name or symbol
    max_size: int | None  # the most nodes in the formula
    sigma: ArrayLike | None  # standard deviations of y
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
    inputs, target, sigma = as_data(X, y, sigma=options.get("sigma"))
    _check_size(inputs, target, options.get("variables"))
    rng = np.random.default_rng(check_count(options.get("seed", 0), "seed"))
    sigma = None if sigma is None else as_sigma(sigma, len(target))
    judge = Sample(inputs, target, sigma, *_rules(options)).some(JUDGING_ROWS, rng)
    sample = judge.some(SEARCH_ROWS, rng)
    pool = Pool(sample, budget.spend)
    budget.reserve(_CHOOSING_SECONDS_PER_ROW * judge.rows + _CHECKING_SECONDS_PER_ROW * len(target))

    ending = Ending.NO_INPUTS
    try:
        shown = None
        for _ in Strategy(pool, rng):
            if options.get("verbose") and shown is not pool.best:
                shown = pool.best
                _show(shown, sample, budget.elapsed(), options.get("variables"))
            if pool.is_settled():
                ending = Ending.EXACT
                break
            budget.check()
    except _Exhausted as exhausted:
        ending = exhausted.args[0]
    except KeyboardInterrupt:
        ending = Ending.INTERRUPTED

    finalists = judged(pool, judge, budget.is_overdue)
    # The judge saw only some rows, and a formula must have a value in all of them.
    while len(target) > judge.rows and not np.isfinite(predict(finalists[0].candidate.tree, inputs)).all():
        del finalists[0]
    tree = finalists[0].candidate.tree
    front, pole = _front(finalists, judge), find_pole(tree, judge.inputs)
    return Discovery(tree, front, ending, budget.evaluations, budget.elapsed(), pole)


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
        left = (1 - _CHOOSING_SHARE) * self.seconds - _LONGEST_STEP_SECONDS - seconds
        self.search_seconds = max(left, self.seconds / 2)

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


def _rules(options: DiscoverOptions) -> tuple[set[str] | None, float]:
    size, names = options.get("max_size"), options.get("operators")
    if size is not None and not check_count(size, "max_size"):
        raise ValueError("max_size must be at least 1")
    names = names.replace(",", " ").split() if isinstance(names, str) else names
    return None if names is None else set(map(operator_named, names)), size or math.inf


def _check_size(inputs: Array, target: Array, variables: Sequence[str] | None) -> None:
    width = inputs.shape[1]
    if not 1 <= width <= MOST_COLUMNS:
        raise ValueError(f"discover takes 1 to {MOST_COLUMNS} input columns, not {width}")
    if variables is not None and len(variables) != width:
        raise ValueError(f"X has {width} columns, but {len(variables)} variable(s) are named")
    largest = np.abs(target).max()
    if largest and not 1e-100 <= largest <= 1e100:
        raise ValueError(f"the largest |y| is {largest:.3g}; rescale y so that it is between 1e-100 and 1e100")


def _show(best: Candidate, sample: Sample, elapsed: float, variables: Sequence[str] | None) -> None:
    text = to_text(best.tree, variables, format_number="{:.4g}".format)
    error = sample.error(predict(best.tree, sample.inputs))
    print(f"[discover] {elapsed:5.2f} s  1 - R² = {error:7.1e}  {text}", file=sys.stderr)


def _front(finalists: list[Finalist], sample: Sample) -> tuple[Option, ...]:
    trees = ((finalist.candidate.tree, sample.error(finalist.left_out)) for finalist in finalists)
    options = [Option(tree, size_of(tree), sample.error(predict(tree, sample.inputs)), held) for tree, held in trees]
    front: list[Option] = []
    for option in sorted(options, key=lambda option: (option.size, option.error)):
        if option is options[0] or not front or option.error < 0.99 * front[-1].error:
            front.append(option)
    return tuple(front)
