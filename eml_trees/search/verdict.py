"""The last step: choose among the search's best formulas by their error on rows left out."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..evaluation import predict
from ..poles import is_wild
from .forms import Call, free_numbers, release, sums_in, unshared
from .library import Residual
from .pool import Pool, polish, undominated
from .sample import Candidate, Sample
from .trend import trends

_REFITTED, _STEPS = 8, 15
# The price of having been picked from many, which are more where there are more columns.
_COMPLEXITY_SHARE, _SHARE_PER_LOG_COLUMNS = 0.3, 0.25
_CONSTANT_COSTS = 2.0, -0.5  # with one column, and with several, which give noise more ways to look like an effect
_EXCUSED_ERROR = 0.01  # The most of 1 − R² that relative noise may excuse, or large misses at large y would be free.
_REBATE = 0.9  # on a free number, which has also used up a row


class Finalist(NamedTuple):
    candidate: Candidate
    left_out: Array  # the prediction for each row by a fit to the others
    length: float  # in nats, against a constant's


def judged(pool: Pool, judge: Sample, is_overdue: Callable[[], bool]) -> list[Finalist]:
    """The answers that keep to the rules, the best first. A constant is among them."""
    constant = judge.constant()
    share = _COMPLEXITY_SHARE + _SHARE_PER_LOG_COLUMNS * math.log(len(judge.varying) or 1)
    finalists = []

    def enter(candidate: Candidate, left_out: Array, used_rows: float, cost: float) -> None:
        if judge.is_sound(candidate):
            missed = max(judge.score(left_out)[0] / constant.loss, judge.error(left_out) - _EXCUSED_ERROR)
            # On few rows, the error of those left out is mostly that of the two ends, so the fit counts as well.
            error = math.sqrt(missed * candidate.loss / constant.loss)
            error *= 2 if is_wild(candidate.tree, judge.inputs, judge.target) else 1
            # Some formula among thousands passes through any few rows, so only the rows left over are evidence.
            finalists.append(Finalist(candidate, left_out, (judge.rows - used_rows) / 2 * math.log(error) + cost))

    enter(constant, *_left_out(constant, judge), _CONSTANT_COSTS[len(judge.varying) > 1])
    if judge.varying and not pool.sample.is_law(pool.best):
        with suppress(ArithmeticError, ValueError):
            for form, left_out, used_rows, cost in trends(judge, is_overdue):
                if (fitted := judge.candidate(form, judge.values(form))) and judge.admits(fitted):
                    enter(fitted, left_out, used_rows, cost)
                    break
    for candidate in _refitted(pool, judge):
        if _explains_more_than_outliers(candidate, constant, judge):
            cost = share * candidate.complexity - _REBATE * len(free_numbers(candidate.form))
            # Through a few rows, a fractional power of a bracket mimics almost any smooth curve, so it costs a nat.
            factors = (factor for terms, _ in sums_in(candidate.form) for term in terms for factor in term.factors)
            cost += sum(isinstance(base, Call) and exponent % 1 != 0 for base, exponent in factors)
            enter(candidate, *_left_out(candidate, judge), cost)
        if is_overdue():
            break

    laws = sorted((one for one in finalists if judge.is_law(one.candidate)), key=lambda law: law.candidate.complexity)
    return laws + sorted((one for one in finalists if not judge.is_law(one.candidate)), key=lambda one: one.length)


def _refitted(pool: Pool, judge: Sample) -> Iterator[Candidate]:
    """More rows can sharpen constants and overturn a rounding, unless some formula is exact as it stands."""
    fit = partial(judge.fit, steps=_STEPS)
    ranked = sorted(pool.answers, key=lambda answer: answer.length(judge.rows))
    is_settled = False
    for answer in dict.fromkeys([pool.best, *ranked[:_REFITTED], *undominated(pool.answers)]):
        if candidate := judge.rescore(answer):
            is_settled = is_settled or judge.is_law(candidate)
            with suppress(ArithmeticError, ValueError):
                if not is_settled and (refitted := fit(release(candidate.form), candidate.weights)):
                    candidate = polished if judge.admits(polished := polish(refitted, judge, fit)) else candidate
            yield candidate


def _left_out(candidate: Candidate, judge: Sample) -> tuple[Array, int]:
    """Each row's prediction when left out, and the count of numbers, of which rounded ones are fitted too.

    To first order, a row's error grows by 1 / (1 - leverage).
    """
    problem, values = judge.problem(unshared(release(candidate.form)), candidate.weights)
    block = np.nan_to_num(problem.block(values), posinf=0.0, neginf=0.0)
    leverages = np.square(Residual(block[-1], block[:-1]).span).sum(axis=1)
    return judge.target + block[-1] / candidate.weights / np.maximum(1 - leverages, 1e-6), len(values)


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
