"""A least-squares problem: a tape, its data, weights, loss and bounds, evaluated a chunk at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from .arrays import Array
from .tape import Tape, Workspace

# Each loss maps a squared scaled residual to its cost and its slope, as scipy's least_squares defines them.
LOSSES: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "huber": lambda z: (np.where(z <= 1, z, 2 * np.sqrt(z) - 1), 1 / np.sqrt(np.maximum(z, 1))),
    "soft_l1": lambda z: (2 * z / (np.sqrt(1 + z) + 1), 1 / np.sqrt(1 + z)),
    "cauchy": lambda z: (np.log1p(z), 1 / (1 + z)),
}

_CACHE_FLOATS = 100_000  # a workspace of this size stays in a core's own cache
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


@dataclass
class Problem:
    tape: Tape
    inputs: Array
    target: Array
    weights: Array | None = None  # 1/σ for each row, or the matrix that whitens correlated errors
    bounds: tuple[Array, Array] | None = None
    loss: str = "linear"
    loss_scale: float = 1.0
    _workspaces: dict[int, Workspace] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.rows = len(self.target)
        self.is_linear = len(self.tape.linear) == self.tape.count and self.loss == "linear"
        self.correlated = self.weights is not None and self.weights.ndim == 2
        self._chunk = self.rows if self.correlated else max(512, _CACHE_FLOATS // self.tape.lines)
        if self.rows <= self._chunk:
            self._workspace(self.rows).load(self.inputs, self.target)

    def sample(self, size: int) -> Problem:
        """The same problem on evenly spread rows, jittered so as not to lock on to a period in the data."""
        strata = np.arange(size)
        rows = ((strata + np.modf(strata * _GOLDEN_RATIO)[0]) * (self.rows / size)).astype(np.intp)
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, inputs=self.inputs[rows], target=self.target[rows], weights=weights)

    def clip(self, values: Array) -> Array:
        return values if self.bounds is None else np.clip(values, *self.bounds)

    def residuals(self, values: Array) -> Array:
        """(prediction − y) / σ in each row."""
        return np.concatenate([block[-1].copy() for block in self._blocks(values, derivatives=False)])

    def block(self, values: Array) -> Array:
        """The derivatives and then the residuals of all rows at once, as (constants + 1, rows)."""
        return np.hstack([_guard(block) for block in self._blocks(values)])

    def cost(self, values: Array) -> float:
        """The sum of the squared residuals, or of their robust loss."""
        return sum(self._apply_loss(block)[1] for block in self._blocks(values, derivatives=False))

    def gram(self, values: Array) -> Array:
        """[J r]ᵀ[J r]: the curvature JᵀJ, bordered by the half gradient Jᵀr, with the cost in the corner."""
        return reduce(np.add, map(self._gram, self._blocks(values)))

    def triangle(self, values: Array) -> Array:
        """R from the QR decomposition of [J r]. It keeps the digits that forming JᵀJ loses."""
        size = self.tape.count + 1
        triangle: Any = np.zeros((size, size))
        for block in self._blocks(values):
            block = _guard(self._apply_loss(block)[0])
            triangle = np.linalg.qr(np.hstack([triangle.T, block]).T, mode="r")
        return triangle

    def _workspace(self, rows: int) -> Workspace:
        if rows not in self._workspaces:
            self._workspaces[rows] = Workspace(self.tape, rows)
        return self._workspaces[rows]

    def _blocks(self, values: Array, derivatives: bool = True) -> Iterable[Array]:
        if self.rows > self._chunk:
            return self._chunks(values, derivatives)
        block = self._workspaces[self.rows].run(values, derivatives)
        if self.weights is None:
            return (block,)
        return (_guard(block) @ self.weights.T if self.correlated else block * self.weights,)

    def _chunks(self, values: Array, derivatives: bool) -> Iterator[Array]:
        for start in range(0, self.rows, self._chunk):
            rows = slice(start, start + self._chunk)
            workspace = self._workspace(min(self._chunk, self.rows - start))
            workspace.load(self.inputs[rows], self.target[rows])
            block = workspace.run(values, derivatives)
            yield block if self.weights is None else block * self.weights[rows]

    def _gram(self, block: Array) -> Array:
        if self.loss == "linear":
            return _products(block)
        block, cost = self._apply_loss(block)
        gram = _products(block)
        gram[-1, -1] = cost
        return gram

    def _apply_loss(self, block: Array) -> tuple[Array, float]:
        """The block, reweighted so that least squares on it follows the loss, and its cost."""
        residual = block[-1]
        if self.loss == "linear":
            return block, float(residual.dot(residual))
        costs, slopes = LOSSES[self.loss]((residual / self.loss_scale) ** 2)
        return block * np.sqrt(slopes), float(costs.sum()) * self.loss_scale**2


def _products(block: Array, guarded: bool = False) -> Array:
    # In two parts: numpy hands `block @ block.T` to syrk, which is ten times slower at this shape.
    gram = np.empty((len(block), len(block)))
    block[:-1].dot(block.T, gram[:-1])
    border = block.dot(block[-1], gram[-1])
    return gram if guarded or math.isfinite(border.dot(border)) else _products(_guard(block), guarded=True)


def _guard(block: Array) -> Array:
    """Count a derivative that does not exist, such as that of x^b in b at x = 0, as zero.

    Residuals are left alone: a point where the formula has no value must never look like a good one.
    """
    usable = np.isfinite(block)
    usable[-1] = True
    return np.where(usable, block, 0.0)
