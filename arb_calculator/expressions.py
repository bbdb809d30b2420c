"""What the reader hands on: an expression in postfix order, the limits on it, and the way to stay out."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple, TypeVar

MAX_EXPRESSION_CHARS = 2000
MAX_NESTING = 50
MAX_EXPONENT = 10_000
MAX_ANSWER_CHARS = 700
TOO_LONG = f"the expression is longer than {MAX_EXPRESSION_CHARS:,} characters"
TOO_DEEP = f"the nesting is deeper than {MAX_NESTING}"

Result = TypeVar("Result")


class Refusal(ValueError):
    """The block stays out. The message says why."""


class Number(NamedTuple):
    """A literal with its unit as written: `$5 per box` has the label ("$", "per", "box")."""

    value: Fraction
    label: tuple[str, ...] = ()


class Apply(NamedTuple):
    """An operation on the last `arity` values. Constants and a formula's parameters take none."""

    name: str
    arity: int


# Postfix order needs no recursion to walk, however long a sum is.
Expression = tuple[Number | Apply, ...]

ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER = (Apply(name, 2) for name in ("add", "subtract", "multiply", "divide", "power"))
NEGATE = Apply("negate", 1)
PI = Apply("π", 0)


def literal(numerator: int, denominator: int = 1) -> Number:
    return Number(Fraction(numerator, denominator))


def fold(
    expression: Expression,
    on_number: Callable[[Number], Result],
    on_apply: Callable[[str, list[Result]], Result],
) -> Result:
    """Reduce an expression to one result: its unit, its residues or its enclosure."""
    stack: list[Result] = []
    for item in expression:
        if isinstance(item, Number):
            stack.append(on_number(item))
        else:
            first = len(stack) - item.arity
            stack[first:] = [on_apply(item.name, stack[first:])]
    return stack[0]
