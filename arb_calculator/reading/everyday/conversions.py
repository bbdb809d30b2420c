"""Quantities in another unit. Computing supplies each unit's size."""

from collections import Counter
from fractions import Fraction

from arb_calculator.expressions import ADD, DIVIDE, MULTIPLY, NEGATE, POWER, SUBTRACT, Apply, Refusal, fold
from arb_calculator.reading.language import Language, Measure, classes_of
from arb_calculator.reading.units import Quantity, Terms

Powers = tuple[tuple[Measure, int], ...]

_LENGTHS = {"length": 1, "area": 2, "volume": 3}
_CALENDAR = ("month", "year", "decade", "century")
_OUNCE, _FLUID_OUNCE = Measure("ounce", "mass"), Measure("floz", "volume")


def powers_named(words: list[str], language: Language) -> Powers:
    """The unit that words such as "square feet" or "km / h" name."""
    powers: Counter[Measure] = Counter()
    sign = power = 1
    for place, word in enumerate(words):
        classes, measure = classes_of(word, language), language.measures.get(word)
        if measure and measure.family == "angle" and place + 1 < len(words):
            continue  # "degrees Celsius"
        if not classes.isdisjoint(("square", "cubic")):
            power = 3 if "cubic" in classes else 2
        elif "per" in classes and powers and sign > 0:
            sign = -1
        elif word in language.rates and not powers:
            powers.update(dict(zip(map(language.measures.__getitem__, language.rates[word]), (1, -1), strict=True)))
        elif (measure := measure or language.measures.get("°" + word)) and len(powers) == (sign < 0):
            powers[measure], power = sign * power, 1
        else:
            raise Refusal(f"{word!r} names no unit")
    if power != 1 or not powers or (sign < 0 and len(powers) < 2):
        raise Refusal("the unit is incomplete")
    return tuple(powers.items())


def _dimension(powers: Powers) -> dict[str, int]:
    dimension: Counter[str] = Counter()
    for (name, family), power in powers:
        base = "length" if family in _LENGTHS else "calendar" if name in _CALENDAR else family
        dimension[name if family == "money" else base] += power * _LENGTHS.get(family, 1)
    return {base: power for base, power in dimension.items() if power}


def _combined(name: str, operands: list[dict[str, int]]) -> dict[str, int]:
    if name in ("multiply", "divide"):
        dimension = Counter(operands[0])
        (dimension.update if name == "multiply" else dimension.subtract)(operands[1])
        return {base: power for base, power in dimension.items() if power}
    if name in ("add", "subtract", "negate") and operands[0] == operands[-1]:
        return operands[0]
    if any(operands):
        raise Refusal("the units do not add up")
    return {}


def _times_size(powers: Powers, sign: int) -> Terms:
    return tuple(
        term
        for (name, family), power in powers
        if family != "money"
        for term in (Apply(f"size of {name}", 0), Quantity(Fraction(sign * power)), POWER, MULTIPLY)
    )


def _temperature(terms: Terms, target: Measure) -> Terms:
    first, *rest = terms
    if not isinstance(first, Quantity) or rest not in ([], [NEGATE]):
        raise Refusal("only one temperature can be converted")
    source = first.unit.powers[0][0].name
    kelvins = (
        Quantity(first.value),
        *rest,
        Apply(f"zero of {source}", 0),
        ADD,
        Apply(f"size of {source}", 0),
        MULTIPLY,
    )
    return (*kelvins, Apply(f"size of {target.name}", 0), DIVIDE, Apply(f"zero of {target.name}", 0), SUBTRACT)


def converted(terms: Terms, target: Powers, is_liquid: bool = False) -> Terms:
    """How many of the target unit the terms come to. Beside a volume, a liquid's ounces are fluid ones."""
    quantities = [term for term in terms if isinstance(term, Quantity)]
    every = [power for quantity in quantities for power in quantity.unit.powers] + list(target)
    families = {measure.family for measure, _ in every}
    if "money" in {measure.family for measure, _ in target} or any(quantity.unit.percent for quantity in quantities):
        raise Refusal("money and percentages are not converted")
    is_fluid = (
        is_liquid
        and "volume" in families
        and all(measure == _OUNCE for measure, _ in every if measure.family == "mass")
    )

    def meant(powers: Powers) -> Powers:
        return tuple((_FLUID_OUNCE if is_fluid and measure == _OUNCE else measure, power) for measure, power in powers)

    if fold(terms, lambda quantity: _dimension(meant(quantity.unit.powers)), _combined) != _dimension(meant(target)):
        raise Refusal("the units measure different things")
    if "temperature" in families:
        if [power for _, power in every] != [1, 1]:
            raise Refusal("only one temperature can be converted")
        return _temperature(terms, target[0][0])
    if all(quantity.unit.powers in ((), target) for quantity in quantities):
        return tuple(term if isinstance(term, Apply) else Quantity(term.value) for term in terms)
    in_base_units = (
        part
        for term in terms
        for part in (
            (term,) if isinstance(term, Apply) else (Quantity(term.value), *_times_size(meant(term.unit.powers), 1))
        )
    )
    return (*in_base_units, *_times_size(meant(target), -1))
