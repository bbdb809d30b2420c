"""Levenberg-Marquardt as a trust-region method (Moré, 1978), with an active set for bounds."""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .problem import Problem

TOLERANCE = 1e-8  # the relative error that may remain in a constant
RANK_TOLERANCE = 1e-13  # singular values this far below the largest are rounding noise
_GRAM_LIMIT = 1e-11  # JᵀJ squares the condition number; beyond this it is too coarse to use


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
    singular: bool = False  # some combination of the constants has no effect here


class _Model:
    """The quadratic model of the cost around a point, in the eigenbasis of the scaled curvature."""

    def __init__(self, problem: Problem, values: Array, gram: Array, scale: Array) -> None:
        inverse = 1 / scale
        if problem.bounds is None:
            basis = np.diag(inverse)
        else:
            lower, upper = problem.bounds
            held = np.where(gram[-1, :-1] > 0, values <= lower, values >= upper)
            basis = np.diag(inverse)[:, ~held]
        curvatures, vectors = np.linalg.eigh(basis.T.dot(gram[:-1, :-1]).dot(basis))
        self.curvatures: list[float] = curvatures.tolist()
        self.singular = False
        if not self.curvatures or self.curvatures[0] > _GRAM_LIMIT * self.curvatures[-1]:
            self.basis = basis.dot(vectors)
            self.slopes: list[float] = gram[-1, :-1].dot(self.basis).tolist()
            return
        triangle = problem.triangle(values)
        left, sizes, right = np.linalg.svd(triangle[:, :-1] @ basis, full_matrices=False)
        kept = sizes > max(RANK_TOLERANCE * sizes[0], 1e-100)
        self.singular = not sizes[-1] > 1e-9 * sizes[0]
        self.basis = basis @ right[kept].T
        self.curvatures = (sizes[kept] ** 2).tolist()
        self.slopes = (triangle[:, -1] @ left * sizes)[kept].tolist()

    def step(self, radius: float) -> tuple[Array, float, float, bool]:
        """The best step within about `radius`: the step, its length, its promised gain, and if it is damped."""
        pairs = list(zip(self.slopes, self.curvatures, strict=True))
        damping = 0.0
        for _ in range(30):
            parts = [slope / (curvature + damping) for slope, curvature in pairs]
            length = math.hypot(*parts)
            if length <= 1.1 * radius:
                break
            # Newton's method on 1/length, which is nearly linear in the damping.
            rate = sum(
                (part / length) ** 2 / (pair[1] + damping) for part, pair in zip(parts, pairs, strict=True)
            )
            damping += (length / radius - 1) / rate
        gain = sum([part * (slope + damping * part) for part, slope in zip(parts, self.slopes, strict=True)])
        return self.basis.dot(parts), length, gain, damping > 0


def descend(problem: Problem, start: Array, steps: int, verbose: bool = False) -> Solution:
    """Go down from `start` to the nearest minimum, trying at most `steps` steps."""
    values, gram = start, problem.gram(start)
    cost = gram.item(-1)
    if not math.isfinite(gram.trace()):
        return Solution(values, math.inf, Stop.NOT_FINITE, 0)
    norms = np.sqrt(gram.diagonal()[:-1])
    scale = np.where(norms > 0, norms, 1.0)
    radius = math.hypot(*(scale * values).tolist()) or math.sqrt(cost) or 1.0
    model = _Model(problem, values, gram, scale)
    last_gain = 0.0  # of the previous step, if that was a full Gauss-Newton step
    for count in range(1, steps + 1):
        step, length, gain, damped = model.step(radius)
        trial = values - step
        if problem.bounds is not None and not np.array_equal(trial, clipped := problem.clip(trial)):
            trial, step, damped = clipped, values - clipped, True
            gain = float(step @ (2 * gram[-1, :-1] - gram[:-1, :-1] @ step))
        if not damped and _has_converged(values, step, gain, last_gain, cost / problem.rows):
            final_cost = problem.cost(trial)
            if final_cost <= cost * (1 + 1e-12):
                values, cost = trial, final_cost
            return Solution(values, cost, Stop.CONVERGED, count, model.singular)

        trial_gram = problem.gram(trial)
        trial_cost = trial_gram.item(-1)
        trial_norms = np.sqrt(trial_gram.diagonal()[:-1])
        usable = gain > 0 and math.isfinite(trial_cost + sum(trial_norms.tolist()))
        agreement = (cost - trial_cost) / gain if usable else -1.0
        # The cost is too flat near its minimum to judge the last steps, but the gradient still can.
        if usable and not damped and gain < min(last_gain, 1e-11 * cost) and trial_cost < cost * (1 + 1e-9):
            agreement = 1.0
        if agreement < 0.25:
            radius = min(radius, length) * (0.5 if agreement > 0 else 0.25)
        elif agreement > 0.75 or not damped:
            radius = max(radius, 2 * length)

        if agreement > 1e-4:
            values, gram, cost, last_gain = trial, trial_gram, trial_cost, 0.0 if damped else gain
            scale = np.maximum(scale, trial_norms)
            model = _Model(problem, values, gram, scale)
            if verbose:
                print(f"[fit] step {count:4d}  mse {cost / problem.rows:.6g}")
        else:
            size = math.hypot(*(scale * values).tolist())
            if radius <= 1e-14 * size or radius * radius <= 1e-28 * cost:
                flat = model.step(math.inf)[2] <= 1e-8 * cost + 1e-26 * size * size
                return Solution(values, cost, Stop.CONVERGED if flat else Stop.STALLED, count, model.singular)
    return Solution(values, cost, Stop.STEP_LIMIT, steps, model.singular)


def _has_converged(values: Array, step: Array, gain: float, last_gain: float, variance: float) -> bool:
    """Whether the error left after this Gauss-Newton step is negligible beside the constants or the noise."""
    shrinkage = max(math.sqrt(gain / last_gain), 1e-3) if gain < last_gain else 1.0
    allowed = TOLERANCE / shrinkage
    return gain <= allowed * allowed * variance or all(
        abs(change) <= allowed * abs(value)
        for change, value in zip(step.tolist(), values.tolist(), strict=True)
    )
