"""Which rows of a list or table are the parts of its total."""

import re
from fractions import Fraction
from operator import sub
from typing import NamedTuple

from arb_calculator.expressions import Refusal

from .rows import Amount, Row
from .wording import Totals

NOT_ALL = "the rows may not be all of the parts"
NOT_ALIKE = "the amounts are not plainly of one kind"

_FOOTNOTE = re.compile(r"\([0-9a-z]\)")


class Sum(NamedTuple):
    """Amounts to add, each times its count, and the lines above their rows."""

    amounts: list[Amount | None]
    counts: list[Fraction]
    above: list[str]


def has(pattern: str, text: str) -> bool:
    return re.search(rf"(?i)(?<![a-z])(?:{pattern})(?![a-z])", text) is not None


def values_of(row: Row, columns: list[int]) -> tuple[Fraction, ...]:
    return tuple(amount.value if (amount := row.amounts[column]) else Fraction(0) for column in columns)


class _Parts:
    """The rows so far. A subtotal takes the place of the rows that it sums up."""

    def __init__(self, columns: list[int]) -> None:
        self.columns, self.rows = columns, list[Row]()
        self.sums = [(Fraction(0),) * len(columns)]  # of the first 0, 1, 2, … rows
        self.places = {self.sums[0]: [0]}

    def starts(self, values: tuple[Fraction, ...]) -> list[int]:
        """Where the last rows that add up to the values could start."""
        return self.places.get(tuple(total - value for total, value in zip(self.sums[-1], values, strict=True)), [])

    def add(self, row: Row, is_named_subtotal: bool) -> bool:
        """Returns whether the row is a subtotal. Without a name it must be one in several columns."""
        values = tuple(value * row.times for value in values_of(row, self.columns))
        starts = self.starts(values) if is_named_subtotal or sum(map(bool, values)) > 1 else []
        is_subtotal = bool(starts) and starts[0] < len(self.rows) - (not is_named_subtotal)
        for _ in range(len(self.rows) - starts[0] if is_subtotal else 0):
            self.rows.pop()
            self.places[self.sums.pop()].pop()
        self.rows.append(row)
        self.sums.append(tuple(total + value for total, value in zip(self.sums[-1], values, strict=True)))
        self.places.setdefault(self.sums[-1], []).append(len(self.rows))
        return is_subtotal


def plain_parts(rows: list[Row], columns: list[int], column: int, words: Totals) -> list[Row]:
    """The parts, if nothing in any row casts doubt on adding them all."""
    if len({has(words.income, row.label) for row in rows if not has(words.subtotal, row.label)}) > 1:
        raise Refusal("the rows may mix income and spending")
    if len({frozenset(re.findall(rf"\b(?:{words.basis})\b", row.label.lower())) for row in rows} - {frozenset()}) > 1:
        raise Refusal(NOT_ALIKE)
    parts = _Parts(columns)
    for row in rows:
        label, amount = _FOOTNOTE.sub("", row.label) if row.cells[1:] else row.label, row.amounts[column]
        # A receipt may start from its subtotal.
        is_named_subtotal = has(words.subtotal, label) and (
            row is not rows[0] or not re.match(words.opening, label.lower())
        )
        is_named_subtotal = is_named_subtotal or (not label and bool(rows[0].label))
        if amount is not None and parts.add(row, is_named_subtotal):
            continue
        is_doubtful = is_named_subtotal or has(words.no_part, label) or "%" in label
        if amount is None or is_doubtful or (amount.value > 0 and has(words.deduction, label)):
            raise Refusal(f"the row {row.label[:30]!r} is not plainly a part of the total")
    return parts.rows


def parts_as_before(rows: list[Row], known: dict[int, Fraction], columns: list[int], words: Totals) -> list[Row]:
    """The rows that add up to the totals that stand in earlier columns."""
    parts = _Parts(columns)
    for row in rows:
        parts.add(row, has(words.subtotal, row.label) or not row.label)
    starts, missing = [], tuple(known.values())
    for start in reversed(range(len(parts.rows))):
        missing = tuple(map(sub, missing, values_of(parts.rows[start], list(known))))
        starts += [] if any(missing) else [start]
    if len(starts) != 1:
        raise Refusal("the rows do not add up to the totals in the earlier columns")
    return parts.rows[starts[0] :]


def subject_of(label: str, words: Totals) -> list[str]:
    """The words that narrow a total down, as in "Total receivables"."""
    plain = rf"^.*?(?:{words.subtotal})|\b(?:{words.amount}|{words.cost}|{words.whole})\b"
    return re.findall("[a-z]+", re.sub(plain, "", _FOOTNOTE.sub("", label.lower())))


def check_label(label: str, rows: list[Row], words: Totals) -> None:
    """After another total, this one may sum up only the rows since then."""
    earlier = [row.label.lower() for row in rows if has(words.subtotal, row.label) or has(words.no_part, row.label)]
    subject = " ".join(subject_of(label, words))
    if has(words.no_part, subject) or label.lower() in earlier or (earlier and subject):
        raise Refusal(NOT_ALL)
