"""The rows that the search works on, and how a formula is fitted to them and scored."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..evaluation import predict
from ..levenberg import descend
from ..nodes import Node, fold, walk
from ..poles import find_pole
from ..problem import Problem
from ..tape import compile_tape, to_steps
from .forms import Form, Free, Term, free_numbers, release, simplify, unshared, with_numbers
from .numbers import complexity
from .spelling import to_tree

EXACT_ERROR = 1e-9  # Errors this far below the spread of y are rounding, and lowering them earns nothing.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted formula. `loss` is its mean squared error under `weights`, which suit its own residuals."""

    form: Form
    loss: float
    weights: Array
    complexity: float
    spelling: Node | None = None  # for a tree that is shorter than its form's, as one of `eml` is
    as_products: bool = False  # x*x for x^2

    @cached_property
    def tree(self) -> Node:
        return self.spelling or to_tree(self.form, as_products=self.as_products)

    def length(self, rows: float) -> float:
        """The nats that describe the formula and its errors in this many rows. Fewer rows favour simplicity."""
        return rows / 2 * math.log(self.loss) + self.complexity


class Sample:
    """The rows of a table, and the rules that its formula must keep to."""

    def __init__(
        self, inputs: Array, target: Array, sigma: Array | None, operators: Collection[str] | None, max_size: float
    ) -> None:
        self.inputs, self.target, self.sigma, self.operators, self.max_size = inputs, target, sigma, operators, max_size
        self.rows = len(target)
        self.varying: list[int] = np.flatnonzero(np.ptp(inputs, axis=0) > 0).tolist()
        # Only these take free exponents.
        self.positive = frozenset(np.flatnonzero((inputs.min(axis=0) > 0) & self._has("power")).tolist())
        self.size = float(np.median(np.abs(target)) or np.abs(target).mean() or 1.0)
        spread = np.median(np.abs(target - np.median(target))) or np.ptp(target)
        self.floor = float((EXACT_ERROR * spread + 1e-14 * self.size) ** 2)
        self.weights = self.weightings(target)[0]

    def some(self, rows: int, rng: np.random.Generator) -> "Sample":
        if self.rows <= rows:
            return self
        chosen = np.sort(rng.choice(self.rows, rows, replace=False))
        sigma = None if self.sigma is None else self.sigma[chosen]
        return Sample(self.inputs[chosen], self.target[chosen], sigma, self.operators, self.max_size)

    def weightings(self, predictions: Array) -> Array:
        """Row weights from `sigma`, or else for noise that grows with large values, is relative, or is constant.

        Each has a geometric mean of 1, so the one with the least weighted error is the most likely.
        """
        scales = np.hypot(predictions, [[self.size], [0.03 * self.size], [1e8 * self.size]])
        logs = -np.log(scales if self.sigma is None else self.sigma[None])
        return np.exp(logs - logs.mean(axis=1, keepdims=True))

    def _has(self, *ops: str) -> bool:
        return self.operators is None or all(op in self.operators for op in ops)

    def allows(self, form: Form) -> bool:
        """Whether the form needs only the caller's operators, were its signs and sums in order."""
        nodes = walk(to_tree(simplify(form), as_products=not self._has("power"))) if self.operators else []
        return self._has(*{node.op for node in nodes if node.children} - {"add", "sub", "mul", "neg"})

    def admits(self, candidate: Candidate) -> bool:
        """Whether the candidate keeps to the caller's operators and size. A leading minus is always allowed."""
        if self.operators is None and self.max_size == math.inf:
            return True
        ops = {node.op for node in walk(candidate.tree) if node.children} - {"neg"}
        return self._has(*ops) and size_of(candidate.tree) <= self.max_size

    def values(self, form: Form) -> Array:
        return predict(to_tree(form), self.inputs)

    def problem(self, form: Form, weights: Array) -> tuple[Problem, Array]:
        """The least-squares problem in the form's free numbers, and their present values."""
        nodes: dict[int, Node] = {}
        tree = to_tree(form, nodes)
        numbers = [number for number, _ in free_numbers(form)]
        names = {nodes[id(number)]: str(slot) for slot, number in enumerate(numbers)}
        tape = compile_tape(to_steps(walk(tree), names, list(names.values())), len(names))
        return Problem(tape, self.inputs, self.target, weights), np.array(numbers)

    def fit(self, form: Form, weights: Array, steps: int) -> Candidate | None:
        """Train the free numbers. None if the formula has no value in some row."""
        form = unshared(form)
        problem, values = self.problem(form, weights)
        if len(values) >= self.rows > 1:
            return None
        if len(values):
            values = descend(problem, values, steps).values
        errors = problem.residuals(values) / weights
        form = with_numbers(form, [Free(value) for value in values.tolist()])
        return self.candidate(form, errors + self.target)

    def candidate(self, form: Form, predictions: Array) -> Candidate | None:
        loss, weights = self.score(predictions)
        found = Candidate(form, loss, weights, complexity(form), as_products=not self._has("power"))
        return found if math.isfinite(loss) else None

    def constant(self) -> Candidate:
        form = (Term(Free(np.average(self.target, weights=None if self.sigma is None else self.weights**2))),)
        return Candidate(form, *self.score(self.values(form)), complexity(form))

    def rescore(self, candidate: Candidate) -> Candidate | None:
        """The candidate, unchanged, with its loss on these rows. None if it has no value in one of them."""
        loss, weights = self.score(predict(candidate.tree, self.inputs))
        return replace(candidate, loss=loss, weights=weights) if math.isfinite(loss) else None

    def score(self, predictions: Array) -> tuple[float, Array]:
        """The loss of these predictions, and the weights under which it is least."""
        weightings = self.weightings(predictions)
        losses = np.square(weightings * (predictions - self.target)).mean(axis=1)
        return float(losses.min()) + self.floor, weightings[losses.argmin()]

    def error(self, predictions: Array) -> float:
        """1 − R², which `r2_score` would round to zero for a close fit. Only `sigma` weights it."""
        weights = None if self.sigma is None else self.weights**2
        mean = np.average(self.target, weights=weights)
        error, spread = (np.average((values - self.target) ** 2, weights=weights) for values in (predictions, mean))
        return float(error / (spread or 1.0))

    def is_exact(self, loss: float) -> bool:
        return loss < 2 * self.floor

    @cached_property
    def distinct_rows(self) -> int:
        return len(np.unique(self.inputs[:1000], axis=0))

    @cached_property
    def grain(self) -> float:
        """The error that rounding y to its last digit adds, as a standard deviation."""
        steps = 10.0 ** (math.floor(math.log10(self.size)) - np.arange(12.0))[:, None]
        misses = np.abs(np.round(self.target / steps) * steps - self.target).max(axis=1)
        is_whole = misses < 1e-14 * np.abs(self.target).max()
        return float(steps[is_whole].max(initial=0.0)) / math.sqrt(12) + math.sqrt(self.floor)

    def is_law(self, candidate: Candidate) -> bool:
        """Whether the fit is exact in more rows than its numbers, and a search among formulas, could account for."""
        if not self.is_exact(candidate.loss):
            return False
        spare = self.distinct_rows - len(free_numbers(release(candidate.form)))
        digits = math.log(self.target.std() / self.grain + 1)
        return not np.ptp(self.target) or (spare >= 2 and spare * digits > candidate.complexity / 3)

    def is_sound(self, candidate: Candidate) -> bool:
        """Only an exact law may have a pole, or no value, between the rows."""
        return self.is_law(candidate) or find_pole(candidate.tree, self.inputs) is None


def size_of(tree: Node) -> int:
    return fold(tree, lambda _, sizes: 1 + sum(sizes))
