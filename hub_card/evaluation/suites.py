"""Seeded test problems. Their answers come from Python's own arithmetic, not from the block."""

import operator
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import prod

_NUMBER = re.compile(r"\s*(-?)[$€£]?(-?\d+(?:,\d+)*(?:\.\d+)?)")
OPERATIONS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


@dataclass(frozen=True)
class Problem:
    """A prompt, the text of its answer, and the row of the results that it counts in."""

    prompt: str
    answer: str
    group: tuple[str, ...]


def leading_number(text: str) -> Decimal | None:
    """The whole number at the start of `text`, up to where its digits end."""
    match = _NUMBER.match(text)
    return None if match is None else Decimal((match[1] + match[2]).replace(",", "").replace("--", "-"))


def _number(rng: random.Random, digits: int) -> int:
    return rng.randrange(10 ** (digits - 1) if digits > 1 else 0, 10**digits)


def direct(count: int, rng: random.Random, max_digits: int = 3) -> Iterator[Problem]:
    """`count` problems `a op b =` for each operation and pair of sizes, all within the strict contract.

    A difference puts its larger operand first. For a quotient, the sizes are those of the result and divisor.
    """
    sizes = range(1, max_digits + 1)
    for symbol, first, second, _ in product(OPERATIONS, sizes, sizes, range(count)):
        left, right = _number(rng, first), _number(rng, second)
        if symbol == "-":
            left, right = max(left, right), min(left, right)
        elif symbol == "/":
            right = right or 1
            left *= right
        answer = OPERATIONS[symbol](Fraction(left), Fraction(right))
        yield Problem(f"{left} {symbol} {right} =", str(answer), (symbol, f"{first}, {second}"))


def compound(count: int, rng: random.Random) -> Iterator[Problem]:
    """Expressions of three to six numbers, with brackets, precedence, signs, decimals and powers."""
    for _ in range(count):
        size = rng.randint(3, 6)
        text, value, _ = _expression(rng, size)
        yield Problem(f"{text} =", _decimal_text(value), ("compound", f"{size} numbers"))


def long_products(count: int, rng: random.Random) -> Iterator[Problem]:
    for _ in range(count):
        left, right = _number(rng, 100), _number(rng, 100)
        yield Problem(f"{left} * {right} =", str(left * right), ("*", "100, 100"))


def bypasses(count: int, rng: random.Random, primes: tuple[int, ...]) -> Iterator[Problem]:
    """Prompts that the strict contract leaves to the base model, so they have no answer."""
    for _ in range(count):
        small, large = rng.randrange(2, 500), rng.randrange(500, 1000)
        prompts = {
            "negative difference": f"{small} - {large} =",
            "inexact division": f"{small * large + 1} / {small} =",
            "division by zero": f"{large} / 0 =",
            "out of range": f"{prod(primes) // small + large} * {small} =",
            "three operands": f"{large} + {small} + {small} =",
            "malformed": f"{large} + * {small} =",
            "finished earlier": f"{large} + {small} = {large + small}. Then",
        }
        yield from (Problem(prompt, "", (kind,)) for kind, prompt in prompts.items())


def _expression(rng: random.Random, size: int) -> tuple[str, Fraction, int]:
    """Its text, its value, and how tightly it binds: 0 for a sum, 1 for a product, 2 for one number."""
    if size == 1:
        number, form = rng.randrange(1, 1000), rng.random()
        if form < 0.15:
            return f"(-{number})", Fraction(-number), 2
        if form < 0.3:
            return f"{number / 10}", Fraction(number, 10), 2
        if form < 0.4:
            base, exponent = rng.randrange(2, 20), rng.randrange(2, 5)
            return f"{base}^{exponent}", Fraction(base**exponent), 2
        return str(number), Fraction(number), 2
    split = rng.randrange(1, size)
    left, left_value, left_binding = _expression(rng, split)
    right, right_value, right_binding = _expression(rng, size - split)
    symbol = rng.choice("+-*/" if right_value else "+-*")
    binding = int(symbol in "*/")
    left = f"({left})" if left_binding < binding else left
    right = f"({right})" if right_binding <= binding else right
    return f"{left} {symbol} {right}", OPERATIONS[symbol](left_value, right_value), binding


def _decimal_text(value: Fraction) -> str:
    """Exact if it ends within twelve decimals, and otherwise rounded to six. Below 1, significant digits count."""
    size = abs(value)
    zeros = 0
    while 0 < size * 10 ** (zeros + 1) < 1:
        zeros += 1
    places = next((n for n in range(zeros + 13) if 10**n % size.denominator == 0), zeros + 6)
    whole, decimals = divmod(int(size * 10**places + Fraction(1, 2)), 10**places)
    return "-" * (value < 0) + str(whole) + (f".{decimals:0{places}}" if places else "")
