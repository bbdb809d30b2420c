"""Round numbers (integers, simple fractions, multiples of π and their roots) and what each costs to state."""

import bisect
import math
from functools import cache
from itertools import product
from typing import NamedTuple

from .forms import Call, Form, Free

# Costs are description lengths in nats, so they can be weighed against a log-likelihood.
FREE_COST = 6.0
_TERM_COST = 1.0
_VARIABLE_COST = 2.0
_BRACKET_COST = 1.0
_FUNCTION_COST = 3.0
_EXPONENT_COSTS = {
    sign * size: cost + (0.2 if sign < 0 else 0.0)
    for size, cost in {
        0.0: 0.0,
        1.0: 0.0,
        2.0: 1.0,
        0.5: 1.3,
        1.5: 3.0,
        2.5: 4.0,
        3.5: 4.5,
        1 / 3: 4.0,
        2 / 3: 4.5,
        0.25: 4.0,
        0.75: 5.0,
        **{float(degree): 2 * math.log(degree) for degree in range(3, 13)},
    }.items()
    for sign in (1, -1)
}


class Round(NamedTuple):
    """numerator / denominator * π**pi_power, or the square root of that."""

    value: float
    cost: float
    numerator: int
    denominator: int
    pi_power: int
    is_root: bool


@cache
def _round_numbers() -> list[Round]:
    fractions = product(range(1, 33), range(1, 33), (0, 1, -1, 2, -2), (False,))
    roots = product(range(1, 9), range(1, 9), (0, 1, -1), (True,))
    integers = product(range(33, 1001), (1,), (0,), (False,))
    cheapest: dict[float, Round] = {}
    for numerator, denominator, pi_power, is_root in (*fractions, *roots, *integers):
        cost = 1.3 * math.log(numerator * denominator) + 1.5 * abs(pi_power) + 2.5 * is_root
        if math.gcd(numerator, denominator) == 1 and cost < 9:
            value = (numerator / denominator * math.pi**pi_power) ** (0.5 if is_root else 1)
            number = Round(value, cost, numerator, denominator, pi_power, is_root)
            cheapest.setdefault(round(value, 12), number)
    return sorted(cheapest.values())


def round_numbers_between(low: float, high: float) -> list[Round]:
    table = _round_numbers()
    return table[bisect.bisect(table, (low,)) : bisect.bisect(table, (high,))]


def as_round(number: float) -> Round | None:
    """The round number that a fixed number's magnitude is, if any."""
    matches = round_numbers_between(abs(number) * (1 - 1e-14), abs(number) * (1 + 1e-14))
    return matches[0] if matches and not isinstance(number, Free) else None


def nearby_exponents(exponent: float) -> list[tuple[float, float]]:
    """Round exponents within 1 of this one, with their costs."""
    return [(value, cost) for value, cost in _EXPONENT_COSTS.items() if abs(value - exponent) <= 1]


def complexity(form: Form, coefficients: bool = True) -> float:
    total = 0.0
    for coefficient, factors in form:
        total += _TERM_COST + (_coefficient_cost(coefficient) if coefficients else 0.0)
        for base, exponent in factors:
            total += FREE_COST if isinstance(exponent, Free) else _EXPONENT_COSTS.get(exponent, FREE_COST)
            if isinstance(base, Call):
                total += (_FUNCTION_COST if base.name else _BRACKET_COST) + complexity(
                    base.argument, coefficients
                )
            else:
                total += _VARIABLE_COST
    return total


def _coefficient_cost(coefficient: float) -> float:
    if isinstance(coefficient, Free):
        return FREE_COST
    if abs(coefficient) == 1:
        return 0.0
    number = as_round(coefficient)
    return min(number.cost + 1, FREE_COST - 0.5) if number else FREE_COST
