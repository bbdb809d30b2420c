"""Exact value → digits."""

from datetime import date
from fractions import Fraction
from typing import NamedTuple

from arb_calculator.expressions import MAX_ANSWER_CHARS, Form, Manner, Refusal
from arb_calculator.rules import ArithmeticRules, round_to

MINOR_PLACES = {"$": 2, "€": 2, "£": 2, "₹": 2, "¥": 0}
LONG_TAIL = 12  # significant decimals, past which a value is rounded as if it were endless
_TO_DECIMAL_COMMA = str.maketrans(".,", ",.")


class Spelled(NamedTuple):
    """A value without its sign, in each spelling that the block finishes. Its own is the first."""

    negative: bool
    spellings: tuple[str, ...]
    is_cut_short: bool = False  # nothing asked for its rounding, so a writer may prefer an exact form


def ending_places(value: Fraction) -> int | None:
    """The places after which the decimal expansion ends, or None if it does not."""
    rest, fives = value.denominator, 0
    twos = (rest & -rest).bit_length() - 1
    while rest % 5 == 0:
        rest, fives = rest // 5, fives + 1
    return max(twos, fives) if rest >> twos == 1 else None


def _leading_zeros(value: Fraction) -> int:
    zeros, scaled = 0, abs(value.numerator) * 10
    while 0 < scaled < value.denominator and zeros <= MAX_ANSWER_CHARS:
        zeros, scaled = zeros + 1, scaled * 10
    return zeros


def _significant_step(value: Fraction, digits: int) -> Fraction:
    whole_digits = len(str(int(abs(value)))) if abs(value) >= 1 else -_leading_zeros(value)
    return Fraction(10) ** (whole_digits - digits)


def endless_places(value: Fraction, manner: Manner, rules: ArithmeticRules) -> int:
    """The places of a value whose decimals do not end, money apart."""
    if manner.rounds:
        return ending_places(manner.step or _significant_step(value, manner.digits or 0)) or 0
    if rules.decimals is not None:
        return rules.decimals
    return rules.endless_decimals and rules.endless_decimals + _leading_zeros(value)


def _places(value: Fraction, ending: int | None, currency: str, form: Form, rules: ArithmeticRules) -> int:
    """The places of a value for which the text states no rounding. `ending` is None if it is endless."""
    minor = MINOR_PLACES.get(currency)
    if minor and ending == 1:
        ending = minor
    if rules.decimals is not None:
        return rules.decimals if ending is None else min(ending, rules.decimals)
    if minor is not None and abs(value) * 10**minor >= 1:
        if ending is None:
            return max(minor, form.price_places)
        return ending if form.price_places > minor else min(ending, minor)
    return endless_places(value, Manner(), rules) if ending is None else ending


def _stated(value: Fraction, manner: Manner, rules: ArithmeticRules) -> tuple[Fraction, int]:
    """The value rounded as the text asks, and the places that show it."""
    if manner.direction and value < 0:
        raise Refusal("up and down have two meanings below zero")
    step, mode = manner.step or _significant_step(value, manner.digits or 0), manner.direction or rules.nearest
    if rules.decimals is not None and step * 10**rules.decimals < 1:
        return round_to(value, Fraction(1, 10**rules.decimals), mode), rules.decimals
    rounded = round_to(value, step, mode)
    return rounded, endless_places(rounded, manner, rules)


def _decimal(value: Fraction, exact: bool, currency: str, form: Form, rules: ArithmeticRules) -> Spelled:
    if (value.numerator // value.denominator).bit_length() * 0.302 > MAX_ANSWER_CHARS:
        raise Refusal(f"the answer has more than {MAX_ANSWER_CHARS} digits")
    ending = ending_places(value) if exact else None
    if ending and rules.decimals is None and ending > max(form.places, LONG_TAIL + _leading_zeros(value)):
        ending = None
    if form.manner.rounds:
        rounded, places = _stated(value, form.manner, rules)
    else:
        places = ending if ending == 0 else _places(value, ending, currency, form, rules)
        rounded = value if places == ending else round_to(value, Fraction(1, 10**places), rules.rounding)
    digits = str(abs(rounded.numerator) * 10**places // rounded.denominator).rjust(places + 1, "0")
    if len(digits) > MAX_ANSWER_CHARS:
        raise Refusal(f"the answer has more than {MAX_ANSWER_CHARS} digits")
    whole, decimals = (digits[:-places], "." + digits[-places:]) if places else (digits, "")
    spellings: tuple[str, ...] = (whole + decimals, f"{int(whole):,}{decimals}")
    if form.in_json:
        spellings = spellings[:1]
    elif rules.decimal_comma:
        spellings = tuple(spelling.translate(_TO_DECIMAL_COMMA) for spelling in spellings)
    is_cut_short = ending is None and not currency and not form.manner.rounds
    return Spelled(rounded.numerator < 0, spellings[::-1] if form.grouped else spellings, is_cut_short)


def _time(seconds: int, manner: Manner) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    rest = f"{minutes:02}" + (f":{seconds % 60:02}" if seconds % 60 else "")
    if manner.notation == "duration":
        return f"{hours}:{rest}"
    return manner.layout.format(
        hour=hours % 24, of_twelve=hours % 12 or 12, rest=rest, half=manner.names[hours // 12 % 2]
    )


def _date(ordinal: int, manner: Manner) -> str:
    if not date(1600, 1, 1).toordinal() <= ordinal <= date.max.toordinal():
        raise Refusal("the date is outside the years 1600 to 9999")
    day = date.fromordinal(ordinal)
    return manner.layout.format(day=day.day, month=day.month, year=day.year, name=manner.names[day.month - 1])


def spell(value: Fraction, exact: bool, currency: str, form: Form, rules: ArithmeticRules) -> Spelled:
    manner = form.manner
    if manner.notation in ("date", "clock", "duration"):
        if value.denominator != 1:
            raise Refusal("the result falls between two days or seconds")
        return Spelled(False, ((_date if manner.notation == "date" else _time)(int(value), manner),))
    by_itself = form.in_fractions and exact and not (currency or manner.notation or manner.rounds)
    if manner.notation == "fraction" or (by_itself and rules.decimals is None):
        if not exact:
            raise Refusal("the value is no fraction")
        if value.denominator != 1:
            return Spelled(value < 0, (str(abs(value)),))
    return _decimal(value, exact, currency, form, rules)
