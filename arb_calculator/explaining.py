"""The block's answer to a text, without a model."""

from dataclasses import dataclass, replace
from typing import Any

from .expressions import Refusal
from .rules import ArithmeticRules
from .steps import Reading, Write, answer_after, locate, step_of

_DEFAULT_RULES = ArithmeticRules()


@dataclass(frozen=True)
class Explanation:
    """What the block read and what it would write next, or else the reason why it writes nothing."""

    reading: Reading | None = None
    text: str | None = None
    reason: str | None = None


def explain(text: str, rules: ArithmeticRules | None = None, **rule_overrides: Any) -> Explanation:
    """Say what the block does after `text`. Keywords replace fields of the rules, as in `decimals=2`."""
    rules = rules or _DEFAULT_RULES
    if rule_overrides:
        rules = replace(rules, **rule_overrides)
    place = locate(text, len(text))
    if place is None:
        return Explanation(reason="the text does not end in '=', in a word such as 'is ' or in an answer label")
    trigger, written = place
    try:
        answer = answer_after(trigger, rules)
    except Refusal as refusal:
        return Explanation(reason=str(refusal))
    step = step_of(answer._replace(choice=None), trigger["lead"], written)
    if isinstance(step, Write):
        return Explanation(answer.reading, step.text.lstrip() + answer.suffix)
    if step is not None:
        return Explanation(answer.reading, reason="the answer is complete")
    if written:
        return Explanation(answer.reading, reason="the text has its own number")
    return Explanation(answer.reading, reason="after words or units the block waits for a space or a currency sign")


def solve(text: str, rules: ArithmeticRules | None = None, **rule_overrides: Any) -> str | None:
    """What the block would write after `text`, without a leading space, or None where it stays out.

    >>> solve("19.99 * 3 =")
    '59.97'
    """
    return explain(text, rules, **rule_overrides).text
