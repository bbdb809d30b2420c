"""Expression → residues → value. Whatever is rational is computed in the residue core."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from math import ceil, isinf
from typing import NamedTuple

from arb_calculator.expressions import MAX_EXPONENT, Body, Expression, Number, Refusal, fold
from arb_calculator.rules import DEFAULT_PRIMES, ArithmeticRules, round_to

from . import decoded
from .limits import at_edge, stand_in
from .measures import constant
from .reals import Interval, apply, bounded, enclose, ends, integer_power, rough_value
from .residues import OutOfRange, Rational, residue_system

PRECISIONS = (512, 4096)  # bits; the second is needed only next to a short decimal, as for sin(30°)
EXTRA_PLACES = 20  # a real result that ends within this many places after the rounding is written whole
MAX_REAL_OPERATIONS = 100
# Without a value beyond these, what lies within 4,096 bits of a short decimal is taken to be that decimal.
_EXTREME, _SATURATED = 2.0**128, 8.0
MAX_FORMULA_PLACES = 12  # a longer exact result of a formula is rounded: its tail comes from fitted constants

Operand = Rational | Interval | float  # a float is a signed zero or an infinity, and only inside a formula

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

    def __init__(self, rules: ArithmeticRules, formulas: Mapping[str, Body], bits: int) -> None:
        self.system = residue_system(rules.primes, not rules.strict)
        self.formulas = formulas
        self.bits = bits
        self.nearest = rules.nearest
        self.real_operations = 0
        self.saw_extreme = False

    def run(self, expression: Expression, arguments: Mapping[str, Operand] | None = None) -> Operand:
        def on_number(number: Number) -> Operand:
            try:
                return self.system.encode(number.value)
            except OutOfRange:
                if arguments is None:
                    raise
                return enclose(number.value, self.bits)

        def on_apply(name: str, operands: list[Operand]) -> Operand:
            if arguments is not None:
                return arguments[name] if name in arguments and not operands else self._in_formula(name, operands)
            if formula := self.formulas.get(name):
                self._count()
                result = self.run(formula.expression, dict(zip(formula.parameters, operands, strict=True)))
                if isinstance(result, float) and isinf(result):
                    raise Refusal("the formula is infinite there")
                return self._ordinary(result)
            exact = self._rational(name, operands)
            if exact is None:
                self._count()
            return exact or self._real(name, operands)

        return fold(expression, on_number, on_apply)

    def _in_formula(self, name: str, operands: list[Operand]) -> Operand:
        if (limit := at_edge(name, list(map(self._stand_in, operands)))) is not None:
            return self.system.encode(Fraction(limit)) if abs(limit) == 1 else limit
        operands = list(map(self._ordinary, operands))
        try:
            return self._rational(name, operands) or self._real(name, operands)
        except OutOfRange:  # Fitted constants have 17 digits each, so a formula soon outgrows any range.
            return self._real(name, operands)

    def _stand_in(self, operand: Operand) -> float:
        if isinstance(operand, float):
            return operand
        return stand_in(self.system.decode(operand) if isinstance(operand, Rational) else rough_value(operand))

    def _ordinary(self, operand: Operand) -> Operand:
        """Zero loses its sign. An infinity that `at_edge` left goes on as an interval, as in atan(∞) or min(∞, 2)."""
        if not isinstance(operand, float):
            return operand
        return enclose(Fraction(1), self.bits) * operand if operand else self.system.encode(Fraction(0))

    def _rational(self, name: str, operands: list[Operand]) -> Rational | None:
        exact = [operand for operand in operands if isinstance(operand, Rational)]
        if len(exact) < len(operands):
            return None
        if name in ("add", "subtract", "multiply", "divide", "negate"):
            return getattr(self.system, name)(*exact)
        if name in decoded.OPERATIONS:
            return self.system.encode(Fraction(decoded.OPERATIONS[name](*map(self.system.decode, exact))))
        if name == "round" and (places := self._integer_exponent(operands[1])) is not None:
            return self.system.encode(round_to(self.system.decode(exact[0]), Fraction(10) ** -places, self.nearest))
        if not operands and (value := constant(name)) is not None:
            return self.system.encode(value)
        if name == "power" and (exponent := self._integer_exponent(operands[1])) is not None:
            try:
                return self.system.power(exact[0], exponent)
            except OutOfRange:  # Compound interest has a long tail, which is rounded anyway.
                if self.system.decode(exact[0]).denominator == 1:
                    raise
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
        exponent = self._integer_exponent(operands[1]) if name == "power" else None
        result = apply(name, intervals, self.bits) if exponent is None else integer_power(intervals[0], exponent)
        if self.bits == PRECISIONS[-1]:
            largest = _SATURATED if name in ("tanh", "erf") else _EXTREME
            sizes = [abs(rough_value(interval)) for interval in (*intervals, result)]
            self.saw_extreme |= any(0 < size < 1 / _EXTREME or size > largest for size in sizes)
        return result

    def _integer_exponent(self, operand: Operand) -> int | None:
        if not isinstance(operand, Rational):
            return None
        exponent = self.system.decode(operand)
        if abs(exponent) > MAX_EXPONENT:
            raise Refusal(f"an exponent is above {MAX_EXPONENT:,}")
        return exponent.numerator if exponent.denominator == 1 else None


def _is_short(number: Fraction) -> bool:
    return (number * 10**MAX_FORMULA_PLACES).denominator == 1


def evaluate(
    expression: Expression, rules: ArithmeticRules, formulas: Mapping[str, Body], places_of: Callable[[Fraction], int]
) -> Value:
    """`places_of` gives the decimal places to which a value will be rounded."""
    for bits in PRECISIONS:
        evaluator = _Evaluator(rules, formulas, bits)
        result = evaluator.run(expression)
        if isinstance(result, Rational):
            residues = Residues(*(tuple(part.residues.tolist()) for part in result))
            number = evaluator.system.decode(result)
            return Value(number, not evaluator.real_operations or _is_short(number), residues)
        low, high = ends(bounded(result), bits)
        middle = (low + high) / 2
        places = 0 if low <= 0 <= high else places_of(middle)
        scale = 10 ** (places + EXTRA_PLACES)
        nearest = Fraction(ceil(low * scale), scale)
        if nearest > high:  # no rounding boundary lies inside the interval
            return Value(middle, False, None)
    # The side of `nearest` on which the value lies is unknown, and matters where the rounding turns.
    turns = (nearest * 10**places).denominator == (2 if rules.rounding.startswith("half") else 1)
    if (high - low) * 2 ** (bits // 2) > 1 or (evaluator.saw_extreme and (turns or not nearest)):
        raise Refusal("the value cannot be computed accurately enough")
    return Value(nearest, not evaluator.saw_extreme, None)
