"""What the block does after a text: write, guard the next token, or nothing."""

import re
from dataclasses import dataclass

from arb_calculator.reading.chat import CHATML, ChatFormat
from arb_calculator.reading.triggers import TURN_CHARS, Trigger
from arb_calculator.writing.guard import WIDEST_ENDING, Choice, Guard

from .answers import Answer, Reading, answer_after, triggers
from .expressions import MAX_ANSWER_CHARS, Refusal
from .rules import ArithmeticRules

__all__ = ["ALPHABET", "CONTEXT_CHARS", "TAIL_CHARS", "Guard", "Reading", "Write", "may_act", "next_step"]

ALPHABET = "0123456789.,- $€£"
TAIL_CHARS = 32
_ANSWER_REACH = MAX_ANSWER_CHARS * 4 // 3 + 2 * TAIL_CHARS  # an answer with its commas, and a guarded tail
CONTEXT_CHARS = TURN_CHARS + _ANSWER_REACH + 2 * TAIL_CHARS

_NUMBER_CHARS = "0123456789.,"
_LAST_DIGIT = re.compile(r".*[0-9]", re.DOTALL)


@dataclass(frozen=True)
class Write:
    """The block writes `text` next: all that is left of an answer.

    Unless it is `forced`, the model picks the form: the block acts only if a number is what the model would start.
    """

    text: str
    reading: Reading
    forced: bool = True


def _step_within(answer: Answer, written: str) -> Write | Guard | None:
    """The step once the text has digits of its own."""
    if "-" in answer.opening or (answer.waits and "." not in written):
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


def may_act(tail: str, chat: ChatFormat = CHATML) -> bool:
    """A test on the last TAIL_CHARS characters. If it is false, `next_step` gives None."""
    tail = tail[-TAIL_CHARS:]
    return triggers(chat).may_end(tail) or _end_of_number(tail) > 0


def locate(text: str, end: int, chat: ChatFormat) -> tuple[Trigger, str] | None:
    """The trigger whose answer the text may be in at `end`, and the text from the answer's first digit on."""
    tail = text[max(0, end - TAIL_CHARS) : end]
    if triggers(chat).may_end(tail) and (trigger := triggers(chat).before(text, end)):
        return trigger, ""
    if not (number_end := _end_of_number(tail)):
        return None
    reach = max(0, end - _ANSWER_REACH)
    start = reach + len(text[reach : end - len(tail) + number_end].rstrip(_NUMBER_CHARS))
    if not triggers(chat).may_end(text[max(0, start - TAIL_CHARS) : start]):
        return None
    trigger = triggers(chat).before(text, start)
    return (trigger, text[start:end]) if trigger else None


def step_of(answer: Answer, written: str) -> Write | Guard | None:
    if written:
        return _step_within(answer, written)
    return None if answer.waits else Write(answer.opening + answer.spellings[0], answer.reading, answer.forced)


def next_step(
    text: str, rules: ArithmeticRules, end: int | None = None, chat: ChatFormat = CHATML
) -> Write | Guard | None:
    """What the block does after `text[:end]`. It depends on the last CONTEXT_CHARS characters alone."""
    place = locate(text, len(text) if end is None else min(end, len(text)), chat)
    if place is None:
        return None
    trigger, written = place
    try:
        return step_of(answer_after(text, trigger, rules, chat), written)
    except Refusal:
        return None
