"""Units: whether the quantities in an expression can be combined as written, and what the result is."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from arb_calculator.expressions import ADD, SUBTRACT, Expression, Number, Refusal, fold, literal

from .lexicon import CURRENCY_SIGNS, words

# Units by family. Spellings of one unit are joined by "|", and each also has a plural in "s".
_FAMILIES = {
    "time": "nanosecond|ns microsecond millisecond|ms second|sec|s minute|min hour|hr|h day|night week|wk "
    "fortnight month|mo year|yr decade century|centuries semester",
    "length": "nanometer|nm micrometer|micron millimeter|millimetre|mm centimeter|centimetre|cm decimeter|dm "
    "meter|metre|m kilometer|kilometre|km inch|inches|in foot|feet|ft yard|yd mile|mi furlong fathom league",
    "area": "acre hectare|ha",
    "mass": "microgram|mcg milligram|mg gram|g kilogram|kilo|kg ton|tonne ounce|oz pound|lb stone",
    "volume": "milliliter|millilitre|ml|cc centiliter|cl deciliter|dl liter|litre|l teaspoon|tsp "
    "tablespoon|tbsp cup pint|pt quart|qt gallon|gal",
    "money": "$|dollar|usd|buck €|euro|eur £|gbp ¥|yen ₹|rupee|rs peso franc yuan cent|¢|penny|pennies|pence "
    "nickel dime quarter",
    "data": "bit byte kilobyte|kb megabyte|mb gigabyte|gb terabyte|tb kib mib gib",
    "bandwidth": "bps kbps mbps gbps",
    "angle": "°|degree|deg radian|rad",
    "temperature": "celsius|°c fahrenheit|°f kelvin",
    "power": "watt kilowatt|kw megawatt|mw horsepower|hp",
    "energy": "joule kilojoule|kj calorie|cal kilocalorie|kcal wh kwh",
    "frequency": "hertz|hz khz mhz ghz",
    "voltage": "volt millivolt|mv kilovolt|kv",
    "current": "amp|ampere milliamp|ma",
    "pressure": "pascal|pa kpa psi atm",
    "multiple": "dozen score gross ones twos fives tens twenties fifties",
}
MEASURES = {
    form: (unit.split("|")[0], family)
    for family, units in _FAMILIES.items()
    for unit in units.split()
    for spelling in unit.split("|")
    for form in (spelling, *([spelling + "s"] if len(spelling) > 1 else []))
}
RATES = {"mph": ("mile", "hour"), "kph": ("km", "hour"), "kmh": ("km", "hour"), "mpg": ("mile", "gallon")}
CONTAINERS = words("pair pairs pack packs packet packets box boxes bag bags carton cartons crate crates")
PER_WORDS = words("/ per a an each every")
PREPOSITIONS = words("in into to of for on at from with by")
POWER_WORDS = {"square": 2, "sq": 2, "cubic": 3, "cu": 3, "²": 2, "³": 3}
PERCENT = "%"

Measure = tuple[str, str]  # the unit and its family


class Unit(NamedTuple):
    """The unit of a quantity. Things that are only counted, such as apples, have no entry in `powers`."""

    powers: dict[Measure, int]
    percent: bool = False
    noun: str = ""  # what a literal counts
    literal: Number | None = None  # if the quantity is written as one
    priceless: bool = False  # a sum of things or measures, which cannot be an amount of money
    clashes: tuple[tuple[Measure, Measure], ...] = ()  # such as hours and minutes, until a factor converts one

    @property
    def currency(self) -> str:
        """The currency of a result that is money."""
        found = [name for (name, _), power in self.powers.items() if name in CURRENCY_SIGNS and power > 0]
        return found[0] if found else ""

    @property
    def in_cents(self) -> bool:
        return self.powers.get(MEASURES["cent"], 0) > 0 and not self.currency


def _measure(part: list[str]) -> tuple[Measure | None, int]:
    """The measure named at the start of some words, and its power."""
    power = next((POWER_WORDS[word] for word in part if word in POWER_WORDS), 1)
    part = [word for word in part if word not in POWER_WORDS]
    if len(part) > 1 and MEASURES.get(part[0]) == MEASURES["°"] and "°" + part[1][0] in MEASURES:
        return MEASURES["°" + part[1][0]], 1
    for word in part[:3]:
        if word in PREPOSITIONS and part != ["in"]:
            break
        if word in MEASURES:
            return MEASURES[word], power
    return None, power


def _literal_unit(number: Number) -> Unit:
    if not number.label:
        return Unit({}, literal=number)
    if PERCENT in number.label:
        return Unit({}, percent=True)
    parts: list[list[str]] = [[]]
    for word in number.label:
        if word in RATES:
            parts[-1].append(RATES[word][0])
            parts.append([RATES[word][1]])
        elif word in PER_WORDS:
            parts.append([])
        else:
            parts[-1].append(word)
    powers: dict[Measure, int] = {}
    for index, part in enumerate(parts):
        measure, power = _measure(part)
        if measure:
            powers[measure] = powers.get(measure, 0) + (-power if index else power)
    return Unit(powers, noun=parts[0][0] if len(parts) == 1 and not powers else "", literal=number)


def _families(measures: Iterable[Measure]) -> set[str]:
    return {family for _, family in measures}


def _is_multiple(unit: Unit) -> bool:
    return any(family == "multiple" and power > 0 for (_, family), power in unit.powers.items())


def _check_terms(one: Unit, other: Unit) -> None:
    """Refuse to add a measure or a container to things that are only counted."""
    if one.powers and not other.powers and (other.noun.endswith("s") or _is_multiple(one)):
        raise Refusal("the units do not add up")
    if one.noun in CONTAINERS and other.noun and other.noun not in CONTAINERS:
        raise Refusal("containers and their contents do not add up")


def _sum(left: Unit, right: Unit) -> Unit:
    if left.percent != right.percent:
        other = right if left.percent else left
        if other.literal != literal(1):
            raise Refusal("a percentage added to a number could be a share of that number")
        return Unit({})
    if left.powers and right.powers:
        shared = _families(left.powers) & _families(right.powers)
        differing = _families(left.powers.keys() ^ right.powers.keys())
        areas = {measure for measure, _ in left.powers.items() ^ right.powers.items() if measure[1] == "length"}
        if not shared or shared & (differing | _families(areas)):
            raise Refusal("the units do not add up")
    if left.literal and right.literal and not right.literal.label and _families(left.powers) - {"money"}:
        raise Refusal("the second number may be in a smaller unit")
    _check_terms(left, right)
    _check_terms(right, left)
    powers = left.powers or right.powers
    priceless = "money" not in _families(powers) and bool(powers or left.noun or right.noun or left.priceless)
    return Unit(powers, left.percent, priceless=priceless, clashes=left.clashes + right.clashes)


def _product(left: Unit, right: Unit, sign: int) -> Unit:
    other = {measure: sign * power for measure, power in right.powers.items()}
    powers = {measure: left.powers.get(measure, 0) + other.get(measure, 0) for measure in left.powers | other}
    powers = {measure: power for measure, power in powers.items() if power}
    converted = _families((left.powers | other).keys() - powers.keys())
    clashes = [*left.clashes, *right.clashes]
    for first, second in product(left.powers.keys() - other.keys(), other.keys() - left.powers.keys()):
        # "8 hours * 5 days" and "4 quarters * $0.25" only leave out a "per".
        implied_rate = left.powers[first] * other[second] > 0 and first[1] in ("time", "money")
        if first[1] == second[1] and first[1] not in converted and not implied_rate:
            clashes.append((first, second))
    percent = left.percent and right.percent == (sign > 0)
    return Unit(powers, percent, clashes=tuple({pair for pair in clashes if powers.keys() >= set(pair)}))


def _combine(name: str, operands: list[Unit]) -> Unit:
    if name in ("add", "subtract"):
        return _sum(*operands)
    if name in ("multiply", "divide"):
        return _product(operands[0], operands[1], 1 if name == "multiply" else -1)
    if name in ("negate", "abs"):
        return operands[0]
    if name == "as percent":
        return Unit({}, percent=True)
    if name == "power" and (operands[1].powers or operands[1].noun):
        raise Refusal("an exponent has a unit")
    if any(operand.percent for operand in operands[:1]) or (name != "power" and any(o.powers for o in operands)):
        raise Refusal(f"the unit of the result of {name} is unclear")
    return operands[0]._replace(noun="", literal=None) if name == "power" else Unit({})


def _check_letters(expression: Expression) -> None:
    """A unit of one letter may be a variable, as in "2m + 55", or a multiple, as in "$2m"."""
    labels = [item.label for item in expression if isinstance(item, Number)]
    lettered = [label for label in labels if len(label) == 1 and label[0].isalpha() and len(label[0]) == 1]
    priced = any(len(label) > 1 and label[0] in CURRENCY_SIGNS and label[1] == "m" for label in labels)
    if priced or (lettered and not all(labels) and (ADD in expression or SUBTRACT in expression)):
        raise Refusal("a letter may be a variable and not a unit")


def unit_of(expression: Expression) -> Unit:
    _check_letters(expression)
    unit = fold(expression, _literal_unit, _combine)
    if unit.clashes:
        (first, _), (second, _) = min(unit.clashes)
        raise Refusal(f"{first} and {second} would need converting")
    if _is_multiple(unit):
        raise Refusal("the result could be in dozens or in pieces")
    return unit
