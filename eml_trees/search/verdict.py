"""The last step: choose among the search's best formulas by their error on rows left out."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..evaluation import predict
from .forms import Form, release, unshared
from .library import Residual
from .pool import Pool, polish, undominated
from .sample import Candidate, Sample
from .trend import trend

_REFITTED = 8
_STEPS = 15
_COMPLEXITY_SHARE = 0.4


class Finalist(NamedTuple):
    candidate: Candidate
    left_out: Array  # the prediction for each row by a fit to the others
    cost: float  # in nats, for having been picked from many


def judged(pool: Pool, judge: Sample, is_overdue: Callable[[], bool]) -> list[Finalist]:
    """The answers that keep to the rules, the best first. A constant is among them."""
    finalists = [_finalist(judge.constant(), judge)]
    if judge.varying and not pool.sample.is_law(pool.best):
        with suppress(ArithmeticError, ValueError):
            form, left_out = trend(judge, is_overdue)
            if (fitted := judge.candidate(form, judge.values(form))) and judge.admits(fitted):
                finalists.append(Finalist(fitted, left_out, 7))
    for candidate in _refitted(pool, judge):
        if _explains_more_than_outliers(candidate, finalists[0].candidate, judge):
            finalists.append(_finalist(candidate, judge))
        if is_overdue():
            break

    def rank(finalist: Finalist) -> tuple[bool, float]:
        if judge.is_law(finalist.candidate):
            return False, finalist.candidate.complexity
        return True, judge.rows / 2 * math.log(judge.score(finalist.left_out)[0]) + finalist.cost

    return sorted((finalist for finalist in finalists if judge.is_sound(finalist.candidate)), key=rank)


def _refitted(pool: Pool, judge: Sample) -> Iterator[Candidate]:
    """More rows can sharpen constants and overturn a rounding, unless some formula is exact as it stands."""

    def fit(form: Form, weights: Array) -> Candidate | None:
        return judge.fit(form, weights, _STEPS)

    ranked = sorted(pool.answers, key=lambda answer: answer.length(judge.rows))
    is_settled = False
    for answer in dict.fromkeys([pool.best, *ranked[:_REFITTED], *undominated(pool.answers)]):
        if candidate := judge.rescore(answer):
            is_settled = is_settled or judge.is_law(candidate)
            with suppress(ArithmeticError, ValueError):
                if not is_settled and (refitted := fit(release(candidate.form), candidate.weights)):
                    candidate = polished if judge.admits(polished := polish(refitted, judge, fit)) else candidate
            yield candidate


def _finalist(candidate: Candidate, judge: Sample) -> Finalist:
    """To first order, a row's error grows by 1 / (1 - leverage) when left out. Rounded numbers count as fitted."""
    problem, values = judge.problem(unshared(release(candidate.form)), candidate.weights)
    block = np.nan_to_num(problem.block(values), posinf=0.0, neginf=0.0)
    leverages = np.square(Residual(block[-1], block[:-1]).span).sum(axis=1)
    left_out = judge.target + block[-1] / candidate.weights / np.maximum(1 - leverages, 1e-6)
    return Finalist(candidate, left_out, _COMPLEXITY_SHARE * candidate.complexity)


def _explains_more_than_outliers(candidate: Candidate, constant: Candidate, judge: Sample) -> bool:
    """Whether the formula also beats a constant if the noise has heavy tails.

    Under Gaussian noise, a spike through one wild value looks like a discovery.
    """
    if candidate.complexity <= constant.complexity or judge.is_law(candidate):
        return True
    errors = predict(candidate.tree, judge.inputs) - judge.target
    gain = _heavy_tailed_length(judge.target) - _heavy_tailed_length(errors * candidate.weights)
    return gain > candidate.complexity - constant.complexity


def _heavy_tailed_length(errors: Array) -> float:
    """The negative log-likelihood under Student's t with two degrees of freedom, up to a constant."""
    distances = np.abs(errors - np.median(errors))
    if not distances.any():
        return -math.inf
    width = np.median(distances[distances > 0])
    return float(np.sum(np.log(width) + 1.5 * np.log1p(np.square(distances / width) / 2)))
