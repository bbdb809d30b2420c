"""A stated rounding or form: "to 2 decimal places", "as a fraction"."""

import re
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from arb_calculator.expressions import Apply, Manner, Refusal
from arb_calculator.reading.language import Language
from arb_calculator.reading.passages import Passage, Place
from arb_calculator.reading.units import Quantity, Terms
from arb_calculator.rules import MAX_DECIMALS

from .wording import MannerRule

_REACH = 300  # from the end of the text
_WORD_OR_NUMBER = re.compile(r"\w")


class Stated(NamedTuple):
    name: str
    manner: Manner
    start: int
    end: int


@cache
def _patterns(language: Language) -> list[tuple[MannerRule, re.Pattern[str]]]:
    return [
        (rule, re.compile(rf"(?i)[,.?]? ?\(?\b(?:{rule.pattern})(?!\w)\)?[,:]?")) for rule in language.everyday.manners
    ]


def _number(text: str, language: Language) -> Fraction:
    named: dict[str, Fraction | int] = {**language.everyday.numerals.values, **language.everyday.steps}
    try:
        return Fraction(named[text.lower()] if text.lower() in named else text.replace(",", "").lstrip("$€£"))
    except ValueError:
        raise Refusal(f"cannot round to {text[:20]!r}") from None


def _manner(rule: MannerRule, match: re.Match[str], language: Language) -> Manner:
    groups = {name: text for name, text in match.groupdict().items() if text}
    manner = rule.manner._replace(direction="ceiling" if "up" in groups else "floor" if "down" in groups else "")
    for name in groups.keys() & {"places", "digits", "step"}:
        number = _number(groups[name], language)
        if (name != "places" and not number) or (name != "step" and (number > MAX_DECIMALS or number % 1)):
            raise Refusal(f"cannot round to {groups[name]!r}")
        step = number if name == "step" else Fraction(1, 10 ** int(number))
        manner = manner._replace(digits=int(number)) if name == "digits" else manner._replace(step=step)
    return manner


def take_manners(passage: Passage) -> tuple[Passage, list[Stated]]:
    """The passage with the manners of its last line blanked, and those."""
    text, found = passage.text, list[Stated]()
    start = max(text.rstrip().rfind("\n") + 1, len(text) - _REACH)
    if not any(map(text[start:].lower().__contains__, passage.language.everyday.manner_cues)):
        return passage, found
    original = passage.original
    for rule, pattern in _patterns(passage.language):
        if match := pattern.search(text, start):
            first, end = match.span()
            # A bracket or comma goes with the manner only where it belongs to it.
            end -= match[0].endswith(")") and "(" not in match[0]
            first += len(match[0]) - len(match[0].lstrip(",.? (")) if "(" in match[0] and ")" not in match[0] else 0
            found.append(Stated(rule.name, _manner(rule, match, passage.language), first, end))
            text, original = (each[:first] + " " * (end - first) + each[end:] for each in (text, original))
    verb = re.compile(rf"(?i)\b(?:{passage.language.everyday.manner_verbs})(?= \W?[0-9])").search(text, start)
    if found and verb and not passage.is_asked:
        original = original[: verb.start()] + " " * len(verb[0]) + original[verb.end() :]
    return replace(passage, original=original, has_manner=bool(found)), found


def manner_of(stated: list[Stated], passage: Passage, place: Place) -> Manner:
    """The manners together with the phrase's own. Each must stand directly before or after the calculation."""
    run, manner = place.found.run, place.found.manner
    start, end = place.line.start + run[0].start, place.line.start + run[-1].end
    for each in stated:
        between = passage.text[each.end : start] if each.start < start else passage.text[end : each.start]
        is_asked = passage.kind in ("reply", "label")
        if start < each.start < end or (not is_asked and _WORD_OR_NUMBER.search(between)):
            raise Refusal("it is unclear what the stated rounding or form applies to")
        new = each.manner
        if (new.rounds and manner.rounds) or (new.notation and manner.notation not in ("", "decimal", new.notation)):
            raise Refusal("two roundings or forms are stated")
        manner = manner._replace(**{name: value for name, value in new._asdict().items() if value})
    if manner.rounds and manner.notation not in ("", "decimal", "percent"):
        raise Refusal("the result cannot be rounded so")
    return manner


def without_last_rounding(terms: Terms, manner: Manner) -> tuple[Terms, Manner]:
    """An outermost `round(x, 2)` says how to give x, which may then be any real number."""
    places = terms[-2] if terms[-1] == Apply("round", 2) else None
    if isinstance(places, Quantity) and manner == Manner() and places.value in range(MAX_DECIMALS):
        return terms[:-2], Manner(step=Fraction(1, 10 ** int(places.value)))
    return terms, manner
