"""The values that pass from reading to computing and writing, the limits on them, and the way to stay out."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, TypeVar

MAX_EXPRESSION_CHARS = 2000
MAX_NESTING = 50
MAX_EXPONENT = 10_000
MAX_ANSWER_CHARS = 700
TOO_LONG = f"the expression is longer than {MAX_EXPRESSION_CHARS:,} characters"
TOO_DEEP = f"the nesting is deeper than {MAX_NESTING}"

Leaf = TypeVar("Leaf")
Result = TypeVar("Result")


class Refusal(ValueError):
    """The block stays out. The message says why."""


class Number(NamedTuple):
    value: Fraction


class Apply(NamedTuple):
    """An operation on the last `arity` values. Constants and a formula's parameters take none."""

    name: str
    arity: int


# Postfix order needs no recursion to walk, however long a sum is.
Expression = tuple[Number | Apply, ...]

ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER = (Apply(name, 2) for name in ("add", "subtract", "multiply", "divide", "power"))
NEGATE = Apply("negate", 1)
PI = Apply("π", 0)


class Body(NamedTuple):
    """A mounted formula's meaning. A call of the formula `drag` is the operation "drag()"."""

    parameters: tuple[str, ...]
    expression: Expression


class Manner(NamedTuple):
    """What a calculation itself says about its answer, as in "to the nearest ten" or "in km"."""

    notation: Literal["", "decimal", "fraction", "percent", "clock", "duration", "date"] = ""
    step: Fraction | None = None  # the answer is rounded to a multiple of this
    digits: int | None = None  # or to so many significant digits
    direction: str = ""  # "ceiling" or "floor", if not to the nearest
    layout: str = ""  # of a date or a clock time, for `str.format`
    names: tuple[str, ...] = ()  # of the months, or of the halves of a day
    unit: str = ""  # the text that follows the value

    @property
    def rounds(self) -> bool:
        return bool(self.step or self.digits)


class Form(NamedTuple):
    """How the writer would give the answer."""

    forced: bool  # the answer must come now, and not only if the model starts a number
    decimal_wanted: bool  # even if its decimals do not end
    spaced: bool  # a space belongs before it
    grouped: bool = False  # thousands are separated
    latex: bool = False
    percent: bool = False
    money: str = ""  # the currency or coin of a result that is money
    signed: bool = False  # the writer puts the currency's sign before an amount
    priceless: bool = False  # it cannot be money
    mentions_cents: bool = False
    places: int = 0  # the decimal places of all operands together, which a plain product needs
    price_places: int = 0  # the most places of an operand that is an amount of money
    in_fractions: bool = False  # the operands are fractions, so the result is one too
    manner: Manner = Manner()
    ends_reply: bool = False
    in_json: bool = False
    on_next_line: bool = False  # where the model may have meant to write another step


class Calculation(NamedTuple):
    """What reading hands on: a stretch of text, the rule that read it, its meaning and its answer's form."""

    text: str
    rule: str
    expression: Expression
    form: Form


def fold(
    expression: Sequence[Leaf | Apply],
    on_number: Callable[[Leaf], Result],
    on_apply: Callable[[str, list[Result]], Result],
) -> Result:
    """Reduce an expression to one result: its unit, its residues or its enclosure."""
    stack: list[Result] = []
    for item in expression:
        if isinstance(item, Apply):
            first = len(stack) - item.arity
            stack[first:] = [on_apply(item.name, stack[first:])]
        else:
            stack.append(on_number(item))
    return stack[0]
