"""Dates and clock times. A date's value is its ordinal, and a time's the seconds since midnight."""

import re
from dataclasses import replace
from datetime import date
from fractions import Fraction
from functools import cache

from arb_calculator.expressions import ADD, NEGATE, SUBTRACT, Apply, Manner, Refusal
from arb_calculator.reading.language import Language, Measure, any_of
from arb_calculator.reading.scanner import Lexeme
from arb_calculator.reading.units import Quantity, Terms, Unit

from .conversions import converted

DAY, MONTH, SECOND = (((Measure(name, "time"), 1),) for name in ("day", "month", "second"))
_DAY_SECONDS = 24 * 3600
_ISO = "{year}-{month:02}-{day:02}"
_YEAR = "(?:1[6-9]|2[0-9])[0-9]{2}"
_TWELVE_HOURS, _CERTAIN_HOURS, _ANY_HOURS = "{of_twelve}:{rest} {half}", "{hour:02}:{rest}", "{hour}:{rest}"


@cache
def _pattern(language: Language) -> re.Pattern[str]:
    everyday, day = language.everyday, "[0-9]{1,2}"
    name = rf"(?:{any_of(everyday.months)}|(?:{any_of(month[:3] for month in everyday.months)})t?\.?)"
    half = "|".join(r"\.?".join(half) + r"(?:\.(?! [A-Z]))?" for half in everyday.halves)
    return re.compile(
        rf"(?i)(?<![\w.,:/$])(?:(?P<iso>{_YEAR}-[01][0-9]-[0-3][0-9])|(?P<slashes>{day}(?P<bar>[/.]){day}(?P=bar){_YEAR})"
        rf"|(?P<day_first>{day}(?:[a-z]{{2}}(?: [a-z]{{2}})?)? {name},? {_YEAR})"
        rf"|(?P<month_first>{name} {day}(?:[a-z]{{2}})?,? {_YEAR})"
        rf"|(?P<clock>{day}(?::[0-5][0-9]){{0,2}} ?(?P<half>{half})|{day}(?::[0-5][0-9]){{1,2}})"
        rf"|(?P<named>{any_of(everyday.clock_words)}))(?!\w|[.,:/][0-9])"
    )


@cache
def _cue(language: Language) -> re.Pattern[str]:
    """Far quicker than the pattern, and in every text that it matches."""
    initials = "".join(half[0] + half[0].upper() for half in language.everyday.halves)
    return re.compile(rf"[0-9](?:[0-9]{{3}}|:| ?[{initials}]\.?[a-zA-Z]\b)|{any_of(language.everyday.clock_words)}")


def _date(match: re.Match[str], language: Language) -> tuple[int, str]:
    numbers = [int(number) for number in re.findall("[0-9]+", match[0])]
    if match["iso"]:
        return date(*numbers).toordinal(), _ISO
    if match["slashes"]:
        month, day = sorted(numbers[:2])
        if month < day <= 12:
            raise ValueError("the day and the month could be swapped")
        return date(numbers[2], month, day).toordinal(), _ISO
    starts = [month[:3].lower() for month in language.everyday.months]
    month = starts.index(re.findall("[a-z]{3,}", match[0].lower())[0][:3]) + 1
    layout = "{day} {name} {year}" if match["day_first"] else "{name} {day}, {year}"
    return date(numbers[1], month, numbers[0]).toordinal(), layout


def _clock(match: re.Match[str], language: Language) -> tuple[int, str]:
    if match["named"]:
        return language.everyday.clock_words[match[0].lower()] * 3600, _TWELVE_HOURS
    hours, minutes, seconds = [*map(int, re.findall("[0-9]+", match[0])), 0, 0][:3]
    if hours > 24 or (match["half"] and not 1 <= hours <= 12):
        raise ValueError("there is no such hour")
    layout = _CERTAIN_HOURS if hours > 12 or match[0][0] == "0" else _ANY_HOURS
    if match["half"]:
        is_late = match["half"].lower().replace(".", "") == language.everyday.halves[1]
        hours, layout = hours % 12 + 12 * is_late, _TWELVE_HOURS
    return (hours * 60 + minutes) * 60 + seconds, layout


def fold_times(lexemes: list[Lexeme], line: str, language: Language) -> list[Lexeme]:
    """Make each date and clock time one lexeme."""
    folded, taken = list[Lexeme](), 0
    if not _cue(language).search(line):
        return lexemes
    for match in _pattern(language).finditer(line, lexemes[0].start if lexemes else len(line)):
        kind, read = ("clock", _clock) if match["clock"] or match["named"] else ("date", _date)
        while taken < len(lexemes) and lexemes[taken].start < match.start():
            folded.append(lexemes[taken])
            taken += 1
        if taken == len(lexemes) or lexemes[taken].start > match.start():
            continue
        first = replace(lexemes[taken], text=match[0], end=match.end())
        try:
            value, layout = read(match, language)
            folded.append(replace(first, kind=kind, value=Fraction(value), layout=layout))
        except ValueError:
            folded.append(replace(first, kind="malformed"))
        while taken < len(lexemes) and lexemes[taken].start < match.end():
            taken += 1
    return folded + lexemes[taken:]


def shifted(moment: Lexeme, span: Terms, backwards: bool, language: Language) -> tuple[Terms, Manner]:
    """The date or time that lies a span after or before a moment."""
    start, sign = Quantity(moment.value), (NEGATE,) if backwards else ()
    if moment.kind == "clock":
        manner = Manner("clock", layout=moment.layout, names=language.everyday.halves)
        # Three hours before "2:00" may be 11:00 or 23:00.
        check = (Apply("positive", 1),) if moment.layout == _ANY_HOURS else ()
        return (start, *converted(span, SECOND), *sign, ADD, *check), manner
    manner = Manner("date", layout=moment.layout, names=language.everyday.months)
    try:
        return (start, *converted(span, MONTH), *sign, Apply("add months", 2)), manner
    except Refusal:
        return (start, *converted(span, DAY), *sign, ADD), manner


def _check_comparable(start: Lexeme, end: Lexeme) -> None:
    if start.kind != end.kind or (start.layout == _TWELVE_HOURS) != (end.layout == _TWELVE_HOURS):
        raise Refusal("the two times are not given alike")
    if start.layout != _TWELVE_HOURS and start.text.count(":") != end.text.count(":"):
        raise Refusal("the two times are not given alike")


def elapsed(start: Lexeme, end: Lexeme, *, either_way: bool, overnight: bool) -> Terms:
    """The days or seconds from one moment to another."""
    _check_comparable(start, end)
    unit = Unit(DAY if start.kind == "date" else SECOND)
    if start.kind == "date" and either_way:
        start, end = sorted((start, end), key=lambda moment: moment.value)
    terms: Terms = (Quantity(end.value, unit), Quantity(start.value, unit), SUBTRACT)
    if end.value >= start.value:
        return terms
    # "9:15 to 5:45" may be within one day.
    if start.kind == "date" or not overnight or not (start.layout == _TWELVE_HOURS or start.value >= 13 * 3600):
        raise Refusal("the end comes before the start")
    return (*terms, Quantity(Fraction(_DAY_SECONDS), unit), ADD)


def may_be_range(first: Lexeme, second: Lexeme) -> bool:
    """Whether "first - second" may run over midnight, as "22:00 - 06:00" does, or over noon, as "9:00 - 5:30"."""
    is_day_shift = first.layout == second.layout == _ANY_HOURS and first.value >= 6 * 3600 and second.value < 8 * 3600
    return first.kind == "clock" and (is_day_shift or first.value - second.value >= _DAY_SECONDS // 2)


def sum_of_durations(first: Lexeme, second: Lexeme) -> Terms:
    _check_comparable(first, second)
    if first.layout == _TWELVE_HOURS or (first.layout == _CERTAIN_HOURS and first.value + second.value >= _DAY_SECONDS):
        raise Refusal("times of day do not add up")
    return Quantity(first.value), Quantity(second.value), ADD
