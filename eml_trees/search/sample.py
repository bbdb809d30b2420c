"""The rows that the search works on, and how a formula is fitted to them and scored."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..evaluation import predict
from ..levenberg import descend
from ..nodes import Node, walk
from ..problem import Problem
from ..tape import compile_tape, to_steps
from .forms import Form, Free, Term, free_numbers, unshared, with_numbers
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

    @cached_property
    def tree(self) -> Node:
        return self.spelling or to_tree(self.form)

    def length(self, rows: float) -> float:
        """The nats that describe the formula and its errors in this many rows. Fewer rows favour simplicity."""
        return rows / 2 * math.log(self.loss) + self.complexity


class Sample:
    """At most `rows` random rows of a table."""

    def __init__(self, inputs: Array, target: Array, rows: int, rng: np.random.Generator) -> None:
        if len(target) > rows:
            chosen = np.sort(rng.choice(len(target), rows, replace=False))
            inputs, target = inputs[chosen], target[chosen]
        self.inputs, self.target = inputs, target
        self.rows = len(target)
        self.positive = frozenset(np.flatnonzero(inputs.min(axis=0) > 0).tolist())
        self.size = float(np.median(np.abs(target)) or np.abs(target).mean() or 1.0)
        spread = np.median(np.abs(target - np.median(target))) or np.ptp(target)
        self.floor = float((EXACT_ERROR * spread + 1e-14 * self.size) ** 2)
        self.weights = self.weightings(target)[1]

    def weightings(self, predictions: Array) -> Array:
        """Row weights for noise that is constant, that grows with large values, and that is relative.

        Each has a geometric mean of 1, so the one with the least weighted error is the most likely.
        """
        logs = np.zeros((3, self.rows))
        logs[1:] = -np.log(np.hypot(predictions, [[self.size], [0.03 * self.size]]))
        return np.exp(logs - logs.mean(axis=1, keepdims=True))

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
        loss, weights = self.score(errors + self.target)
        return Candidate(form, loss, weights, complexity(form)) if math.isfinite(loss) else None

    def constant(self) -> Candidate:
        form = (Term(Free(self.target.mean())),)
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

    def is_exact(self, loss: float) -> bool:
        return loss < 2 * self.floor
