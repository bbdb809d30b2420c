"""Finish the last result where the model has begun to copy it, as into its final sentence."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from arb_calculator.reading.chat import ChatFormat
from arb_calculator.writing.guard import Guard

from .rules import ArithmeticRules
from .steps import CONTEXT_CHARS, TAIL_CHARS, Reading, Write, next_step

LEAST_DIGITS = 3
REACH_CHARS = 4000  # how far back the result may lie

_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)*")
_MAY_BE_BEGUN = re.compile(r"[0-9](?:[.,]?[0-9]){2}[.,]?\Z")
# The look-behinds come second, so that a search can skip ahead to the digit.
_BY_FIRST_DIGIT = {digit: re.compile(rf"{digit}(?<![0-9].)(?<![0-9][.,].)(?:[.,]?[0-9])*") for digit in "0123456789"}
# A number after such an equals sign is a new result, which may only happen to start as the last one does.
_NEW_RESULT = re.compile(r"[-+*/×÷^·\\0-9][^=≈\n:]*[=≈][^0-9A-Za-z\n]*\Z")
_LIST_MARK = re.compile(r"^\W*(?:[0-9]+[.)]|[Ss]tep [0-9]+)?\W*|\*\*|\\text\w*")
# A rounded value starts as the exact one does.
_ROUNDS = re.compile(
    r"(?i)\bround(?:ed|ing| up| down| off| it| the| your| to)\b|nearest|significant (?:fig|dig)|truncat"
)
_HEDGE = re.compile(
    r"(?i)(?:\b(?:about|approx\w*|around|roughly|nearly|almost|over|under|above|below|than|least|most|estimated?)|[≈~<>])"
    r"[ *$€£\\(]*\Z"
)


@dataclass(frozen=True)
class NoDigit(Guard):
    """Ends a number."""

    def allows(self, token_text: str) -> bool:
        return not token_text[:1].isdigit()


class Copy(NamedTuple):
    """`text[start:]` has begun to copy the result of `reading`, and lacks `rest`."""

    start: int
    rest: str
    reading: Reading


def may_restate(tail: str) -> bool:
    """A test on the last few characters. If it is false, `restated` gives None."""
    return _MAY_BE_BEGUN.search(tail[-7:]) is not None


def decimal_point(rules: ArithmeticRules) -> str:
    return "," if rules.decimal_comma else "."


def _digits(numbers: str) -> str:
    return numbers.replace(",", "").replace(".", "")


def _reading_of(number: re.Match[str], rules: ArithmeticRules, chat: ChatFormat) -> Reading | None:
    """The calculation whose answer a number of the text is, if the block wrote it."""
    step = next_step(number.string, rules, number.end() - 1, chat)
    if isinstance(step, Write) and (digits := _NUMBER.match(step.text)) and digits[0] == number[0][-1]:
        return step.reading
    return None


def _last_result(
    begun: str, numbers: list[re.Match[str]], rules: ArithmeticRules, chat: ChatFormat
) -> tuple[re.Match[str], Reading] | None:
    """The last of `numbers` that is an answer of the block's, if it starts as `begun` does and is whole or money."""
    alike = (number for number in reversed(numbers) if _digits(number[0]).startswith(_digits(begun)))
    # Prose repeats many numbers and has few answers, so the other numbers are read only once one is found.
    results = ((number, reading) for number in alike if (reading := _reading_of(number, rules, chat)))
    if (result := next(results, None)) is None:
        return None
    number, reading = result
    before, *after = _NUMBER.split(reading.answer)
    if len(after) > 1:  # a fraction, a time or a date
        return None
    if not before.strip("-") and decimal_point(rules) in number[0]:  # often rounded in their last mention, up or down
        return None
    return None if any(_reading_of(later, rules, chat) for later in numbers[numbers.index(number) + 1 :]) else result


def _may_have_changed(result: str, expression: str, since: str) -> bool:
    """Whether the text `since` the result has a new number so small that their sum would start as the result does."""
    most, operands = len(_digits(result)) - LEAST_DIGITS + 1, _NUMBER.findall(expression)
    return any(len(_digits(number)) <= most for number in set(_NUMBER.findall(since)).difference(operands))


def _spellings(number: str, rules: ArithmeticRules) -> tuple[str, str]:
    separator = ".,".replace(decimal_point(rules), "")
    whole, point, cents = number.replace(separator, "").partition(decimal_point(rules))
    return whole + point + cents, f"{int(whole):,}".replace(",", separator) + point + cents


def _exchange(text: str, end: int, chat: ChatFormat) -> tuple[int, int]:
    """Where the turn starts that the model is answering, and where its own text does. Both are within reach."""
    start = end
    for turn in chat.turns(text, max(0, end - REACH_CHARS), end):
        if turn.role not in ("assistant", "thinking", "text"):
            return turn.start, start
        start = turn.start
    return start, start


def _starting_with(begun: str, text: str, start: int, end: int) -> set[str]:
    """The digits of each number in `text[start:end]` that starts as `begun` does, with any separators."""
    digits, numbers = _digits(begun), " ".join(_BY_FIRST_DIGIT[begun[0]].findall(text, start, end))
    return {number for number in _digits(numbers).split() if number.startswith(digits)}


def _start_of_repeat(text: str, reach: int, end: int) -> int | None:
    """Where the last number of `text[reach:end]` starts, if it ends the text and an earlier one starts as it does."""
    start = reach + len(text[reach:end].rstrip("0123456789.,"))
    return start if text[start:end][:1].isdigit() and _starting_with(text[start:end], text, reach, start) else None


def may_be_copy(text: str) -> bool:
    """A test on the last REACH_CHARS characters. If it is false, `restated` gives None."""
    return may_restate(text) and _start_of_repeat(text, max(0, len(text) - REACH_CHARS), len(text)) is not None


def find_copy(text: str, end: int, rules: ArithmeticRules, chat: ChatFormat) -> Copy | None:
    """The copy that `text[:end]` ends in: the start of the last result, and of no other number in the text."""
    if rules.strict or not may_restate(text[max(0, end - TAIL_CHARS) : end]):
        return None
    asked, reach = _exchange(text, end, chat)
    start = _start_of_repeat(text, reach, end)
    if start is None or text[reach:start][-1:].isalpha():
        return None
    line_start = text.rfind("\n", reach, start) + 1 or reach
    begun, line = text[start:end], text[max(line_start, start - 200) : start]
    if _NEW_RESULT.search(_LIST_MARK.sub("", line)) or _HEDGE.search(line) or _ROUNDS.search(text, asked, start):
        return None
    result = _last_result(begun, list(_NUMBER.finditer(text, reach, start)), rules, chat)
    if result is None or len(_starting_with(begun, text, max(0, end - CONTEXT_CHARS), start)) != 1:
        return None
    number, reading = result
    since = _LIST_MARK.sub("", line) if number.end() < line_start else text[number.end() : start]
    spelling = next((each for each in _spellings(number[0], rules) if each.startswith(begun)), None)
    if spelling is None or _may_have_changed(number[0], reading.expression, since):
        return None
    return Copy(start, spelling[len(begun) :], reading)


def _is_offered(copy: Copy | None) -> bool:
    """12000 is not offered after 120, since the model may as well mean 1200."""
    return copy is not None and copy.rest[:1].isdigit() and bool(copy.rest.strip("0.,"))


def restated(text: str, end: int, last_token: int, rules: ArithmeticRules, chat: ChatFormat) -> Write | Guard | None:
    """The step within a copy, where the last token has `last_token` characters.

    The first step is not forced: it holds only if the model goes on with a digit. Once it has, the rest is.
    """
    copy = find_copy(text, end, rules, chat)
    if copy is None:
        return None
    if any(_is_offered(find_copy(text, place, rules, chat)) for place in range(copy.start, end - last_token + 1)):
        return Write(copy.rest, copy.reading) if copy.rest else NoDigit()
    return Write(copy.rest, copy.reading, forced=False) if _is_offered(copy) else None
