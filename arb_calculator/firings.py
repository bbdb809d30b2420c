"""Every place in a text where the block would write, and how the text's own number compares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from arb_calculator.reading.reader import read
from arb_calculator.reading.triggers import LEAD, MAX_LEAD_CHARS, TRIGGER, trigger_before

from .expressions import MAX_ANSWER_CHARS, Refusal
from .rules import ArithmeticRules
from .steps import Answer, Reading, answer_after

Verdict = Literal["agrees", "same value", "disagrees", "no number"]

_PLACE = re.compile(TRIGGER + LEAD)
_NUMBER = re.compile(r"(?:[0-9]++(?:,[0-9]{3})*+(?:\.[0-9]++)?|\.[0-9]++)")
_PERCENT = re.compile(r" ?(?:\\?%|percent\b)")
_NEXT_STEP = re.compile(r"[^=\n]{1,200}=")
_ARITHMETIC = re.compile(r"[-+*/×÷^()$,.0-9 ]{0,200}[0-9)]")


@dataclass(frozen=True)
class Firing:
    """The block would write from index `position`, where the text has `found`.

    The verdict "same value" covers `0.50`, `1/2` or `50%` for 0.5, a shorter rounding, and a further step.
    """

    position: int
    reading: Reading
    found: str
    verdict: Verdict


def _value_of(expression: str, rules: ArithmeticRules) -> Fraction | None:
    try:
        return read(expression, len(expression), "sign", "≈", rules).value.number
    except Refusal:
        return None


def _compare(text: str, place: re.Match[str], answer: Answer, rules: ArithmeticRules) -> tuple[str, Verdict]:
    value = answer.reading.value
    number = _NUMBER.match(text, place.end(), place.end() + 2 * MAX_ANSWER_CHARS)
    minus = "-" if place["minus"] or place["late_minus"] else ""
    if number and number[0] in answer.spellings and (value < 0) == bool(minus):
        return minus + number[0], "agrees"
    for pattern in (_ARITHMETIC, _NEXT_STEP):
        further = pattern.match(text, place.start("lead"))
        if further and _value_of(further[0].removesuffix("="), rules) == value:
            return further[0].strip(" ="), "same value"
    if not number:
        return "", "no number"
    own = Fraction(minus + number[0].replace(",", ""))
    half_place = Fraction(1, 2 * 10 ** len(number[0].partition(".")[2]))
    percent = _PERCENT.match(text, number.end())
    targets = [value * 100] if percent or answer.suffix else []
    if not percent:
        targets.append(value)
    same = any(abs(own - target) <= half_place for target in targets)
    return minus + number[0] + (percent[0] if percent else ""), "same value" if same else "disagrees"


def _first_answer(text: str, place: re.Match[str], rules: ArithmeticRules) -> tuple[int, Answer] | None:
    """The first point of the lead at which an answer is due and the tokenizer would end a token."""
    start = place.start("lead")
    if place["sign"] and text.startswith(("=", ">"), start):
        return None
    for position in range(start, min(place.end(), start + MAX_LEAD_CHARS) + 1):
        # A space is joined to whatever follows it, except a digit.
        joined = text[position - 1] == " " and position < len(text) and not text[position].isdigit()
        if not joined and (trigger := trigger_before(text, position)):
            answer = answer_after(trigger, rules)
            if answer.eager or position > start:
                return position, answer
    return None


def find_firings(text: str, rules: ArithmeticRules | None = None) -> Iterator[Firing]:
    """Yield the firings in order, in time linear in the length of the text."""
    rules = rules or ArithmeticRules()
    for place in _PLACE.finditer(text):
        try:
            found = _first_answer(text, place, rules)
        except Refusal:
            continue
        if found:
            position, answer = found
            yield Firing(position, answer.reading, *_compare(text, place, answer, rules))
