"""What the block does after a text: write, guard the next token, or nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_letters

from arb_calculator.reading.chat import CHATML, ChatFormat
from arb_calculator.reading.english.language import ENGLISH
from arb_calculator.reading.language import any_of
from arb_calculator.reading.triggers import TABLE_CHARS, TURN_CHARS, Trigger
from arb_calculator.writing.guard import WIDEST_ENDING, Choice, Guard

from .answers import Answer, Reading, answer_after, triggers
from .expressions import MAX_ANSWER_CHARS, Refusal
from .rules import ArithmeticRules

__all__ = ["CONTEXT_CHARS", "TAIL_CHARS", "Guard", "Reading", "Write", "may_act", "next_step"]

TAIL_CHARS = 48
_ANSWER_REACH = MAX_ANSWER_CHARS * 4 // 3 + 2 * TAIL_CHARS  # an answer with its commas, and a guarded tail
CONTEXT_CHARS = TABLE_CHARS + _ANSWER_REACH + 2 * TAIL_CHARS
USUAL_CHARS = TURN_CHARS + _ANSWER_REACH + 2 * TAIL_CHARS

_NUMBER_CHARS = "0123456789.,/:-"
_LAST_DIGIT = re.compile(r".*[0-9]", re.DOTALL)
_MONTHS = ENGLISH.everyday.months
_MONTH_STARTS = tuple({f"{month} "[:length] for month in _MONTHS for length in range(1, len(month) + 2)})
_UNIT_CHARS = ascii_letters + "°²³ "
# Where an answer with words in it may have begun: "12 km", "3 March 2026" or "March 3, 2026".
_WORDED = re.compile(
    rf"(?=[0-9A-Z])(?<![\w.,:/])(?=(?:(?:{any_of(_MONTHS)}) [0-9, ]{{0,8}}|{any_of(_MONTH_STARTS)}"
    r"|[0-9][0-9.,:/]*+(?:(?<=[/:])|-[0-9-]{0,5}|[A-Za-z°²³/ ]{1,24}[0-9]{0,4}))\Z)"
)


@dataclass(frozen=True)
class Write:
    """The block writes `text` next: all that is left of an answer.

    Unless it is `forced`, the model picks the form: the block acts only if a number is what the model would start.
    """

    text: str
    reading: Reading
    forced: bool = True


def _step_within(answer: Answer, written: str, chat: ChatFormat) -> Write | Guard | None:
    """The step once the text has digits of its own."""
    if "-" in answer.opening or (answer.waits_for and answer.waits_for[-1] not in written):
        return None
    for digits in answer.spellings:
        if len(written) < len(digits + answer.unit) and (digits + answer.unit).startswith(written):
            return Write((digits + answer.unit)[len(written) :], answer.reading)
    for digits in answer.spellings:
        if written.startswith(digits):
            rest, suffix = written[len(digits) :], answer.suffix or answer.unit
            if len(rest) < len(suffix) and suffix.startswith(rest):
                due = suffix[len(rest) :]
                return Choice(tuple(due[: length + 1] for length in range(len(due))))
            if rest == suffix and answer.ends_reply and chat.end_of_reply:
                return Choice((chat.end_of_reply,))
            return answer.ending.after(rest[len(suffix) :]) if rest.startswith(suffix) else None
    return None


@lru_cache(maxsize=1024)
def _may_end_answer(text: str) -> bool:
    return WIDEST_ENDING.after(text.removeprefix("\\%").removeprefix("%")) is not None


def _end_of_number(tail: str) -> int:
    """Where the last digit ends, if what follows it could still be part of an answer or its end; else 0."""
    match = _LAST_DIGIT.match(tail)
    return match.end() if match and _may_end_answer(tail[match.end() :]) else 0


def _worded_starts(tail: str) -> list[int]:
    """Where an answer that is more than digits could have begun."""
    follows_digits = tail.rstrip(_UNIT_CHARS)[-1:] in _NUMBER_CHARS
    return [match.start() for match in _WORDED.finditer(tail)] if follows_digits or tail.endswith(_MONTH_STARTS) else []


def may_act(tail: str, chat: ChatFormat = CHATML) -> bool:
    """A test on the last TAIL_CHARS characters. If it is false, `next_step` gives None."""
    tail, may_end = tail[-TAIL_CHARS:], triggers(chat).may_end
    if may_end(tail) or _end_of_number(tail):
        return True
    # Close to the tail's start, a trigger may be out of sight.
    blind = TAIL_CHARS // 3 if len(tail) == TAIL_CHARS else 0
    return any(start < blind or may_end(tail[:start]) for start in _worded_starts(tail))


def may_need_more(text: str, chat: ChatFormat = CHATML) -> bool:
    """Whether the step after the last USUAL_CHARS characters of a text could depend on what comes before them."""
    place = locate(text, len(text), chat)
    return place is not None and place[0].kind in ("total", "reply")


def _answer_starts(text: str, end: int) -> Iterator[int]:
    """Each place where an answer that is due or still open at `end` could start."""
    yield end
    tail, reach = text[max(0, end - TAIL_CHARS) : end], max(0, end - _ANSWER_REACH)

    def start_of_number(place: int) -> int:
        before = text[reach : end - len(tail) + place]
        return reach + len(before) - len(before[len(before.rstrip(_NUMBER_CHARS)) :].lstrip("-:"))

    if number_end := _end_of_number(tail):
        yield start_of_number(number_end)
    yield from map(start_of_number, _worded_starts(tail))


def locate(text: str, end: int, chat: ChatFormat) -> tuple[Trigger, str] | None:
    """The trigger whose answer the text may be in at `end`, and the text from the answer's first character on."""
    finder = triggers(chat)
    for start in _answer_starts(text, end):
        if finder.may_end(text[max(0, start - TAIL_CHARS) : start]) and (trigger := finder.before(text, start)):
            return trigger, text[start:end]
    return None


def step_of(answer: Answer, written: str, chat: ChatFormat) -> Write | Guard | None:
    if written:
        return _step_within(answer, written, chat)
    whole = answer.opening + answer.spellings[0] + answer.unit
    return None if answer.waits_for else Write(whole, answer.reading, answer.forced)


def next_step(
    text: str, rules: ArithmeticRules, end: int | None = None, chat: ChatFormat = CHATML
) -> Write | Guard | None:
    """What the block does after `text[:end]`. It depends on the last CONTEXT_CHARS characters alone."""
    place = locate(text, len(text) if end is None else min(end, len(text)), chat)
    if place is None:
        return None
    trigger, written = place
    try:
        return step_of(answer_after(text, trigger, rules, chat), written, chat)
    except Refusal:
        return None
