"""Every place in a text where the block would write, and how the text's own number compares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from arb_calculator.reading.chat import CHATML, ChatFormat
from arb_calculator.reading.english.language import ENGLISH

from .answers import Answer, Reading, answer_after, triggers
from .explaining import explain
from .expressions import MAX_ANSWER_CHARS, Refusal
from .rules import ArithmeticRules

Verdict = Literal["agrees", "same value", "disagrees", "no number"]

_NUMBER = re.compile(r"(?:[0-9]++(?:(?:,(?:\\!)?|\{,\})[0-9]{3})*+(?:\.[0-9]++)?|\.[0-9]++)")
_PERCENT = re.compile(r" ?(?:\\?%|percent\b)")
_SCALES = {**ENGLISH.everyday.numerals.values, **ENGLISH.everyday.numerals.suffixes}
_SCALE = re.compile(r" ?(k|thousand|million|billion)\b")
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
    reading = explain(expression + "≈", rules).reading
    return reading.value if reading else None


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
    own = Fraction(minus + re.sub("[^0-9.]", "", number[0]))
    half_place = Fraction(1, 2 * 10 ** len(number[0].partition(".")[2]))
    percent = _PERCENT.match(text, number.end())
    targets = [value * 100] if percent or answer.suffix else []
    if not percent:
        scale = _SCALE.match(text, number.end())
        targets.append(value / _SCALES[scale[1]] if scale else value)
    same = any(abs(own - target) <= half_place for target in targets)
    return minus + number[0] + (percent[0] if percent else ""), "same value" if same else "disagrees"


def _first_answer(
    text: str, place: re.Match[str], rules: ArithmeticRules, chat: ChatFormat
) -> tuple[int, Answer] | None:
    """The first point of the lead at which the block would write, if the model had written the text."""
    start, end = place.span("lead")
    if place["sign"] and text.startswith(("=", ">"), start):
        return None
    number = _NUMBER.match(text, end)
    if not number and (place["word"] or place["mark"]):
        return None
    for position in (start, end) if place["sign"] or place["label"] else (end,):
        if trigger := triggers(chat).before(text, position):
            answer = answer_after(text, trigger, rules, chat)
            if answer.waits_for:
                return (end + len(answer.waits_for), answer) if text.startswith(answer.waits_for, end) else None
            if answer.forced or (number and position == end):
                return position, answer
    return None


def find_firings(text: str, rules: ArithmeticRules | None = None, chat: ChatFormat = CHATML) -> Iterator[Firing]:
    """Yield the firings after signs, words and labels in order, in time linear in the length of the text."""
    rules = rules or ArithmeticRules()
    for place in triggers(chat).pattern.finditer(text):
        try:
            found = _first_answer(text, place, rules, chat)
        except Refusal:
            continue
        if found:
            position, answer = found
            yield Firing(position, answer.reading, *_compare(text, place, answer, rules))
