"""The rows of a list, a receipt or a Markdown table."""

import re
from fractions import Fraction
from typing import NamedTuple

from arb_calculator.expressions import Refusal
from arb_calculator.reading.scanner import CURRENCY_SIGNS

MAX_ROWS = 2000

_CURRENCY = f"[{CURRENCY_SIGNS}]"
_DIGITS = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3}){1,6}|[1-9][0-9]{0,19}|0)(?:\.[0-9]{1,10})?"
_AMOUNT = rf"(?:[-(] ?)?(?:{_CURRENCY} ?)?[-(]?{_DIGITS}(?: ?{_CURRENCY})?(?: ?\))?(?: ?[A-Za-z]{{1,12}})?"
_CELL = re.compile(_AMOUNT)
_NOTHING = re.compile(rf"{_CURRENCY}? ?[-–—]")
_BULLET = r"(?P<indent> *+)(?P<bullet>[-*•] ++|[0-9]{1,4}[.)] ++)?"
_ITEM = re.compile(
    rf"{_BULLET}(?:(?P<label>.{{1,120}}?)(?P<gap>: *+| [-–—] | *+= *+| ?\.{{2,}}+ ?| ++))??(?P<amount>{_AMOUNT})"
)
_COUNTED = re.compile(r"(?P<count>[0-9]{1,6}) ?x? [^0-9]*(?:@|\bat)|[^0-9]*\b(?P<late>[0-9]{1,6}) ?[@x×]")
_PRICED = re.compile(
    r"(?:(?:(?P<name>[^0-9:]+): )?[0-9]+ ?[x×*@]|[0-9]+ (?P<counted>[^0-9:]+) (?:[x×*@]|at))"
    rf" ?{_CURRENCY}{_DIGITS}(?: each)?"
)
_RULE = re.compile(r"[-=_|: ]*")


class Amount(NamedTuple):
    value: Fraction
    places: int = 0
    currency: str = ""
    unit: str = ""
    grouped: bool = False
    signed: bool = False  # its currency's sign comes first


class Row(NamedTuple):
    """A list's row has one cell. `amounts` is None for each cell that holds no plain amount."""

    label: str
    cells: tuple[str, ...]
    amounts: tuple[Amount | None, ...]
    times: int = 1  # as in "3 coffees @ $4.75"


def amount_in(cell: str) -> Amount | None:
    """Brackets make an amount negative, and a dash alone is zero."""
    if _NOTHING.fullmatch(cell):
        return Amount(Fraction(0))
    if not _CELL.fullmatch(cell) or cell.count("(") != cell.count(")") or cell.count("(") + cell.count("-") > 1:
        return None
    digits, currency = re.sub("[^0-9.]", "", cell), "".join(re.findall(_CURRENCY, cell))
    value = Fraction(digits) * (-1 if "(" in cell or "-" in cell else 1)
    unit, signed = re.sub("[^A-Za-z]", "", cell), cell.lstrip("-( ")[0] in CURRENCY_SIGNS
    return Amount(value, len(digits.partition(".")[2]), currency, unit, "," in cell, signed)


def cells_of(line: str) -> list[str]:
    return [" ".join(cell.split()) for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]


def _check_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise Refusal(f"there are more than {MAX_ROWS:,} rows")


def table_at_end(lines: list[str]) -> tuple[list[Row], list[str]]:
    """The rows of the table in which the lines end, with its headings, and the lines above it."""
    start = len(lines)
    while start and "|" in lines[start - 1]:
        start -= 1
    _check_size(len(lines) - start - 2)
    rows = []
    for line in lines[start:]:
        if not (_RULE.fullmatch(line) and "--" in line):
            label, *cells = cells_of(line)
            rows.append(Row(label, tuple(cells), tuple(map(amount_in, cells))))
    if len({len(row.cells) for row in rows}) != 1:
        raise Refusal("the rows differ in length")
    return rows, lines[:start]


def _row(item: re.Match[str]) -> Row:
    label, times = item["label"] or "", 1
    if counted := _COUNTED.fullmatch(label):
        label, times = re.sub(r"[0-9@×]|\bx\b|(?<=[0-9])x", "", label), int(counted["count"] or counted["late"])
    elif item["bullet"] and "=" in (item["gap"] or "") and (priced := _PRICED.fullmatch(label)):
        # Other calculations are steps of a derivation, which seldom lists the amounts that were given.
        label = priced["name"] or priced["counted"] or "-"
    return Row(label, (item["amount"],), (amount_in(item["amount"]),), times)


def list_at_end(lines: list[str]) -> tuple[list[Row], list[str]]:
    """The same for a list, each line of which ends in an amount."""
    rows: list[Row] = []
    indents, start = set(), len(lines)
    while start and ((item := _ITEM.fullmatch(lines[start - 1].rstrip())) or _RULE.fullmatch(lines[start - 1])):
        start -= 1
        if item:
            rows.append(_row(item))
            indents.add(item["indent"] if item["label"] else "")
            _check_size(len(rows))
        elif rows and not lines[start].strip() and not _ITEM.fullmatch(lines[start - 1] if start else ""):
            break
    if len(indents) > 1:
        raise Refusal("some rows may be parts of others")
    return rows[::-1], lines[:start]
