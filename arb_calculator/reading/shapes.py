"""What only looks like a calculation: dates, ranges, scores, sizes and labels."""

import re

from arb_calculator.expressions import Refusal

from .labels import is_year
from .language import Language, classes_of
from .scanner import SIGNS, Lexeme
from .units import NO_UNIT

_DATE_OR_PHONE = re.compile(
    r"(?:1[5-9]|20)\d\d([-/])(?:1[0-2]|[1-9])\1(?:[12]\d|3[01]|[1-9])"
    r"|(?:[12]\d|3[01]|[1-9])([-/])(?:[12]\d|3[01]|[1-9])\2(?:19|20)\d\d"
    r"|(?:1[0-2]|[1-9])/(?:[12]\d|3[01]|[1-9])/[12]\d|(?:1-)?(?:\d{3}-|\(\d{3}\) ?)\d{3}-\d{4}|\d{3}-\d\d-\d{4}"
)
_MIXED_NUMBER = re.compile(r"(?<![^ ])[0-9]++-[1-9]/[1-9][0-9]?(?![^ ])(?=.* )|(?<= )[0-9]++-[1-9]/[1-9][0-9]?\Z")
_PASTED_EXPONENT = re.compile(r" [×x] 10-[0-9]")
_ENTRY = re.compile(r"(?:\A|\n)\W*([0-9]+) ?([-–x×]) ?\W?([0-9]+) ?= ?\W??(-?[0-9.]+|[A-Z]\b)[^\n]*\n\Z")
# n a whole number up to 31, m money, p a percentage, t days or weeks, g a number with separators.
_LOOK_ALIKES = {
    r"n/n[-+]t": "the fraction may be a date",
    r"m[-+]p\*n\Z": "the factor may belong to the percentage or to the sum",
    r"(?:\A|[-+])\(g\)(?:[-+]|\Z)": "an amount in brackets may be negative",
}
_MARKS = {**SIGNS, "open": "(", "close": ")"}


def _letter(lexeme: Lexeme) -> str:
    if lexeme.kind != "number":
        return _MARKS.get(lexeme.kind, "?")
    if lexeme.unit.money:
        return "m"
    if any(measure.name in ("day", "week") for measure, _ in lexeme.unit.powers):
        return "t"
    if lexeme.unit.percent:
        return "p"
    if "," in lexeme.text:
        return "g"
    return "n" if lexeme.text.isdigit() and lexeme.value < 32 else "?"


def _prices_a_container(run: list[Lexeme], language: Language) -> bool:
    """As in "24 socks * $3 per pair", where nothing counts the pairs."""
    counted = [lexeme.unit for lexeme in run if lexeme.unit.noun]
    if not counted or any(unit.holds for unit in counted):
        return False
    last_words = (lexeme.label.rpartition(" ")[2] for lexeme in run if lexeme.unit.money)
    return any("container" in classes_of(word, language) for word in last_words)


def check_look_alikes(run: list[Lexeme], above: str, starts_line: bool, language: Language) -> None:
    """These have another reading even where a question asks for them."""
    letters = "".join(map(_letter, run))
    for pattern, reason in _LOOK_ALIKES.items():
        if re.search(pattern, letters):
            raise Refusal(reason)
    if starts_line and run[0].text.isdigit() and run[0].unit is NO_UNIT and letters[1:2] == "-" and "m" in letters:
        raise Refusal("the first number may be a name")
    if len(run) == 3 and _prices_a_container(run, language):
        raise Refusal("the rate is for another unit")
    # Under "4x6 = $0.25" or "90-100 = A", a line of the same shape is an entry of a table too.
    if len(run) == 3 and (entry := _ENTRY.search(above[-200:])) and run[1].text == entry[2]:
        first, second = int(entry[1]), int(entry[3])
        if entry[4].rstrip(".") != str(first * second if entry[2] in "x×" else first - second):
            raise Refusal("the line above is no true equation")


def check_shape(written: str, run: list[Lexeme], in_prose: bool) -> None:
    """Refuse dates, ranges, scores and sizes, which only look like calculations. More of them come before "is"."""
    if _DATE_OR_PHONE.fullmatch(written):
        raise Refusal("this looks like a date or a phone number")
    if _PASTED_EXPONENT.search(written):
        raise Refusal("the exponent of ten may have lost its raising")
    if (
        is_year(run[0])
        and run[0].unit is NO_UNIT
        and run[1:]
        and run[1].text in "-–"
        and any(x.unit.money for x in run)
    ):
        raise Refusal("the first number may be a year")
    if _MIXED_NUMBER.search(written):
        raise Refusal("a hyphen before a fraction may join a mixed number")
    bracketed = len(run) == 5 and run[0].kind == "open"
    pair = run[1:-1] if bracketed else run
    if len(pair) == 3 and pair[0].kind == pair[2].kind == "number":
        _check_pair(*pair, in_prose=in_prose, bracketed=bracketed)
    signs = [lexeme for lexeme in run if lexeme.kind != "number"]
    if in_prose and signs and all(sign.text == "–" or (sign.text in "-/x×" and not sign.spaced) for sign in signs):
        raise Refusal("in a sentence this may be a score, a size or a fraction")


def _check_pair(first: Lexeme, sign: Lexeme, second: Lexeme, *, in_prose: bool, bracketed: bool) -> None:
    tight, en_dash, rising = not sign.spaced, sign.text == "–", first.value < second.value
    shared_unit = second.unit is not NO_UNIT and first.unit is NO_UNIT
    if sign.text == "/" and tight and shared_unit and not second.unit.percent and (rising or second.unit.powers):
        raise Refusal("a fraction of a unit is a quantity, not a calculation")
    if sign.text not in "-–":
        return
    if (tight or en_dash or bracketed) and (first.text + second.text).isdigit() and 1000 <= first.value <= 2100:
        span = second.value - (first.value % 100 if len(second.text) == 2 else first.value)
        if 0 < span <= (150 if en_dash or len(second.text) > 2 else 1):
            raise Refusal("this looks like a span of years")
    if rising and (in_prose or (tight and (en_dash or shared_unit))):
        raise Refusal("this looks like a range")
