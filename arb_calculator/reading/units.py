"""Units: whether the quantities in an expression can be combined as written, and what the result is."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from arb_calculator.expressions import ADD, SUBTRACT, Apply, Expression, Number, Refusal, fold

from .language import Measure


class Unit(NamedTuple):
    """The unit of a quantity. Things that are only counted, such as apples, have no `powers`."""

    powers: tuple[tuple[Measure, int], ...] = ()
    percent: bool = False
    noun: str = ""  # what a literal counts
    holds: bool = False  # that noun is a container
    each: bool = False  # a literal that applies to each of something
    letter: bool = False  # it is written as one letter, which may be a variable
    literal: Fraction | None = None  # the value, if the quantity is written as one number
    priceless: bool = False  # a sum of things or measures, which cannot be an amount of money
    clashes: tuple[tuple[Measure, Measure], ...] = ()  # such as hours and minutes, until a factor converts one

    @property
    def money(self) -> str:
        """The currency or coin of a result that is money."""
        return next((name for (name, family), power in self.powers if family == "money" and power > 0), "")


NO_UNIT, PERCENT = Unit(), Unit(percent=True)


class Quantity(NamedTuple):
    value: Fraction
    unit: Unit = NO_UNIT


# An expression in postfix order whose numbers still have their units.
Terms = tuple[Quantity | Apply, ...]
AS_PERCENT = Apply("as percent", 1)


def without_units(terms: Terms) -> Expression:
    return tuple(term if isinstance(term, Apply) else Number(term.value) for term in terms if term != AS_PERCENT)


def _families(measures: Iterable[Measure]) -> set[str]:
    return {family for _, family in measures}


def _is_multiple(unit: Unit) -> bool:
    return any(family == "multiple" and power > 0 for (_, family), power in unit.powers)


def _adds_to(one: Unit, other: Unit) -> bool:
    """A measure or a container does not add to things that are only counted, nor a rate to an amount."""
    if one.powers and not other.powers and (other.noun or _is_multiple(one)):
        return False
    return not (one.holds and other.noun and not other.holds) and not (one.each and not other.each and other.powers)


def _sum(left: Unit, right: Unit) -> Unit:
    if left.percent != right.percent:
        if (right if left.percent else left).literal != 1:
            raise Refusal("a percentage added to a number could be a share of that number")
        return NO_UNIT
    ours, theirs = dict(left.powers), dict(right.powers)
    shared = _families(ours) & _families(theirs)
    differ = not shared or shared & _families(measure for measure, _ in ours.items() ^ theirs.items())
    if (ours and theirs and differ) or not (_adds_to(left, right) and _adds_to(right, left)):
        raise Refusal("the units do not add up")
    if (
        left.literal
        and left.literal < 25
        and right == Unit(literal=right.literal or Fraction(0))
        and _families(ours) - {"money"}
    ):
        raise Refusal("the second number may be in a smaller unit")
    powers = left.powers or right.powers
    priceless = "money" not in _families(ours | theirs) and bool(powers or left.noun or right.noun or left.priceless)
    return Unit(powers, left.percent, priceless=priceless, clashes=left.clashes + right.clashes)


def _product(left: Unit, right: Unit, sign: int) -> Unit:
    ours, theirs = dict(left.powers), {measure: sign * power for measure, power in right.powers}
    powers = {measure: ours.get(measure, 0) + theirs.get(measure, 0) for measure in ours | theirs}
    powers = {measure: power for measure, power in powers.items() if power}
    converted = _families((ours | theirs).keys() - powers.keys())
    clashes = [*left.clashes, *right.clashes]
    for first, second in product(ours.keys() - theirs.keys(), theirs.keys() - ours.keys()):
        # "8 hours * 5 days" and "4 quarters * $0.25" only leave out a "per".
        implied_rate = ours[first] * theirs[second] > 0 and first.family in ("time", "money")
        if first.family == second.family and first.family not in converted and not implied_rate:
            clashes.append((first, second))
    percent = left.percent and right.percent == (sign > 0)
    kept = tuple({pair for pair in clashes if powers.keys() >= set(pair)})
    return Unit(tuple(sorted(powers.items())), percent, clashes=kept)


def _combine(name: str, operands: list[Unit]) -> Unit:
    if name in ("add", "subtract", "min", "max", "median"):
        unit = operands[0]
        for operand in operands[1:]:
            unit = _sum(unit, operand)
        return unit
    if name in ("multiply", "divide"):
        return _product(operands[0], operands[1], 1 if name == "multiply" else -1)
    if name in ("negate", "abs", "positive") or (name in ("round", "floor", "ceil") and not operands[0].percent):
        return operands[0]
    if name == AS_PERCENT.name:
        return Unit(percent=True, clashes=operands[0].clashes)
    if name == "power" and (operands[1].powers or operands[1].noun):
        raise Refusal("an exponent has a unit")
    if any(operand.percent for operand in operands[:1]) or (name != "power" and any(o.powers for o in operands)):
        raise Refusal(f"the unit of the result of {name} is unclear")
    return operands[0]._replace(noun="", literal=None) if name == "power" else NO_UNIT


def unit_of(terms: Terms) -> Unit:
    if all(term.unit is NO_UNIT if isinstance(term, Quantity) else term != AS_PERCENT for term in terms):
        return NO_UNIT
    units = {term.unit for term in terms if isinstance(term, Quantity)}
    if len({unit.powers for unit in units}) > 1 and any(unit.letter for unit in units) and {ADD, SUBTRACT} & {*terms}:
        raise Refusal("a letter may be a variable and not a unit")
    unit = fold(terms, lambda quantity: quantity.unit._replace(literal=quantity.value), _combine)
    if unit.clashes:
        first, second = min(unit.clashes)
        raise Refusal(f"{first.name} and {second.name} would need converting")
    if sum(measure.name in "$€£¥₹" and power > 0 for measure, power in unit.powers) > 1:
        raise Refusal("the result could be in either currency")
    periods = {measure.name for measure, power in unit.powers if power > 0} & {"day", "week", "month"}
    if periods and unit.money and any(each.percent for each in units):
        raise Refusal("the rate may be a yearly one")
    left = {measure.family for measure, _ in unit.powers} | {measure.name for measure, _ in unit.powers}
    if {"data", "bandwidth"} <= left or {"power", "minute"} <= left or ("dozen" in left and any(u.noun for u in units)):
        raise Refusal("the rate is for another unit")
    if _is_multiple(unit):
        raise Refusal("the result could be in dozens or in pieces")
    return unit
