"""Zero and infinity inside a mounted formula, which follow IEEE 754 as they did when the formula was fitted.

A dose-response curve such as `d / (1 + exp(b * ln(dose)))` passes through ln(0) on the way to its value at dose 0.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from arb_calculator.expressions import Refusal

_TINY, _HUGE = 1e-100, 1e100

_RULES: dict[str, Callable[..., float]] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "power", "abs", "sign", "sqrt")},
    **{name: getattr(np, name) for name in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "atan")},
    "negate": np.negative,
    "ln": np.log,
    "log": lambda base, x: np.log(x) / np.log(base),
    "erf": math.erf,
    "step": lambda x: np.heaviside(x, 1.0),
    "min": np.minimum,
    "max": np.maximum,
}


def stand_in(value: Fraction | float) -> float:
    """A float of the same sign that no rule can turn into zero or infinity by rounding."""
    sign = (value > 0) - (value < 0)
    return sign * max(float(min(value * sign, _HUGE)), _TINY)  # NaN stays NaN


def _is_edge(value: float) -> bool:
    return value == 0 or math.isinf(value)


@np.errstate(all="ignore")
def at_edge(name: str, operands: list[float]) -> float | None:
    """The result if zero or infinity among the operands settles it: a signed zero, ±1 or ±infinity.

    An operand whose sign is unknown is NaN.
    """
    if name not in _RULES or not any(map(_is_edge, operands)):
        return None
    if any(map(math.isnan, operands)) and not any(map(math.isinf, operands)) and name not in ("divide", "power"):
        return None  # Beside zero, an operand of unknown sign does no harm.
    result = float(_RULES[name](*operands))
    if math.isnan(result):
        raise Refusal("an argument is outside the function's domain")
    is_whole = name in ("power", "tanh", "erf", "sign", "step")
    return result if _is_edge(result) or is_whole else None
