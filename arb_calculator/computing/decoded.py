"""Operations that residues cannot show, such as order and divisibility. They work on the decoded values."""

import math
import statistics
from collections.abc import Callable
from datetime import date
from fractions import Fraction

from arb_calculator.expressions import Refusal

MAX_FACTORIAL = 1000


def _natural(*values: Fraction) -> list[int]:
    if any(value < 0 or value.denominator != 1 for value in values):
        raise Refusal("a number is negative or not whole")
    return [int(value) for value in values]


def _positive(value: Fraction) -> Fraction:
    if value <= 0:
        raise Refusal("the rule holds only for a positive value")
    return value


def _factorial(value: Fraction) -> int:
    if value > MAX_FACTORIAL:
        raise Refusal("the factorial is too large")
    return math.factorial(*_natural(value))


def _remainder(dividend: Fraction, divisor: Fraction) -> int:
    if not divisor:
        raise Refusal("division by zero")
    whole_dividend, whole_divisor = _natural(dividend, divisor)
    return whole_dividend % whole_divisor


def _add_months(ordinal: Fraction, months: Fraction) -> int:
    start, (count,) = date.fromordinal(int(ordinal)), _natural(abs(months))
    years, month = divmod(start.month - 1 + (count if months > 0 else -count), 12)
    try:
        return start.replace(start.year + years, month + 1).toordinal()
    except (ValueError, OverflowError):
        raise Refusal("that month has no such day") from None


OPERATIONS: dict[str, Callable[..., Fraction | int]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "median": lambda *values: statistics.median(values),
    "sign": lambda x: (x > 0) - (x < 0),
    "step": lambda x: x >= 0,
    "floor": math.floor,
    "ceil": math.ceil,
    "factorial": _factorial,
    "remainder": _remainder,
    "gcd": lambda *values: math.gcd(*_natural(*values)),
    "lcm": lambda *values: math.lcm(*_natural(*values)),
    "positive": _positive,
    "whole": lambda x: _natural(x)[0],
    "add months": _add_months,
}
