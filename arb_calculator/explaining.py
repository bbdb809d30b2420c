"""The block's answer to a text, without a model."""

from dataclasses import dataclass, replace
from typing import Any

from arb_calculator.reading.chat import CHATML, ChatFormat

from .answers import Reading, answer_after
from .expressions import Refusal
from .rules import ArithmeticRules
from .steps import Write, locate, step_of

_DEFAULT_RULES = ArithmeticRules()


@dataclass(frozen=True)
class Explanation:
    """What the block read and what it would write next, or else the reason why it writes nothing.

    Unless that text is `forced`, the block writes it only if the model starts a number.
    """

    reading: Reading | None = None
    text: str | None = None
    reason: str | None = None
    forced: bool = False


def explain(
    text: str, rules: ArithmeticRules | None = None, chat: ChatFormat = CHATML, **rule_overrides: Any
) -> Explanation:
    """Say what the block does after `text`. Keywords replace fields of the rules, as in `decimals=2`."""
    rules = rules or _DEFAULT_RULES
    if rule_overrides:
        rules = replace(rules, **rule_overrides)
    place = locate(text, len(text), chat)
    if place is None:
        return Explanation(reason="the text does not end in '=', in a word such as 'is ' or in an answer label")
    trigger, written = place
    try:
        answer = answer_after(text, trigger, rules, chat)
    except Refusal as refusal:
        return Explanation(reason=str(refusal))
    step = step_of(answer, written, chat)
    if trigger.kind == "word" and not trigger.lead:
        return Explanation(answer.reading, reason="after a word the block waits for a space or a currency sign")
    if isinstance(step, Write) and len(step.text) > len(answer.unit):
        number = step.text.removesuffix(answer.unit).lstrip() + answer.suffix
        return Explanation(answer.reading, number, forced=step.forced)
    if step is not None:
        return Explanation(answer.reading, reason="the answer is complete")
    if answer.waits_for and answer.waits_for[-1] not in written:
        return Explanation(answer.reading, reason="the decimals do not end, and an exact form may follow")
    return Explanation(answer.reading, reason="the text has its own number")


def solve(
    text: str, rules: ArithmeticRules | None = None, chat: ChatFormat = CHATML, **rule_overrides: Any
) -> str | None:
    """The number that the block would supply after `text`, or None where it stays out.

    >>> solve("19.99 * 3 =")
    '59.97'
    """
    return explain(text, rules, chat, **rule_overrides).text
