"""Finish the last result where the model has begun to copy it, as into its final sentence."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from arb_calculator.reading.chat import ChatFormat
from arb_calculator.writing.guard import Guard

from .rules import ArithmeticRules
from .steps import CONTEXT_CHARS, TAIL_CHARS, Reading, Write, may_act, next_step

LEAST_DIGITS = 3
REACH_CHARS = 4000  # how far back the result may lie

_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)*")
_MAY_BE_BEGUN = re.compile(r"[0-9](?:[.,]?[0-9]){2}[.,]?\Z")
_NOT_DIGITS = re.compile(r"[.,]")
# A number after such an equals sign is a new result, which may only happen to start as the last one does.
_NEW_RESULT = re.compile(r"[-+*/×÷^·\\0-9][^=≈\n:]*[=≈][^0-9A-Za-z\n]*\Z")
_LIST_MARK = re.compile(r"^\W*(?:[0-9]+[.)])?\W*|\*\*|\\text\w*")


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


def _last_result(
    text: str, start: int, end: int, rules: ArithmeticRules, chat: ChatFormat
) -> tuple[str, Reading] | None:
    """The last number in `text[start:end]` that is an answer of the block's, if it is whole or an amount of money."""
    for number in reversed(list(_NUMBER.finditer(text, start, end))):
        place = number.end() - 1
        if may_act(text[max(0, place - TAIL_CHARS) : place], chat):
            step = next_step(text, rules, place, chat)
            if isinstance(step, Write) and (digits := _NUMBER.match(step.text)) and digits[0] == text[place]:
                # Any other fraction is often rounded in its last mention, up or down.
                is_money = not step.reading.answer.lstrip("-")[0].isdigit()
                return (number[0], step.reading) if is_money or step.reading.value.denominator == 1 else None
    return None


def _spellings(number: str, rules: ArithmeticRules) -> tuple[str, str]:
    separator, point = ".," if getattr(rules, "decimal_comma", False) else ",."
    whole, point, cents = number.replace(separator, "").partition(point)
    return whole + point + cents, f"{int(whole):,}".replace(",", separator) + point + cents


def _own_text_start(text: str, end: int, chat: ChatFormat) -> int:
    """Where the model's own text starts, since the user last spoke and within reach."""
    start = end
    for turn in chat.turns(text, max(0, end - REACH_CHARS), end):
        if turn.role not in ("assistant", "thinking", "text"):
            break
        start = turn.start
    return start


def find_copy(text: str, end: int, rules: ArithmeticRules, chat: ChatFormat) -> Copy | None:
    """The copy that `text[:end]` ends in: the start of the last result, and of no other number in the text."""
    if rules.strict or not may_restate(text[max(0, end - TAIL_CHARS) : end]):
        return None
    reach = _own_text_start(text, end, chat)
    start = reach + len(text[reach:end].rstrip("0123456789.,"))
    begun, line = text[start:end], text[text.rfind("\n", reach, start) + 1 or reach : start]
    if not begun[:1].isdigit() or line[-1:].isalpha() or _NEW_RESULT.search(_LIST_MARK.sub("", line[-200:])):
        return None
    digits = _NOT_DIGITS.sub("", begun)
    # The look-behinds come second, so that the search can skip ahead to the first digit.
    alike = re.compile(rf"{digits[0]}(?<![0-9].)(?<![0-9][.,].)" + "".join(f"[.,]?{digit}" for digit in digits[1:]))
    others = {
        _NOT_DIGITS.sub("", number[0])
        for match in alike.finditer(text, max(0, end - CONTEXT_CHARS), start)
        if (number := _NUMBER.match(text, match.start()))
    }
    if len(others) != 1 or (result := _last_result(text, reach, start, rules, chat)) is None:
        return None
    written, reading = result
    spelling = next((each for each in _spellings(written, rules) if each.startswith(begun)), None)
    return None if spelling is None else Copy(start, spelling[len(begun) :], reading)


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
