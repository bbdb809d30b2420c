"""Round numbers (integers, simple fractions, multiples of π and their roots) and what each costs to state."""

import bisect
import math
from functools import cache
from itertools import product
from typing import NamedTuple

from .forms import GROUP, Call, Form, Free

# Costs are description lengths in nats, so they can be weighed against a log-likelihood.
FREE_COST = 6.0
_TERM_COST = 1.0
_VARIABLE_COST = 2.0
_CALL_COSTS = {GROUP: 1.0, "exp": 3.0, "log": 3.0, "sin": 3.0, "cos": 3.0}
_RARE_CALL_COST = 4.5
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
_EXPONENTS = sorted(_EXPONENT_COSTS.items())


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


def nearby_exponents(exponent: float, reach: float) -> list[tuple[float, float]]:
    """Round exponents within `reach` of this one, and at most 1 away, with their costs."""
    reach = min(reach, 1.0)
    low, high = (bisect.bisect(_EXPONENTS, (exponent + side * reach,)) for side in (-1, 1))
    return _EXPONENTS[low:high]


def complexity(form: Form, free_cost: float = FREE_COST) -> float:
    """The form's description length. With a `free_cost` of 0, the least that rounding could bring it to."""
    total = 0.0
    for coefficient, factors in form:
        total += _TERM_COST + min(_coefficient_cost(coefficient), free_cost)
        for base, exponent in factors:
            if isinstance(exponent, Free):
                if not free_cost and abs(exponent) < 0.1:
                    continue
                total += free_cost
            else:
                total += _EXPONENT_COSTS.get(exponent, FREE_COST)
            if isinstance(base, Call):
                total += _CALL_COSTS.get(base.name, _RARE_CALL_COST) + complexity(base.argument, free_cost)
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
