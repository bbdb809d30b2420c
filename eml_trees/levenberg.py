"""Levenberg-Marquardt as a trust-region method (Moré, 1978), with an active set for bounds.

On small data the time goes to numpy's call overhead, so short vectors are handled as Python lists.
"""

import math
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from operator import mul, truediv
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .problem import Problem

_TOLERANCE = 1e-8  # the relative error that may remain in a constant
_GRAM_LIMIT = 1e-11  # JᵀJ squares the condition number; beyond this it is too coarse to use
_RANK_LIMIT = 1e-13  # singular values this far below the largest are rounding noise
_CRAWLING = 20  # steps; a descent that needs more is usually following a narrow valley

_identity = lru_cache(maxsize=16)(np.identity)


class Stop(Enum):
    """Why a fit stopped."""

    CONVERGED = "the constants converged"
    STEP_LIMIT = "the limit on steps was reached"
    STALLED = "no step lowers the error, though the slope is not zero"
    NOT_FINITE = "the formula is not finite on the data"


class Solution(NamedTuple):
    values: Array
    cost: float
    stop: Stop
    steps: int
    singular: bool = False  # some combination of the constants has next to no effect here


class _Model:
    """The quadratic model of the cost around `values`, in the eigenbasis of the scaled curvature."""

    def __init__(self, problem: Problem, values: Array, gram: Array) -> None:
        self.problem = problem
        # Each constant is measured by the largest effect that it has had, which makes its unit irrelevant.
        self.scale = np.sqrt([square or 1.0 for square in gram.diagonal().tolist()[:-1]])
        self.singular = self.from_gram = False
        self.move(values, gram)

    def move(self, values: Array, gram: Array, barely: bool = False) -> None:
        """Centre the model on a new point. If that has `barely` moved, the old curvature still serves."""
        self.values, self.gram, self.cost = values, gram, gram.item(-1)
        if not (barely and self.from_gram and self.problem.bounds is None):
            self._decompose()
        if self.from_gram:
            self.slopes: list[float] = gram[-1, :-1].dot(self.basis).tolist()

    def _decompose(self) -> None:
        self.scale = np.maximum(self.scale, np.sqrt(self.gram.diagonal()[:-1]))
        basis = _identity(len(self.scale)) / self.scale
        if self.problem.bounds is not None:
            lower, upper = self.problem.bounds
            basis = basis[:, np.where(self.gram[-1, :-1] > 0, self.values > lower, self.values < upper)]
        curvatures, vectors = np.linalg.eigh(basis.T.dot(self.gram[:-1, :-1]).dot(basis))
        self.curvatures: list[float] = curvatures.tolist()
        self.from_gram = not self.curvatures or self.curvatures[0] > _GRAM_LIMIT * self.curvatures[-1] > 1e-200
        if self.from_gram:
            self.basis: Array = basis.dot(vectors)
            self.singular = False
            return
        triangle = self.problem.triangle(self.values)
        left, sizes, right = np.linalg.svd(triangle[:, :-1] @ basis, full_matrices=False)
        kept = sizes > max(_RANK_LIMIT * sizes[0], 1e-100)
        self.singular = not sizes[-1] > max(1e-9 * sizes[0], 1e-100)
        self.basis = basis @ right[kept].T
        self.curvatures = (sizes[kept] ** 2).tolist()
        self.slopes = (triangle[:, -1] @ left * sizes)[kept].tolist()

    def size(self) -> float:
        """The length of the constants themselves, in the units of a step."""
        return math.hypot(*(self.scale * self.values).tolist())

    def step(self, radius: float) -> tuple[Array, float, float, bool]:
        """The step to subtract within about `radius`, its length, its promised gain, and if it is damped."""
        damping, curvatures = 0.0, self.curvatures
        for _ in range(30):
            parts = list(map(truediv, self.slopes, curvatures))
            length = math.hypot(*parts)
            if length <= 1.1 * radius:
                break
            # Newton's method on 1/length, which is nearly linear in the damping.
            rate = sum(map(truediv, [(part / length) ** 2 for part in parts], curvatures))
            damping += (length / radius - 1) / rate
            curvatures = [curvature + damping for curvature in self.curvatures]
        gain = sum(map(mul, parts, self.slopes)) + damping * length * length
        return self.basis.dot(parts), length, gain, damping > 0


def descend(problem: Problem, start: Array, steps: int, verbose: bool = False) -> Solution:
    """Go down from `start` to the nearest minimum, trying at most `steps` steps."""
    gram = problem.gram(start)
    if _cost(gram) == math.inf:
        return Solution(start, math.inf, Stop.NOT_FINITE, 0)
    model = _Model(problem, start, gram)
    radius = max(model.size(), 1e-6 * math.sqrt(model.cost)) if any(start.tolist()) else math.sqrt(model.cost)
    if problem.is_linear:
        radius = math.inf  # the quadratic model holds everywhere
    has_amplitudes = 0 < len(problem.tape.linear) < len(start)
    last_gain = 0.0  # of the previous step, if that was a full Gauss-Newton step
    for count in range(1, steps + 1):
        values, cost = model.values, model.cost
        if not cost:
            return Solution(values, cost, Stop.CONVERGED, count - 1, model.singular)
        step, length, gain, damped = model.step(radius)
        trial = values - step
        if problem.bounds is not None and not np.array_equal(trial, clipped := problem.clip(trial)):
            trial, step, damped = clipped, values - clipped, True
            gain = float(step @ (2 * model.gram[-1, :-1] - model.gram[:-1, :-1] @ step))
        if not damped and _has_converged(model, step, gain, last_gain):
            # A short step that cannot leave the formula's domain needs no pass over the data to check it.
            is_safe = not problem.tape.has_domain_edge and _is_within(step, 1e-3, values)
            final_cost = max(cost - gain, 0.0) if is_safe else problem.cost(trial)
            if final_cost <= cost * (1 + 1e-9):
                values, cost = trial, final_cost
            return Solution(values, cost, Stop.CONVERGED, count, model.singular)

        gram = problem.gram(trial)
        if count > _CRAWLING and damped and has_amplitudes and cost - _cost(gram) < 0.75 * gain:
            # A straight step leaves a curved valley; solving for the amplitudes leads back into it.
            # A change of sign would be a jump to another valley, such as one with two terms swapped.
            solved, solved_gram = _with_solved_amplitudes(problem, trial, gram)
            if (solved * trial >= 0).all():
                trial, gram = solved, solved_gram
        drop = cost - _cost(gram)
        agreement = drop / gain if gain > 0 else -1.0
        # The cost is too flat near its minimum to judge the last steps, but the gradient still can.
        if not damped and gain < last_gain and gain < 1e-11 * cost and drop > -1e-9 * cost:
            agreement = 1.0
        if agreement < 0.25:
            radius = min(radius, length) * (0.5 if agreement > 0 else 0.25)
        elif agreement > 0.75 or not damped:
            radius = max(radius, 2 * length)

        if agreement > 1e-4:
            model.move(trial, gram, barely=not damped and _is_within(step, 1e-3, values) and gain < 0.01 * cost)
            last_gain = 0.0 if damped else gain
            if verbose:
                print(f"[fit] step {count:4d}  mse {model.cost / problem.rows:.6g}")
        elif count == 1 and has_amplitudes and not model.singular:
            # A first step most often fails because the amplitudes are far off.
            model.move(*_with_solved_amplitudes(problem, values, model.gram))
        elif radius <= 1e-14 * max(size := model.size(), math.sqrt(cost)):
            flat = model.step(math.inf)[2] <= 1e-8 * cost + 1e-26 * size * size
            return Solution(values, cost, Stop.CONVERGED if flat else Stop.STALLED, count, model.singular)
    return Solution(model.values, model.cost, Stop.STEP_LIMIT, steps, model.singular)


def solve_linear(problem: Problem, values: Array, gram: Array) -> Array:
    """`values`, whose Gram matrix is `gram`, with the constants that enter linearly set to their best."""
    linear = problem.tape.linear
    rows = gram[linear]
    curvature = rows[:, linear]
    # A ridge, for constants that duplicate each other or have no effect.
    np.fill_diagonal(curvature, curvature.diagonal() * (1 + 1e-12) + 1e-300)
    solved = values.copy()
    with suppress(np.linalg.LinAlgError):
        solved[linear] -= np.linalg.solve(curvature, rows[:, -1])
    return problem.clip(solved) if np.isfinite(solved).all() else values


def _with_solved_amplitudes(problem: Problem, values: Array, gram: Array) -> tuple[Array, Array]:
    solved = solve_linear(problem, values, gram)
    solved_gram = problem.gram(solved)
    return (solved, solved_gram) if _cost(solved_gram) < _cost(gram) else (values, gram)


def _cost(gram: Array) -> float:
    """The cost in a Gram matrix, or infinity if any part of the matrix is unusable."""
    squares = gram.diagonal().tolist()
    return squares[-1] if math.isfinite(sum(squares)) else math.inf


def _has_converged(model: _Model, step: Array, gain: float, last_gain: float) -> bool:
    """Whether the error left after this Gauss-Newton step is negligible beside the constants or the noise."""
    # Steps shrink about geometrically, but one very good step says little about the next.
    shrinkage = max(math.sqrt(gain / last_gain), 5e-3) if gain < last_gain else 1.0
    if model.problem.is_linear and model.from_gram and model.problem.bounds is None and model.curvatures:
        shrinkage = 1e-13 * model.curvatures[-1] / model.curvatures[0]  # the step is exact but for rounding
    # Where a pass over the data is dear, stop within a small fraction of a standard error.
    rows = model.problem.rows
    standard_errors = (_TOLERANCE if rows <= 10_000 else 3e-4) / shrinkage
    if gain * rows <= standard_errors**2 * (model.cost - gain):
        return True
    return _is_within(step, _TOLERANCE / shrinkage, model.values - step)


def _is_within(step: Array, fraction: float, values: Array) -> bool:
    return all(abs(ratio) <= fraction for ratio in (step / values).tolist())
