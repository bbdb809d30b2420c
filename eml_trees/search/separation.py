"""Find the variables that only multiply y. They can be divided out, which leaves a smaller problem."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..evaluation import predict
from .forms import ONE, Form
from .library import monomial
from .regression import LogFit, solve
from .sample import Candidate, Sample


class Separation(NamedTuple):
    """y is `factor` times a function of the `core` columns."""

    factor: Form
    core: tuple[int, ...]


def _separation(columns: Sequence[int], exponents: Array, is_factor: NDArray[np.bool_]) -> Separation:
    if is_factor.all():
        return Separation(ONE, tuple(columns))
    return Separation(monomial(columns, (exponents * is_factor).tolist()), tuple(compress(columns, ~is_factor)))


def separate_by_regression(log_fit: LogFit) -> Separation:
    """A quadratic in the variables' logarithms shows along which of them log|y| is straight."""
    target, weights, _ = log_fit.log_view
    ones, logs = log_fit.base[:1], log_fit.base[1:]
    first, second = np.triu_indices(width := len(logs))
    if 2 * (len(first) + width) > len(target):
        return Separation(ONE, tuple(log_fit.columns))
    deviations = logs.std(axis=1) + 1e-300
    logs = (logs - logs.mean(axis=1, keepdims=True)) / deviations[:, None]
    basis = np.vstack([ones, logs, logs[first] * logs[second]]) * weights
    coefficients, error = solve(basis, target * weights)
    bends = np.zeros(width)
    for ends in (first, second):
        np.maximum.at(bends, ends, np.abs(coefficients[1 + width :]))
    scatter = 5 * math.sqrt(error / (weights @ weights) / (len(target) - len(basis)))
    exponents = np.array(coefficients[1 : 1 + width]) / deviations
    rounded = np.round(2 * exponents) / 2
    is_straight = bends < min(scatter, 0.3 * bends.max())
    return _separation(log_fit.columns, rounded, is_straight & (np.abs(exponents - rounded) * deviations < scatter))


def separate_by_formula(candidate: Candidate, sample: Sample, columns: Sequence[int]) -> Separation:
    """A close fit has nearly the true slopes, even if its formula is wrong."""
    step = 1e-6
    predictions = predict(candidate.tree, sample.inputs)
    elasticities = np.empty((len(columns), sample.rows))
    for place, column in enumerate(columns):
        nudged = sample.inputs.copy()
        nudged[:, column] *= 1 + step
        elasticities[place] = np.nan_to_num((predict(candidate.tree, nudged) / predictions - 1) / step)
    rounded = np.round(2 * np.median(elasticities, axis=1)) / 2
    misses = np.quantile(np.abs(elasticities - rounded[:, None]), 0.8, axis=1)
    return _separation(columns, rounded, misses < np.where(rounded, 0.03, 0.003))
