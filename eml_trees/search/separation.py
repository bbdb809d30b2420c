"""Find the variables that only multiply y. They can be divided out, which leaves a smaller problem."""

import math
from itertools import compress

import numpy as np

from .forms import ONE, Form
from .library import monomial
from .regression import LogFit, solve


def separate(log_fit: LogFit) -> tuple[Form, tuple[int, ...]]:
    """A monomial, and the columns on which y divided by it still depends.

    A quadratic in the variables' logarithms shows along which of them log|y| is straight.
    """
    target, weights, _ = log_fit.log_view
    ones, logs = log_fit.base[:1], log_fit.base[1:]
    first, second = np.triu_indices(width := len(logs))
    if 2 * (len(first) + width) > len(target):
        return ONE, tuple(log_fit.columns)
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
    is_factor = (bends < min(scatter, 0.3 * bends.max())) & (np.abs(exponents - rounded) * deviations < scatter)
    return monomial(log_fit.columns, (rounded * is_factor).tolist()), tuple(compress(log_fit.columns, ~is_factor))
