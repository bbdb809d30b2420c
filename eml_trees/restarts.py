"""What happens around one descent: a warm start on a sample, and fresh starts when the fit is stuck."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .arrays import Array
from .levenberg import Solution, Stop, descend, solve_linear
from .problem import Problem

_SAMPLE_ROWS = 1500
_DRAWS_PER_RESTART = 24
_STEPS_PER_RESTART = 100


def minimize(problem: Problem, start: Array, steps: int, restarts: int, seed: int, verbose: bool) -> Solution:
    """The best minimum found from `start` and, if that one looks wrong, from up to `restarts` others."""
    size = max(_SAMPLE_ROWS, problem.rows // 40, 20 * problem.tape.count)
    if problem.rows >= 4 * size and not problem.correlated:
        rough = minimize(problem.sample(size), start, steps, restarts, seed, False)
        best = descend(problem, rough.values, steps, verbose)
        # A sample can miss a narrow feature, and then leads away from a start that was good.
        representative = best.cost / problem.rows <= 1.5 * rough.cost / size or _is_exact(problem, best)
        if best.stop is not Stop.CONVERGED or best.singular or not representative:
            best = _better(problem, descend(problem, start, steps, verbose), best)
        if best.stop is not Stop.NOT_FINITE:
            return best
    else:
        best = descend(problem, start, steps, verbose)
    if not restarts or problem.is_linear:
        return best
    misfit = _is_misfit(problem, best)
    if not misfit and best.stop is Stop.CONVERGED and not best.singular:
        return best

    repeats = 0
    starts = fresh_starts(problem, start, seed)
    for _ in range(restarts):
        if _is_exact(problem, best) or repeats >= (6 if misfit else 2):
            break
        other = descend(problem, next(starts), min(steps, _STEPS_PER_RESTART))
        if _better(problem, best, other) is other:
            best = descend(problem, other.values, steps) if other.stop is Stop.STEP_LIMIT else other
            misfit, repeats = _is_misfit(problem, best), 0
            if verbose:
                print(f"[fit] restart    mse {best.cost / problem.rows:.6g}")
        elif other.cost <= best.cost * (1 + 1e-6) < math.inf and not (misfit and best.singular):
            repeats += 1
    return best


def minimize_robustly(
    problem: Problem, start: Array, steps: int, restarts: int, seed: int, verbose: bool
) -> tuple[Problem, Solution]:
    """Minimize a robust loss whose scale is not known, by setting it from the residuals until it settles."""
    best = minimize(replace(problem, loss="linear"), start, steps, restarts, seed, verbose)
    floor = 1e-12 * (float(np.median(np.abs(_weighted_target(problem)))) or 1.0)
    for _ in range(30):
        if best.stop is Stop.NOT_FINITE:
            break
        scale = max(_noise_scale(problem, best.values), floor)
        if abs(scale - problem.loss_scale) > 0.01 * scale:
            problem = replace(problem, loss_scale=scale)
            best = descend(problem, best.values, steps, verbose)
            continue
        # Outliers may have dragged the plain fit into another valley than the right one.
        rival = minimize(problem, start, steps, restarts, seed, False)
        if _better(problem, best, rival) is best:
            break
        best = rival
    return problem, best


def _noise_scale(problem: Problem, values: Array) -> float:
    """Twice the standard deviation of normal noise, estimated from the median so as to ignore outliers."""
    return 2 * 1.4826 * float(np.median(np.abs(problem.residuals(values))))


def fresh_starts(problem: Problem, start: Array, seed: int) -> Iterator[Array]:
    """Ever bolder starts, each the best of several draws once its linear constants are solved for."""
    rng = np.random.default_rng(seed)
    shape = (_DRAWS_PER_RESTART, len(start))
    boldness = 0.0
    while True:
        draws = np.where(start == 0, rng.normal(size=shape), start) * np.exp(
            rng.normal(size=shape) * (1 + 2 * boldness)
        )
        draws = np.where(rng.random(shape) < boldness, _on_data_scale(problem, rng, shape), draws)
        draws = np.where(rng.random(shape) < boldness / 3, -draws, draws)
        if problem.bounds is not None:
            lower, upper = problem.bounds
            inside = lower + rng.random(shape) * (upper - lower)
            draws = np.where((problem.clip(draws) != draws) & np.isfinite(inside), inside, problem.clip(draws))
        candidates = [_with_best_amplitudes(problem, draw) for draw in draws]
        costs = np.array([problem.cost(candidate) for candidate in candidates])
        yield candidates[np.argmin(np.where(np.isfinite(costs), costs, np.inf))]
        boldness = min(boldness + 0.2, 0.8)


def _on_data_scale(problem: Problem, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Values that could be a position, a width or a rate along one of the inputs."""
    columns = rng.choice(problem.tape.columns or [0], shape)
    inputs = problem.inputs if problem.tape.columns else problem.target[:, None]
    position, other = inputs[rng.integers(problem.rows, size=(2, *shape)), columns]
    width = np.abs(position - other) * np.exp(rng.normal(-1, 1, shape))
    return np.choose(rng.integers(3, size=shape), [position, width, 1 / np.where(width > 0, width, 1.0)])


def _with_best_amplitudes(problem: Problem, values: Array) -> Array:
    if not problem.tape.linear or problem.loss != "linear":
        return values
    values = values.copy()
    values[problem.tape.linear] = 0  # a wild draw would drown the solution in rounding
    return problem.clip(solve_linear(problem, values, problem.gram(values)))


def _weighted_target(problem: Problem) -> Array:
    if problem.weights is None:
        return problem.target
    return problem.weights @ problem.target if problem.correlated else problem.weights * problem.target


def _is_exact(problem: Problem, solution: Solution) -> bool:
    target = _weighted_target(problem)
    return solution.cost <= 1e-26 * float(target.dot(target))


def _better(problem: Problem, first: Solution, second: Solution) -> Solution:
    """`first`, unless `second` is clearly lower: of equal minima, keep the one from the caller's start."""
    return second if second.cost < first.cost * (1 - 1e-7) and not _is_exact(problem, first) else first


def _is_misfit(problem: Problem, solution: Solution) -> bool:
    """Whether the fit explains almost nothing, or leaves a sizeable pattern along one of the inputs."""
    target = _weighted_target(problem)
    centred = target - np.add.reduce(target) / problem.rows
    variation = float(centred.dot(centred))
    if solution.cost <= 0.002 * variation:
        return False
    if not solution.cost <= 0.9 * variation:
        return True
    residuals = problem.residuals(solution.values)
    threshold = min(3 / math.sqrt(problem.rows), 0.3) * residuals.dot(residuals)
    for column in problem.tape.columns:
        ordered = residuals[problem.inputs[:, column].argsort()]
        if ordered[1:].dot(ordered[:-1]) > threshold:
            return True
    return False
