"""The parts of a list or receipt."""

import re
from fractions import Fraction

from arb_calculator.expressions import Refusal
from arb_calculator.reading.language import Language, classes_of
from arb_calculator.reading.scanner import CURRENCY_SIGNS

from .parts import NOT_ALIKE, NOT_ALL, Sum, check_label, has, plain_parts
from .rows import Amount, list_at_end
from .wording import Totals

_MOST_NAME_WORDS = 7
_SENTENCE_CLASSES = ("copula", "subject", "reserved", "measure")


def _is_sentence(label: str, language: Language) -> bool:
    """A name is short, and says nothing about its amount, such as its unit or a remark."""
    if "(" in label or "~" in label:
        return True
    classes = [classes_of(word, language) for word in re.findall("[A-Za-z']+(?![A-Za-z']* ?#?[0-9])", label)]
    return len(classes) > _MOST_NAME_WORDS or any(not each.isdisjoint(_SENTENCE_CLASSES) for each in classes)


def _check_amounts(amounts: list[Amount], labels: list[str], words: Totals) -> None:
    # In "Milk ($1.29)" the brackets only set the price off.
    if all(amount.value <= 0 for amount in amounts) or len({amount.currency for amount in amounts if amount.value}) > 1:
        raise Refusal(NOT_ALIKE)
    plain = [amount.places for amount in amounts if not amount.currency and not amount.unit]
    # One whole number among prices is a store's or a count. Whole numbers alone are no prices.
    is_stray = plain.count(0) == 1 and plain.count(2) == len(plain) - 1 > 1
    if is_stray or (plain and not any(plain) and any(has(words.cost, label) for label in labels)):
        raise Refusal(NOT_ALIKE)
    *others, last = (amount.value for amount in amounts)
    if len(others) > 1 and sum(others) == last and (len(others) > 2 or last % 1):
        raise Refusal("the last row may be the total or its payment")


def check_earlier_text(earlier: str, own: str, rows: list[str]) -> None:
    """A list may lack a part if its turn has just named another amount, or it leaves out how many a row has."""
    listed = "\n".join(rows).lower()
    numbers = set(re.findall("[0-9]+", listed.replace(",", "")))
    if not numbers.issuperset(re.findall(f"[{CURRENCY_SIGNS}]([0-9]+)", own.replace(",", ""))):
        raise Refusal(NOT_ALL)
    for count, noun in re.findall(r"(?<![\w.,$])([0-9]+) ([a-z]{3,}?)e?s\b", (earlier + own).lower()):
        if count not in numbers and has(noun + "e?s?", listed):
            raise Refusal(NOT_ALL)


def list_sum(lines: list[str], label: str, language: Language) -> Sum:
    words, (rows, above) = language.everyday.totals, list_at_end(lines)
    for row in rows:
        if (
            _is_sentence(row.label, language)
            or re.search("[0-9]", re.sub(rf"(?i)\b(?:{words.numbered})\b", "", row.label))
            or has(words.no_sum, row.label)
        ):
            raise Refusal(f"the row {row.label[:30]!r} is not plainly a part of the total")
    names = {row.label.lower() for row in rows}
    if any(name.rpartition(" ")[2] in names for name in names if " " in name):
        raise Refusal("some rows may be parts of others")  # "Fat" and "Saturated fat"
    check_label(label, rows, words)
    parts = plain_parts(rows, [0], 0, words)
    _check_amounts([amount for row in parts if (amount := row.amounts[0])], [label, *(r.label for r in parts)], words)
    # Rows further up, under another heading or in another layout, may belong to the total too.
    earlier = [line for line in above[-4:] if line.strip()][-2:]
    if earlier and (list_at_end(earlier[:-1])[0] or re.match(r" *[-*•] |.*[0-9](?!.*[.:] *$)", earlier[-1])):
        raise Refusal(NOT_ALL)
    return Sum([row.amounts[0] for row in parts], [Fraction(row.times) for row in parts], above)
