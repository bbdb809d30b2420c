"""A turn that goes on from the last result: "times 12", "now add 19% VAT to that"."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from arb_calculator.expressions import ADD, DIVIDE, MAX_EXPRESSION_CHARS, SUBTRACT, Apply, Calculation, Manner, Refusal
from arb_calculator.reading.passages import Passage, Recalled
from arb_calculator.reading.phrases import Found
from arb_calculator.reading.scanner import BINARY, CURRENCY_SIGNS
from arb_calculator.reading.triggers import Kind
from arb_calculator.reading.units import Quantity

# An earlier passage → its calculation, and the spellings of the digits that the block gave for it.
Recall = Callable[[Passage], tuple[Calculation, tuple[str, ...]] | None]

_NUMBER = re.compile(
    rf"(?P<minus>-?)(?P<amount>[{CURRENCY_SIGNS}]?(?P<digits>[0-9]+(?:[.,/:][0-9]+)*)%?)(?P<unit>°[CF]| [a-z/]+\Z)?"
)
_AFTER_EQUALS = re.compile(r"(?P<sign>=)[ *]*\Z|(?P<total>:)[ *]*\Z")
_MOST_REPLY_CHARS = 2000


def _sources(passage: Passage, reply: str, result: re.Match[str]) -> Iterator[Passage]:
    """The passages after which the block may have written the reply's last number."""
    if [role for role, _ in passage.history[1:2]] == ["user"]:
        yield replace(passage, original=passage.history[1][1], history=passage.history[2:])
    for number in _NUMBER.finditer(reply):
        sign = _AFTER_EQUALS.search(reply, max(0, number.start() - 8), number.start())
        if sign and number["digits"] == result["digits"]:
            kind: Kind = "sign" if sign["sign"] else "total"
            yield Passage(
                kind, sign[0][0], reply[: sign.start()], (), passage.language, passage.numbers, passage.formulas
            )


def _last_result(passage: Passage, recall: Recall) -> tuple[str, Recalled]:
    """The last result as it was shown, and its exact value where the two differ."""
    role, reply = passage.history[0] if passage.history else ("text", "")
    reply = reply.strip().removesuffix(".")
    numbers = list(_NUMBER.finditer(reply)) if role == "assistant" and len(reply) < _MOST_REPLY_CHARS else []
    if not numbers or ":" in (result := numbers[-1])["digits"] or reply[result.end() :].strip("* "):
        raise Refusal("the last reply does not end in a result")
    shown_as = {result["digits"], result["digits"].removesuffix(".00")}
    earlier = (known for source in _sources(passage, reply, result) if (known := recall(source)))
    calculation = next((calculation for calculation, spellings in earlier if {*spellings} & shown_as), None)
    if calculation is None and (result.start() or result["unit"]):
        raise Refusal("the last reply does not end in a result")
    shown = result["amount"] + (result["unit"] or "")
    opening = "(" * (bool(result["minus"]) or "/" in result["digits"]) + result["minus"]
    text = opening + shown + ")" * bool(opening)
    if calculation is None or "/" in shown:
        return text, Recalled(len(opening))
    rule = calculation.rule.partition(";")[0]
    if calculation.form.money or calculation.form.manner.rounds or shown[0] in CURRENCY_SIGNS:
        return text, Recalled(len(opening), (), rule, is_rounded=True)
    if len(calculation.expression) > MAX_EXPRESSION_CHARS:
        raise Refusal("the last result has too long a history")
    exact = tuple(item if isinstance(item, Apply) else Quantity(item.value) for item in calculation.expression)
    return text, Recalled(len(opening), (*exact, *([Apply("negate", 1)] if result["minus"] else [])), rule)


def with_last_result(passage: Passage, recall: Recall) -> Passage:
    """The passage with the last result written out, if it is a follow-up."""
    words, text = passage.language.everyday.follow_ups, passage.original.strip()
    if all(role != "assistant" for role, _ in passage.history[:1]) or re.search(words.correction, text.lower()):
        return passage
    if not re.search(rf"(?i)\b(?:{words.pronouns})\b", text):
        opening = re.match(rf"(?i)(?:(?:{passage.language.questions.courtesy})\b[,!.]? *)*", text)
        start = opening.end() if opening else 0
        body = text[start:].rstrip("?.!= ")
        completed = (match.expand(new) for old, new in words.completions if (match := re.fullmatch(f"(?i){old}", body)))
        text = next(completed, "")
    if not (pronoun := re.search(rf"(?i)\b(?:{words.pronouns})\b", text)):
        return passage
    try:
        shown, recalled = _last_result(passage, recall)
    except Refusal:
        return passage  # "this" may as well point at a calculation in the turn itself
    original = text[: pronoun.start()] + shown + text[pronoun.end() :]
    return replace(passage, original=original, recalled=recalled._replace(start=pronoun.start() + recalled.start))


def check_follow_up(found: Found, recalled: Recalled, manner: Manner) -> None:
    depth = operators = 0
    for lexeme in found.run:
        depth += (lexeme.kind == "open") - (lexeme.kind == "close")
        operators += not depth and lexeme.kind in BINARY and lexeme.spaced
    if operators > 1:
        raise Refusal("a follow-up with several steps has two readings")
    if recalled.is_rounded and manner.rounds and sum(lexeme.kind == "number" for lexeme in found.run) == 1:
        raise Refusal("the last result is rounded already")
    has_price = sum(bool(lexeme.unit.money) for lexeme in found.run) > 1
    if (recalled.rule, found.terms[-1]) in (("split", DIVIDE), ("order", ADD)) and not has_price:
        raise Refusal("the turn may replace the last request")
    labels = [bool(lexeme.label) for lexeme in found.run if lexeme.kind == "number" and not lexeme.unit.percent]
    if len(set(labels)) > 1 and not {ADD, SUBTRACT}.isdisjoint(found.terms[-1:]):
        raise Refusal("the last result may be in another unit")
