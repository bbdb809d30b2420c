"""Real functions, on intervals that are sure to hold the true value."""

import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

from arb_calculator.expressions import Refusal

Interval = Any  # mpmath's, which is imported only when a real function is met

MAX_MAGNITUDE_BITS = 2048
MAX_EXP_ARGUMENT = 10**6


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
    "atan": lambda context, x: context.atan2(x, context.mpf(1)),
    "sinh": lambda context, x: (_exp(context, x) - _exp(context, -x)) / 2,
    "cosh": lambda context, x: (_exp(context, x) + _exp(context, -x)) / 2,
    "tanh": _tanh,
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
    return _finite(OPERATIONS[name](_context(bits), *operands))


def integer_power(base: Interval, exponent: int) -> Interval:
    _require(exponent > 0 or 0 not in base)
    return _finite(base**exponent)


def _finite(value: Interval) -> Interval:
    if not abs(value).b < 2**MAX_MAGNITUDE_BITS:
        raise Refusal("a value is infinite or too large")
    return value


def ends(value: Interval, bits: int) -> tuple[Fraction, Fraction]:
    """The two ends of an interval as exact fractions."""
    fractions = []
    for negative, mantissa, exponent, _ in value._mpi_:
        if exponent < -4 * bits - MAX_MAGNITUDE_BITS:
            raise Refusal("the value is too small to write")
        fractions.append(int(-mantissa if negative else mantissa) * Fraction(2) ** exponent)
    return fractions[0], fractions[1]
