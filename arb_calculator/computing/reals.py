"""Real functions, on intervals that are sure to hold the true value."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

from arb_calculator.expressions import Refusal

Interval = Any  # mpmath's, which is imported only when a real function is met

MAX_MAGNITUDE_BITS = 2048
MAX_EXP_ARGUMENT = 10**6
_MAX_PASSING_BITS = 2 * MAX_EXP_ARGUMENT
_PERIODIC = ("sin", "cos", "tan", "cot", "sec", "csc")


def _require(condition: bool) -> None:
    if not condition:
        raise Refusal("an argument is outside the function's domain")


def _exp(context: Any, x: Interval) -> Interval:
    if abs(x).b > MAX_EXP_ARGUMENT:
        raise Refusal("an exponent is too large")
    return context.exp(x)


def _ln(context: Any, x: Interval) -> Interval:
    _require(x.a > 0)
    return context.ln(x)


def _sqrt(context: Any, x: Interval) -> Interval:
    _require(x.a >= 0)
    return context.sqrt(x)


def _power(context: Any, base: Interval, exponent: Interval) -> Interval:
    if base.a == base.b == 0:
        _require(exponent.a > 0)
        return base
    return _exp(context, exponent * _ln(context, base))


def _root(context: Any, index: Interval, x: Interval) -> Interval:
    _require(index.a == index.b and index.a >= 2 and int(index.a) == index.a)
    if x.b < 0 and int(index.a) % 2:
        return -_power(context, -x, 1 / index)
    return _power(context, x, 1 / index)


def _asin(context: Any, x: Interval) -> Interval:
    return context.atan2(x, _sqrt(context, 1 - x**2))


def _tanh(context: Any, x: Interval) -> Interval:
    if x.b < 0:
        return -_tanh(context, -x)
    if x.a > MAX_EXP_ARGUMENT // 4:  # tanh rises towards 1, so these two ends enclose it
        return context.mpf([_tanh(context, context.mpf(MAX_EXP_ARGUMENT // 4)).a, 1])
    return 1 - 2 / (_exp(context, 2 * x) + 1)


def _atan(context: Any, x: Interval) -> Interval:
    return context.pi / 2 * _sign(context, x) if abs(x).a == context.inf else context.atan2(x, context.mpf(1))


def _erf(context: Any, x: Interval) -> Interval:
    """mpmath has no erf of intervals. It only rises, so its values at the two ends, widened a little, enclose it."""
    from mpmath.libmp import mpf_erf

    values = context.make_mpf(tuple(mpf_erf(end, context.prec + 20) for end in x._mpi_))
    return values * (1 + context.mpf([-1, 1]) / 2**context.prec)


def _sign(context: Any, x: Interval) -> Interval:
    if x.a <= 0 <= x.b and x.a != x.b:
        raise Refusal("a value is too close to zero to tell its sign")
    return context.mpf((x.a > 0) - (x.b < 0))


def _extreme(choose: Callable[..., Any]) -> Callable[..., Interval]:
    return lambda context, *xs: context.mpf([choose(x.a for x in xs), choose(x.b for x in xs)])


def _plain(operation: Callable[..., Interval]) -> Callable[..., Interval]:
    return lambda _, *operands: operation(*operands)


OPERATIONS: dict[str, Callable[..., Interval]] = {
    "add": _plain(operator.add),
    "subtract": _plain(operator.sub),
    "multiply": _plain(operator.mul),
    "divide": _plain(operator.truediv),
    "negate": _plain(operator.neg),
    "abs": _plain(abs),
    "power": _power,
    "π": lambda context: +context.pi,
    "e": lambda context: +context.e,
    "sqrt": _sqrt,
    "cbrt": lambda context, x: _root(context, context.mpf(3), x),
    "root": _root,
    "exp": _exp,
    "ln": _ln,
    "log": lambda context, base, x: _ln(context, x) / _ln(context, base),
    "sin": lambda context, x: context.sin(x),
    "cos": lambda context, x: context.cos(x),
    "tan": lambda context, x: context.sin(x) / context.cos(x),
    "cot": lambda context, x: context.cos(x) / context.sin(x),
    "sec": lambda context, x: 1 / context.cos(x),
    "csc": lambda context, x: 1 / context.sin(x),
    "asin": _asin,
    "acos": lambda context, x: context.atan2(_sqrt(context, 1 - x**2), x),
    "atan": _atan,
    "sinh": lambda context, x: (_exp(context, x) - _exp(context, -x)) / 2,
    "cosh": lambda context, x: (_exp(context, x) + _exp(context, -x)) / 2,
    "tanh": _tanh,
    "erf": _erf,
    "min": _extreme(min),
    "max": _extreme(max),
    "sign": _sign,
    "step": lambda context, x: context.mpf(1) if x.a >= 0 else _sign(context, x) + 1,
}


@cache
def _context(bits: int) -> Any:
    """One context per precision, never changed again: mpmath's global one is not safe between threads."""
    from mpmath.ctx_iv import MPIntervalContext

    context = MPIntervalContext()
    context.prec = bits
    return context


def enclose(value: Fraction, bits: int) -> Interval:
    return _context(bits).mpf(value.numerator) / value.denominator


def apply(name: str, operands: list[Interval], bits: int) -> Interval:
    if name not in OPERATIONS:
        raise Refusal(f"{name} needs exact operands")
    # A vast value may pass through, as in 1 / (1 + exp(5000)), except where its size would cost time.
    operands = list(map(bounded, operands)) if name in _PERIODIC else operands
    return _finite(OPERATIONS[name](_context(bits), *operands))


def integer_power(base: Interval, exponent: int) -> Interval:
    _require(exponent > 0 or 0 not in base)
    return _finite(base**exponent)


def _finite(value: Interval, bits: int = _MAX_PASSING_BITS) -> Interval:
    if not abs(value).b < value.ctx.ldexp(1, bits):
        raise Refusal("a value is infinite or too large")
    return value


def bounded(value: Interval) -> Interval:
    """The value, if it is small enough to write."""
    return _finite(value, MAX_MAGNITUDE_BITS)


def rough_value(value: Interval) -> float:
    """A float near the value and of its sign, or NaN if that sign is unknown."""
    if 0 in value:
        return 0.0 if value.a == value.b else math.nan
    return math.copysign(max(float(abs(value).b), math.ulp(0)), -1 if value.b < 0 else 1)


def ends(value: Interval, bits: int) -> tuple[Fraction, Fraction]:
    """The two ends of an interval as exact fractions."""
    fractions = []
    for negative, mantissa, exponent, _ in value._mpi_:
        if exponent < -4 * bits - MAX_MAGNITUDE_BITS:
            raise Refusal("the value is too small to write")
        fractions.append(int(-mantissa if negative else mantissa) * Fraction(2) ** exponent)
    return fractions[0], fractions[1]
