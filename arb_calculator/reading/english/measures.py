"""English names of units."""

from arb_calculator.reading.language import Measure

# Spellings of one unit are joined by "|", with "_" for a space, and each also has a plural in "s".
_FAMILIES = {
    "time": "nanosecond|ns microsecond millisecond|ms second|sec|s minute|min hour|hr|h day|night week|wk "
    "fortnight month|mo year|yr decade century|centuries semester",
    "length": "nanometer|nm micrometer|micron millimeter|millimetre|mm centimeter|centimetre|cm decimeter|dm "
    "meter|metre|m kilometer|kilometre|km inch|inches|in foot|feet|ft yard|yd mile|mi furlong fathom league",
    "area": "acre hectare|ha",
    "mass": "microgram|mcg milligram|mg gram|g kilogram|kilo|kg ton tonne|metric_ton ounce|oz pound|lb stone",
    "volume": "milliliter|millilitre|ml|cc centiliter|cl deciliter|dl liter|litre|l teaspoon|tsp "
    "tablespoon|tbsp|tbs floz|fl_oz|fluid_ounce cup|us_cup "
    "pint|pt|us_pint quart|qt|us_quart gallon|gal|us_gallon",
    "money": "$|dollar|usd|buck €|euro|eur £|gbp ¥|yen ₹|rupee|rs peso franc yuan cent|¢|penny|pennies|pence "
    "nickel dime quarter",
    "data": "bit byte kilobyte|kb megabyte|mb gigabyte|gb terabyte|tb kib mib gib",
    "bandwidth": "bps kbps mbps gbps",
    "angle": "°|degree|deg radian|rad",
    "temperature": "celsius|°c|centigrade fahrenheit|°f kelvin",
    "power": "watt kilowatt|kw megawatt|mw horsepower|hp",
    "energy": "joule kilojoule|kj calorie|cal kilocalorie|kcal wh kwh",
    "frequency": "hertz|hz khz mhz ghz",
    "voltage": "volt millivolt|mv kilovolt|kv",
    "current": "amp|ampere milliamp|ma",
    "pressure": "pascal|pa kpa psi atm",
    "multiple": "dozen score gross ones twos fives tens twenties fifties",
}
MEASURES = {
    form: Measure(unit.split("|")[0], family)
    for family, units in _FAMILIES.items()
    for unit in units.split()
    for spelling in unit.replace("_", " ").split("|")
    for form in (spelling, *([spelling + "s"] if len(spelling) > 1 else []))
}
RATES = {"mph": ("mile", "hour"), "kph": ("km", "hour"), "kmh": ("km", "hour"), "mpg": ("mile", "gallon")}
