"""Units: whether the quantities in an expression can be combined as written, and what the result is."""

from collections.abc import Iterable
from typing import NamedTuple

from .expressions import Expression, Number, Refusal, fold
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
    "multiple": "dozen",
}
MEASURES = {
    form: (unit.split("|")[0], family)
    for family, units in _FAMILIES.items()
    for unit in units.split()
    for spelling in unit.split("|")
    for form in (spelling, *([spelling + "s"] if len(spelling) > 1 else []))
}
RATES = {"mph": ("mile", "hour"), "kph": ("km", "hour"), "kmh": ("km", "hour"), "mpg": ("mile", "gallon")}
CONTAINERS = words(
    "pair pairs pack packs packet packets box boxes bag bags carton cartons case cases set sets"
)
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
    bare: Number | None = None  # the literal, if it has no unit at all
    counted_sum: bool = False  # things were added up, so the result is not a price

    @property
    def currency(self) -> str:
        """The currency of a result that is money."""
        found = [name for (name, _), power in self.powers.items() if name in CURRENCY_SIGNS and power > 0]
        return found[0] if found else ""

    def has(self, *names: str) -> bool:
        return any(power > 0 and name in names for (name, _), power in self.powers.items())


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
        return Unit({}, bare=number)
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
    return Unit(powers, noun=parts[0][0] if len(parts) == 1 and not powers else "")


def _families(measures: Iterable[Measure]) -> set[str]:
    return {family for _, family in measures}


def _sum(left: Unit, right: Unit) -> Unit:
    if left.percent != right.percent:
        other = right if left.percent else left
        if other.bare is None or other.bare.value != 1:
            raise Refusal("a percentage added to a number could be a share of that number")
        return Unit({})
    if left.powers and right.powers:
        shared = _families(left.powers) & _families(right.powers)
        differing = _families(left.powers.keys() ^ right.powers.keys())
        if not shared or shared & differing:
            raise Refusal("the units do not add up")
    for one, other in ((left, right), (right, left)):
        if one.powers and not other.powers:
            if other.noun.endswith("s") or one.has("dozen"):
                raise Refusal("the units do not add up")
        elif one.noun in CONTAINERS and other.noun.endswith("s") and other.noun not in CONTAINERS:
            raise Refusal("containers and their contents do not add up")
    powers = left.powers or right.powers
    counted = not powers and bool(left.noun or right.noun or left.counted_sum)
    return Unit(
        powers, left.percent, counted_sum=counted or bool(powers and "money" not in _families(powers))
    )


def _product(left: Unit, right: Unit, sign: int) -> Unit:
    other = {measure: sign * power for measure, power in right.powers.items()}
    powers = {measure: left.powers.get(measure, 0) + other.get(measure, 0) for measure in left.powers | other}
    cancelled = _families(measure for measure, power in powers.items() if power == 0)
    for first, first_power in left.powers.items():
        for second, second_power in other.items():
            family = first[1]
            if first == second or family != second[1] or family in cancelled or second in left.powers:
                continue
            # "8 hours * 5 days" and "4 quarters * $0.25" leave out a "per"; "km/h * minutes" needs converting.
            if first_power * second_power < 0 or family not in ("time", "money"):
                raise Refusal(f"{first[0]} and {second[0]} would need converting")
    percent = left.percent and right.percent == (sign > 0)
    return Unit({measure: power for measure, power in powers.items() if power}, percent)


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
    if any(operand.percent for operand in operands[:1]) or (
        name != "power" and any(o.powers for o in operands)
    ):
        raise Refusal(f"the unit of the result of {name} is unclear")
    return Unit(operands[0].powers if name == "power" else {})


def unit_of(expression: Expression) -> Unit:
    unit = fold(expression, _literal_unit, _combine)
    if unit.has("dozen"):
        raise Refusal("the result could be in dozens or in pieces")
    return unit
