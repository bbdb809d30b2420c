"""Expression → residues → value. Whatever is rational is computed in the residue core."""

from collections.abc import Mapping
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from arb_calculator.expressions import MAX_EXPONENT, Expression, Number, Refusal, fold
from arb_calculator.reading.formulas import formula_body
from arb_calculator.rules import DEFAULT_PRIMES, ArithmeticRules
from arb_calculator.writing.spelling import decimal_places

from .reals import Interval, apply, enclose, ends, integer_power
from .residues import OutOfRange, Rational, residue_system

PRECISIONS = (512, 4096)  # bits; the second is needed only next to a short decimal, as for sin(30°)
EXTRA_PLACES = 20  # a real result that ends within this many places after the rounding is written whole
MAX_REAL_OPERATIONS = 100
MAX_FORMULA_PLACES = 12  # a longer exact result of a formula is rounded: its tail comes from fitted constants

Operand = Rational | Interval

residue_system(DEFAULT_PRIMES, True)  # so that the first answer does not wait for the tables


class Residues(NamedTuple):
    numerator: tuple[int, ...]
    denominator: tuple[int, ...]


class Value(NamedTuple):
    """If `number` is not exact, it is so close that it rounds as the true value does, in every mode."""

    number: Fraction
    exact: bool
    residues: Residues | None


class _Evaluator:
    """Works in residues, and moves an operand to an interval only where a real function needs it."""

    def __init__(self, rules: ArithmeticRules, bits: int) -> None:
        self.system = residue_system(rules.primes, not rules.strict)
        self.formulas = {formula.name: formula for formula in rules.formulas}
        self.bits = bits
        self.real_operations = 0

    def run(self, expression: Expression, arguments: Mapping[str, Operand] | None = None) -> Operand:
        def on_number(number: Number) -> Operand:
            try:
                return self.system.encode(number.value)
            except OutOfRange:
                if arguments is None:
                    raise
                return enclose(number.value, self.bits)

        def on_apply(name: str, operands: list[Operand]) -> Operand:
            if arguments is not None and name in arguments and not operands:
                return arguments[name]
            if formula := self.formulas.get(name):
                self._count()
                return self.run(formula_body(formula), dict(zip(formula.parameters, operands, strict=True)))
            try:
                exact = self._rational(name, operands)
            except OutOfRange:
                # Fitted constants have 17 digits each, so a formula soon outgrows any range.
                if arguments is None:
                    raise
                exact = None
            if exact is None and arguments is None:
                self._count()
            return exact or self._real(name, operands)

        return fold(expression, on_number, on_apply)

    def _rational(self, name: str, operands: list[Operand]) -> Rational | None:
        if not all(isinstance(operand, Rational) for operand in operands):
            return None
        if name in ("add", "subtract", "multiply", "divide", "negate"):
            return getattr(self.system, name)(*operands)
        if name == "abs":
            return self.system.encode(abs(self.system.decode(operands[0])))
        if name == "power" and (exponent := self._integer_exponent(operands[1])) is not None:
            return self.system.power(operands[0], exponent)
        return None

    def _count(self) -> None:
        self.real_operations += 1
        if self.real_operations > MAX_REAL_OPERATIONS:
            raise Refusal(f"there are more than {MAX_REAL_OPERATIONS} formulas and operations on real numbers")

    def _real(self, name: str, operands: list[Operand]) -> Interval:
        intervals = [
            enclose(self.system.decode(operand), self.bits) if isinstance(operand, Rational) else operand
            for operand in operands
        ]
        if name == "power" and (exponent := self._integer_exponent(operands[1])) is not None:
            return integer_power(intervals[0], exponent)
        return apply(name, intervals, self.bits)

    def _integer_exponent(self, operand: Operand) -> int | None:
        if not isinstance(operand, Rational):
            return None
        exponent = self.system.decode(operand)
        if abs(exponent) > MAX_EXPONENT:
            raise Refusal(f"an exponent is above {MAX_EXPONENT:,}")
        return exponent.numerator if exponent.denominator == 1 else None


def _is_short(number: Fraction) -> bool:
    return (number * 10**MAX_FORMULA_PLACES).denominator == 1


def evaluate(expression: Expression, rules: ArithmeticRules) -> Value:
    for bits in PRECISIONS:
        evaluator = _Evaluator(rules, bits)
        result = evaluator.run(expression)
        if isinstance(result, Rational):
            residues = Residues(*(tuple(part.residues.tolist()) for part in result))
            number = evaluator.system.decode(result)
            return Value(number, not evaluator.real_operations or _is_short(number), residues)
        low, high = ends(result, bits)
        middle = (low + high) / 2
        places = 0 if low <= 0 <= high else decimal_places(middle, rules.decimals)
        scale = 10 ** (places + EXTRA_PLACES)
        nearest = Fraction(ceil(low * scale), scale)
        if nearest > high:  # no rounding boundary lies inside the interval
            return Value(middle, False, None)
    if (high - low) * 2 ** (bits // 2) > 1:
        raise Refusal("the value cannot be computed accurately enough")
    return Value(nearest, True, None)
