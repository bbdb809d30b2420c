"""What the block does after a text: write, guard the next token, or nothing."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from arb_calculator.computing.evaluator import Residues
from arb_calculator.reading.lexicon import INVERSE_TRIGONOMETRIC
from arb_calculator.reading.reader import LOOKBACK_CHARS, Calculation, read
from arb_calculator.reading.triggers import kind_of, may_end_in_trigger, trigger_before
from arb_calculator.writing.guard import WIDEST_ENDING, Choice, Ending, Guard
from arb_calculator.writing.spelling import group_thousands, spell

from .expressions import MAX_ANSWER_CHARS, Refusal
from .rules import ArithmeticRules

__all__ = ["ALPHABET", "CONTEXT_CHARS", "TAIL_CHARS", "Guard", "Reading", "Write", "may_act", "next_step"]

ALPHABET = "0123456789.,- $€£"
TAIL_CHARS = 32
# Room for the text that is read, the trigger and its lead, the answer with its commas, and a guarded tail.
CONTEXT_CHARS = LOOKBACK_CHARS + MAX_ANSWER_CHARS * 4 // 3 + 4 * TAIL_CHARS

_NUMBER_CHARS = "0123456789.,"
_LAST_DIGIT = re.compile(r".*[0-9]", re.DOTALL)


@dataclass(frozen=True)
class Reading:
    """A calculation as written, its residues (None after a real function), its answer and its value."""

    expression: str
    residues: Residues | None
    answer: str
    value: Fraction


@dataclass(frozen=True)
class Write:
    """The block writes `text` next: all that is left of an answer.

    Unless it is `forced`, the model picks the form: the block acts only if a number is what the model would start.
    """

    text: str
    reading: Reading
    forced: bool = True


class Answer(NamedTuple):
    """An answer as it must go on from the trigger and lead that the text already has."""

    reading: Reading
    opening: str  # the space and signs that are due before the first digit
    spellings: tuple[str, ...]  # the block's own first; it also finishes the others
    suffix: str  # a percent sign, which the block cannot write but a guard can demand
    choice: Choice | None  # where the base model may bring in a currency sign
    ending: Ending
    eager: bool  # false for a loose form, which waits for a number to start


@lru_cache(maxsize=1024)
def _spellings(value: Fraction, exact: bool, money: bool, grouped: bool, rules: ArithmeticRules) -> tuple[str, ...]:
    plain = spell(value, exact=exact, money=money, decimals=rules.decimals, rounding=rules.rounding)
    sign, digits = ("-", plain[1:]) if plain[0] == "-" else ("", plain)
    forms = (digits, group_thousands(digits))
    return sign, *(forms[::-1] if grouped else forms)


def _ending(calculation: Calculation, digits: str) -> Ending:
    unit = calculation.unit
    may_be_cents = calculation.style.mentions_cents and not unit.currency and "." not in digits
    topics = {
        "cents": not (unit.in_cents or may_be_cents),
        "remainder": "divide" in calculation.operations,
        "degrees": bool(calculation.operations & INVERSE_TRIGONOMETRIC),
    }
    return Ending(tuple(topic for topic, banned in topics.items() if banned), whole="." not in digits)


def answer_after(trigger: re.Match[str], rules: ArithmeticRules) -> Answer:
    """The answer that belongs after a trigger and its lead. Raises a Refusal if there is none."""
    kind = kind_of(trigger)
    calculation = read(trigger.string, trigger.start(), kind, trigger[kind], rules)
    unit, style, lead = calculation.unit, calculation.style, trigger["lead"]
    if rules.strict and lead.strip():
        raise Refusal("the strict contract allows only spaces before the answer")
    currency = trigger["currency"] or ""
    if style.latex and currency == "$" and "\\$" not in lead and not unit.currency:
        currency = ""  # it opens or closes LaTeX
    not_money = unit.percent or unit.priceless or unit.in_cents
    if currency and (not_money or unit.currency not in ("", currency)):
        raise Refusal(f"the result is not an amount in {currency}")

    number, exact, residues = calculation.value
    money = bool(currency or unit.currency)
    minus, *spellings = _spellings(number * 100 if unit.percent else number, exact, money, style.grouped, rules)
    has_minus = bool(trigger["minus"] or trigger["late_minus"])
    if has_minus and not minus:
        raise Refusal("the text has departed from the answer")
    sign = style.sign if style.sign in ALPHABET and not currency else ""
    space = " " if style.spaced and not lead else ""
    opening = space + ("" if has_minus else minus) + sign

    choice = None
    if style.offered_sign and style.offered_sign in ALPHABET and not lead and not minus:
        choice = Choice((space or spellings[0][0], space + style.offered_sign))
    percent = "%" if unit.percent else ""
    reading = Reading(calculation.text, residues, minus + (currency or sign) + spellings[0] + percent, number)
    suffix = "\\%" if percent and style.latex else percent
    ending = _ending(calculation, spellings[0])
    return Answer(reading, opening, tuple(spellings), suffix, choice, ending, style.eager)


def _step_within(answer: Answer, written: str) -> Write | Guard | None:
    """The step once the text has digits of its own."""
    if "-" in answer.opening:
        return None
    for digits in answer.spellings:
        if len(written) < len(digits) and digits.startswith(written):
            return Write(digits[len(written) :], answer.reading)
    for digits in answer.spellings:
        if written.startswith(digits):
            rest, suffix = written[len(digits) :], answer.suffix
            if len(rest) < len(suffix) and suffix.startswith(rest):
                due = suffix[len(rest) :]
                return Choice(tuple(due[: length + 1] for length in range(len(due))))
            return answer.ending.after(rest[len(suffix) :]) if rest.startswith(suffix) else None
    return None


def _end_of_number(tail: str) -> int:
    """Where the last digit ends, if what follows it could still be part of an answer or its end; else 0."""
    match = _LAST_DIGIT.match(tail)
    if match and WIDEST_ENDING.after(tail[match.end() :].removeprefix("\\%").removeprefix("%")):
        return match.end()
    return 0


def may_act(tail: str) -> bool:
    """A test on the last TAIL_CHARS characters. If it is false, `next_step` gives None."""
    tail = tail[-TAIL_CHARS:]
    return may_end_in_trigger(tail) or _end_of_number(tail) > 0


def locate(text: str, end: int) -> tuple[re.Match[str], str] | None:
    """The trigger whose answer the text may be in at `end`, and the text from the answer's first digit on."""
    tail = text[max(0, end - TAIL_CHARS) : end]
    if may_end_in_trigger(tail):
        trigger = trigger_before(text, end)
        return (trigger, "") if trigger else None
    if not (number_end := _end_of_number(tail)):
        return None
    reach = max(0, end - MAX_ANSWER_CHARS * 4 // 3 - 2 * TAIL_CHARS)
    start = reach + len(text[reach : end - len(tail) + number_end].rstrip(_NUMBER_CHARS))
    trigger = trigger_before(text, start)
    return (trigger, text[start:end]) if trigger else None


def step_of(answer: Answer, lead: str, written: str) -> Write | Guard | None:
    if written:
        return _step_within(answer, written)
    if not (answer.eager or lead):
        return None
    return answer.choice or Write(answer.opening + answer.spellings[0], answer.reading)


def next_step(text: str, rules: ArithmeticRules, end: int | None = None) -> Write | Guard | None:
    """What the block does after `text[:end]`. It depends on the last CONTEXT_CHARS characters alone."""
    place = locate(text, len(text) if end is None else min(end, len(text)))
    if place is None:
        return None
    trigger, written = place
    try:
        return step_of(answer_after(trigger, rules), trigger["lead"], written)
    except Refusal:
        return None
