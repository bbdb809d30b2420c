"""How far a fitted curve, and a new measurement, may lie from the prediction."""

import math
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_inputs, as_sigma
from .nodes import Node, name_constants, walk
from .problem import Problem
from .tape import compile_tape, to_steps


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """What bands need to know of a fit."""

    constants: tuple[str, ...]
    root: Array  # Their covariance is root.T @ root. The root keeps digits that the covariance loses.
    noise: float  # the standard deviation of a measurement; in units of its σ if the fit was `weighted`
    weighted: bool
    degrees_of_freedom: int | None  # None if the noise was given, not estimated


class Fitted(Protocol):
    @property
    def tree(self) -> Node: ...

    @property
    def uncertainty(self) -> Uncertainty | None: ...


class Bands(NamedTuple):
    """The predictions, and each band as (lower, upper)."""

    predicted: Array
    confidence: tuple[Array, Array]  # holds the true curve
    prediction: tuple[Array, Array] | None  # holds a new measurement; None if its σ is needed and not given


@np.errstate(all="ignore")
def predict_bands(fitted: Fitted, X: ArrayLike, level: float = 0.95, sigma: ArrayLike | None = None) -> Bands:
    """Pointwise bands around a `FitReport` or a `Formula`, to first order in the constants.

    After a fit with `sigma`, the prediction band needs the `sigma` of the new rows.
    """
    if (uncertainty := fitted.uncertainty) is None:
        raise ValueError("bands need the errors of a fit to more rows than constants; fit the formula again")
    if sigma is not None and not uncertainty.weighted:
        raise ValueError("the formula was fitted without sigma, so its bands take none")
    nodes = walk(fitted.tree)
    names, values = name_constants(nodes)
    tape = compile_tape(to_steps(nodes, names, uncertainty.constants), len(uncertainty.constants))
    inputs = as_inputs(X, tape.columns)
    block = Problem(tape, inputs, np.zeros(len(inputs))).block(np.array([values[n] for n in uncertainty.constants]))
    predicted, error = block[-1], np.linalg.norm(uncertainty.root @ block[:-1], axis=0)
    reach = critical_value(level, uncertainty.degrees_of_freedom)

    def band(deviation: Array) -> tuple[Array, Array]:
        return predicted - reach * deviation, predicted + reach * deviation

    if sigma is None and uncertainty.weighted:
        return Bands(predicted, band(error), None)
    noise = uncertainty.noise * as_sigma(1.0 if sigma is None else sigma, len(inputs))
    return Bands(predicted, band(error), band(np.hypot(error, noise)))


@lru_cache(maxsize=64)
def critical_value(level: float, freedom: int | None) -> float:
    """The t for which Student's distribution has this share within ±t. Without `freedom`, the normal one's."""
    if not 0 < level < 1:
        raise ValueError(f"the level of confidence must be between 0 and 1, such as 0.95, not {level}")
    normal = NormalDist().inv_cdf((1 + level) / 2)
    if freedom is None:
        return normal
    # With t = √ν·tan(angle) the density is a power of cos(angle). It only falls, so Newton's method cannot overshoot.
    height = 2 / math.sqrt(math.pi) * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    points, weights = np.polynomial.legendre.leggauss(48)
    angle = math.atan(normal / math.sqrt(freedom))
    for _ in range(30):
        share = height * angle / 2 * weights @ np.cos(angle * (points + 1) / 2) ** (freedom - 1)
        angle += (level - share) / (height * math.cos(angle) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(angle)
