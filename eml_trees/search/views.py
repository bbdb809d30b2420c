"""Transforms of y whose formulas are often simpler than that of y itself."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .forms import ONE, Form, call, multiply, power, scale
from .sample import Sample


class View(NamedTuple):
    """A transform of y. `weights` make its errors those of y, and `undo` turns its formula into one for y."""

    target: Array
    weights: Array
    undo: Callable[[Form], Form] = lambda form: form


def power_views(sample: Sample, prefactor: Form) -> list[View]:
    """Powers and the logarithm of y / prefactor."""
    divisor = sample.values(prefactor)
    ratio = sample.target / divisor

    def view(exponent: float) -> View:
        target = np.abs(ratio) ** exponent if exponent == 0.5 else ratio**exponent
        weights = sample.weights * np.abs(sample.target / target)
        return View(target, weights, lambda form: multiply(prefactor, power(form, 1 / exponent)))

    logarithm = View(np.log(ratio), sample.weights * sample.target, lambda form: multiply(prefactor, call("exp", form)))
    return _usable([*(view(exponent) for exponent in (1.0, -1.0, 2.0, -2.0, 0.5)), logarithm])


def function_views(sample: Sample) -> list[View]:
    """Views in which an outermost function of y's formula is undone."""
    y = sample.target
    quarter_turn = scale(ONE, math.pi / 2)
    inverses: list[tuple[Array, Array, Callable[[Form], Form]]] = [
        (np.log(y), y, lambda form: call("exp", form)),
        (np.exp(y), np.exp(-y), lambda form: call("log", form)),
        (np.arcsin(y), np.sqrt(1 - y * y), lambda form: call("sin", form)),
        (np.arctanh(y), 1 - y * y, lambda form: call("tanh", form)),
        (np.log(1 - y), 1 - y, lambda form: ONE + scale(call("exp", form), -1.0)),
        (np.log(1 / y - 1), y * (1 - y), lambda form: power(ONE + call("exp", form), -1.0)),
    ]
    if np.abs(y).max() <= math.pi / 2:
        inverses.append((np.sin(y), np.ones_like(y), lambda form: call("arcsin", form)))
        inverses.append((np.tan(y), np.cos(y) ** 2, lambda form: call("arctan", form)))
    if y.min() >= 0 and y.max() <= math.pi:
        inverses.append((np.cos(y), np.ones_like(y), lambda form: quarter_turn + scale(call("arcsin", form), -1.0)))
    return _usable([View(target, sample.weights * slope, undo) for target, slope, undo in inverses])


def _usable(views: list[View]) -> list[View]:
    """Rows where a transform fails get no weight, and a view that fails in many rows is dropped."""
    usable = []
    for target, weights, undo in views:
        good = np.isfinite(np.square(target * weights) + np.square(target) + np.square(weights))
        if good.mean() > 0.9:
            usable.append(View(np.where(good, target, 0.0), np.where(good, weights, 0.0), undo))
    return usable
