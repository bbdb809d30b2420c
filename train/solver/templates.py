"""A word problem whose numbers can be drawn afresh, and the drawing."""

import ast
import operator
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from arb_calculator import solve

PLACEHOLDER = re.compile(r"#([a-z]\d*)")
CONCLUSION = "\nThe answer is"

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_TRIES = 200


class Worked(NamedTuple):
    question: str
    reply: str


@dataclass(frozen=True)
class Template:
    """A problem and its worked steps, with placeholders such as `#a` for the numbers.

    Attributes:
        results: The expression behind each placeholder that is computed, in order. The last is the answer.
        original: The problem with the numbers that it came with, if any.
    """

    question: str
    steps: str
    results: Mapping[str, str]
    original: Worked | None = None

    def fill(self, numbers: Mapping[str, str]) -> Worked | None:
        """The problem with these numbers and the block's results, or None unless these are all positive."""
        numbers = dict(numbers)
        for name, expression in self.results.items():
            result = solve(f"{substitute(expression, numbers)} =")
            if result is None or "-" in result:
                return None
            numbers[name] = result.strip()
        reply = f"{substitute(self.steps, numbers)}{CONCLUSION} {numbers[name]}."
        return Worked(substitute(self.question, numbers), reply)


def substitute(text: str, numbers: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda match: numbers[match[1]], text)


def parse(expression: str) -> ast.expr:
    return ast.parse(PLACEHOLDER.sub(r"\1", expression).strip(), mode="eval").body


def evaluate(node: ast.expr, values: Mapping[str, Fraction]) -> Fraction:
    """The exact value. An `ArithmeticError` says that a part of it is not positive, as no story's is."""
    match node:
        case ast.Name(name) if name in values:  # a GSM8K step may use a number that equals a later result
            return values[name]
        case ast.Constant(int() | float() as number):
            return Fraction(str(number))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            if (value := _OPERATORS[type(sign)](evaluate(left, values), evaluate(right, values))) > 0:
                return value
    raise ArithmeticError(f"{ast.unparse(node)} has no positive value")


def draw_numbers(
    templates: Sequence[Template], rng: random.Random, digits: tuple[int, int], whole: bool = True
) -> dict[str, int] | None:
    """Distinct numbers that suit all of `templates`, or None if none turn up.

    Every step is positive. With `whole`, every division comes out even, for which a dividend may outgrow `digits`.
    """
    names = sorted({name for template in templates for name in PLACEHOLDER.findall(template.question)})
    steps = [(name, parse(text)) for template in templates for name, text in template.results.items()]
    for _ in range(_TRIES):
        sizes = (rng.randint(*digits) for _ in names)
        drawn = [Fraction(rng.randrange(max(2, 10 ** (size - 1)), 10**size)) for size in sizes]
        values = dict(zip(names, drawn, strict=True))
        try:
            if whole:
                _even_out(steps, values, rng)
            for name, expression in steps:
                values[name] = evaluate(expression, values)
                if whole and values[name].denominator > 1:
                    raise ArithmeticError
        except ArithmeticError:
            continue
        if len({values[name] for name in names}) == len(names):
            return {name: int(values[name]) for name in names}
    return None


def _even_out(steps: Sequence[tuple[str, ast.expr]], values: dict[str, Fraction], rng: random.Random) -> None:
    """Raise the first number of each dividend to where the division has no remainder."""
    computed: dict[str, ast.expr] = {}
    for name, expression in steps:
        for node in reversed(list(ast.walk(expression))):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
                first = node.left
                while isinstance(first, ast.BinOp) or (isinstance(first, ast.Name) and first.id in computed):
                    first = first.left if isinstance(first, ast.BinOp) else computed[first.id]
                dividend, divisor = evaluate(node.left, values), evaluate(node.right, values)
                if isinstance(first, ast.Name) and dividend.denominator == divisor.denominator == 1:
                    quotient = dividend // divisor if dividend >= 2 * divisor else rng.randint(2, 12)
                    values[first.id] += quotient * divisor - dividend
                    for earlier, definition in computed.items():
                        values[earlier] = evaluate(definition, values)
        computed[name] = expression
        values[name] = evaluate(expression, values)


def redraw(templates: Sequence[Template], rng: random.Random, long_share: float) -> list[Worked]:
    """The problems with one fresh set of numbers: short or up to nine digits, whole or decimal."""
    if not all(template.results for template in templates):
        return []
    most = rng.choice((4, 5, 6, 7, 7, 7, 9)) if rng.random() < long_share else rng.choice((1, 2, 2, 2, 3))
    is_long, text = most > 3, " ".join(template.question for template in templates)
    digits = (rng.choice((1, 4, 4, most)) if is_long else 1, most)
    numbers = draw_numbers(templates, rng, digits, whole=not is_long or rng.random() < 0.8)
    if numbers is None:
        return []
    separator = "," if rng.random() < 0.15 else ""
    spelled = {name: format(number, separator) for name, number in numbers.items()}
    # Only money and measures come in fractions.
    pattern = r"\$#(\w+)|#(\w+) (?:miles|pounds|liters|gallons|meters|kilo|inches|feet|tons|cups|ounces)"
    if most > 1 and rng.random() < 0.25:
        for money, measure in re.findall(pattern, text):
            if (name := money or measure) in numbers:
                places = 2 if money else 1
                spelled[name] = format(numbers[name] / 10**places, f"{separator}.{places}f")
    return [worked for template in templates if (worked := template.fill(spelled))]
