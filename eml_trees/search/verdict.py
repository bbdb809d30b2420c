"""The last step: judge the search's best formulas on more rows than it saw."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from ..arrays import Array
from ..evaluation import predict
from .forms import Form, free_numbers, release
from .pool import Pool, polish, undominated
from .sample import Candidate, Sample

_FINALISTS = 8
_STEPS = 15


def judged(pool: Pool, judge: Sample, is_overdue: Callable[[], bool]) -> list[Candidate]:
    """The answers, scored on the judge's rows, the best first. A constant is always among them."""

    def fit(form: Form, weights: Array) -> Candidate | None:
        return judge.fit(form, weights, _STEPS)

    ranked = sorted(pool.answers, key=lambda answer: answer.length(judge.rows))
    contenders = list(dict.fromkeys([pool.best, *ranked[:_FINALISTS]]))
    constant = judge.constant()
    finalists = [constant]
    for answer in dict.fromkeys(contenders + undominated(pool.answers)):
        if len(finalists) > 1 and is_overdue():
            break
        if not (candidate := judge.rescore(answer)):
            continue
        # More rows can sharpen constants and overturn a rounding, unless some formula is exact as it stands.
        if answer in contenders and not any(judge.is_exact(other.loss) for other in (candidate, *finalists)):
            with suppress(ArithmeticError, ValueError):
                if refitted := fit(release(candidate.form), candidate.weights):
                    candidate = polish(refitted, judge, fit)
        finalists.append(candidate)

    def rank(candidate: Candidate) -> tuple[bool, float]:
        # With few rows, each free number also hides a share of the noise.
        freedom = max(judge.rows - len(free_numbers(candidate.form)), 0.5)
        length = candidate.length(judge.rows) + judge.rows / 2 * math.log(judge.rows / freedom)
        return not _explains_more_than_outliers(candidate, constant, judge), length

    return sorted(finalists, key=rank)


def _explains_more_than_outliers(candidate: Candidate, constant: Candidate, judge: Sample) -> bool:
    """Whether the formula also beats a constant if the noise has heavy tails.

    Under Gaussian noise, a spike through one wild value looks like a discovery.
    """
    if candidate.complexity <= constant.complexity or judge.is_exact(candidate.loss):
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
