"""Exact value → digits."""

from collections.abc import Callable
from fractions import Fraction

from arb_calculator.expressions import MAX_ANSWER_CHARS, Refusal

CENT = Fraction(1, 100)
HALF = Fraction(1, 2)

# Whether a magnitude rounds away from zero, from the digits kept, the part cut off and the sign.
_ROUNDS_AWAY: dict[str, Callable[[int, Fraction, bool], bool]] = {
    "half_up": lambda kept, rest, negative: rest >= HALF,
    "half_down": lambda kept, rest, negative: rest > HALF,
    "half_even": lambda kept, rest, negative: rest > HALF or (rest == HALF and kept % 2 == 1),
    "down": lambda kept, rest, negative: False,
    "up": lambda kept, rest, negative: rest > 0,
    "floor": lambda kept, rest, negative: rest > 0 and negative,
    "ceiling": lambda kept, rest, negative: rest > 0 and not negative,
}


def ending_places(value: Fraction) -> int | None:
    """The places after which the decimal expansion ends, or None if it does not."""
    rest, fives = value.denominator, 0
    twos = (rest & -rest).bit_length() - 1
    while rest % 5 == 0:
        rest, fives = rest // 5, fives + 1
    return max(twos, fives) if rest >> twos == 1 else None


def decimal_places(value: Fraction, decimals: int) -> int:
    """The places that show `decimals` decimals, or as many significant digits where that is more."""
    zeros, scaled = 0, abs(value.numerator) * 10
    while decimals and 0 < scaled < value.denominator and zeros <= MAX_ANSWER_CHARS:
        zeros, scaled = zeros + 1, scaled * 10
    return decimals + zeros


def spell(value: Fraction, *, exact: bool, money: bool, decimals: int, rounding: str) -> str:
    """The value in plain digits, with a minus sign where due."""
    places = ending_places(value) if exact else None
    if places is None:
        places = 2 if money and abs(value) >= CENT else decimal_places(value, decimals)
    elif money and places == 1:
        places = 2
    if places + int(abs(value)).bit_length() * 0.302 > MAX_ANSWER_CHARS:
        raise Refusal(f"the answer has more than {MAX_ANSWER_CHARS} digits")
    kept, rest = divmod(abs(value) * 10**places, 1)
    kept += _ROUNDS_AWAY[rounding](kept, rest, value < 0)
    digits = str(kept).rjust(places + 1, "0")
    sign = "-" if value < 0 and kept else ""
    return sign + (f"{digits[:-places]}.{digits[-places:]}" if places else digits)


def group_thousands(digits: str) -> str:
    whole, point, fraction = digits.partition(".")
    return f"{int(whole):,}{point}{fraction}"
