"""The exact sizes of units, in metres, kilograms, seconds, kelvins and bits.

The definitions are those of NIST Special Publication 811. Volumes are the US ones. A unit that has several sizes in
common use, such as the ton, the calorie or the kilobyte, is not here.
"""

from fractions import Fraction

from arb_calculator.expressions import Refusal

_INCH, _POUND, _LITER, _DAY = Fraction("0.0254"), Fraction("0.45359237"), Fraction(1, 1000), Fraction(86400)
_GALLON = 231 * _INCH**3
_PREFIXES = {"nano": -9, "micro": -6, "milli": -3, "centi": -2, "deci": -1, "": 0, "kilo": 3}
_METRIC = dict.fromkeys(("meter", "second", "watt", "joule", "pascal"), Fraction(1)) | {
    "gram": Fraction(1, 1000),
    "liter": _LITER,
}


def _multiples(size: Fraction, **counts: int) -> dict[str, Fraction]:
    return {name: size * count for name, count in counts.items()}


def _parts(size: Fraction, **counts: int) -> dict[str, Fraction]:
    return {name: size / count for name, count in counts.items()}


SIZES = {
    **{prefix + name: size * Fraction(10) ** n for name, size in _METRIC.items() for prefix, n in _PREFIXES.items()},
    **_multiples(_INCH, inch=1, foot=12, yard=36, furlong=7920, mile=63360),
    **_multiples(_POUND / 16, ounce=1, pound=16, stone=224),
    **_parts(_GALLON, gallon=1, quart=4, pint=8, cup=16, floz=128, tablespoon=256, teaspoon=768),
    **_multiples(Fraction(1), minute=60, hour=3600, tonne=1000, hectare=10_000, wh=3600, kwh=3_600_000),
    **_multiples(_DAY, day=1, week=7, fortnight=14),
    # Months have no fixed length, so these convert only into each other.
    **_multiples(Fraction(1), month=1, year=12, decade=120, century=1200),
    **_multiples(Fraction(1), bit=1, byte=8, kib=2**13, mib=2**23, gib=2**33, kpa=1000, atm=101_325),
    "acre": 43_560 * (12 * _INCH) ** 2,
    "psi": _POUND * Fraction("9.80665") / _INCH**2,
    "kelvin": Fraction(1),
    "celsius": Fraction(1),
    "fahrenheit": Fraction(5, 9),
}
# How many of its own degrees a scale's zero lies above absolute zero.
ZEROS = {"kelvin": Fraction(0), "celsius": Fraction("273.15"), "fahrenheit": Fraction("459.67")}


def constant(name: str) -> Fraction | None:
    """The value of "size of inch" or "zero of celsius", or None for any other kind of name."""
    kind, _, unit = name.partition(" of ")
    table = {"size": SIZES, "zero": ZEROS}.get(kind)
    if table is not None and unit not in table:
        raise Refusal(f"{unit} has no one exact size")
    return None if table is None else table[unit]
