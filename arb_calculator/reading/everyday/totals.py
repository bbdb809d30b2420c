"""The total of a list or table, where its rows are plainly all of the parts."""

import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from operator import sub
from typing import NamedTuple

from arb_calculator.expressions import MULTIPLY, Calculation, Form, Manner, Refusal
from arb_calculator.reading.contexts import SIGHT_CHARS, check_contexts, check_number_format, is_in_language
from arb_calculator.reading.language import Language, classes_of
from arb_calculator.reading.passages import Passage
from arb_calculator.reading.triggers import TABLE_CHARS
from arb_calculator.reading.units import Quantity, Terms, without_units

from .meanings import chain
from .rows import Amount, Row, amount_in, cells_of, list_at_end, table_at_end
from .wording import Totals

_YEAR = re.compile(r"(?:19|20)[0-9]{2}")
_MOST_NAME_WORDS = 7
_SENTENCE_CLASSES = ("copula", "subject", "reserved")
_FOOTNOTE = re.compile(r"\([0-9a-z]\)")


class Sum(NamedTuple):
    """Amounts to add, each times its count, and the lines above their rows."""

    amounts: list[Amount | None]
    counts: list[Fraction]
    above: list[str]


def _has(pattern: str, text: str) -> bool:
    return re.search(rf"(?i)(?<![a-z])(?:{pattern})(?![a-z])", text) is not None


def _values(row: Row, columns: list[int]) -> tuple[Fraction, ...]:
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
        values = tuple(value * row.times for value in _values(row, self.columns))
        starts = self.starts(values) if is_named_subtotal or sum(map(bool, values)) > 1 else []
        is_subtotal = bool(starts) and starts[0] < len(self.rows) - (not is_named_subtotal)
        for _ in range(len(self.rows) - starts[0] if is_subtotal else 0):
            self.rows.pop()
            self.places[self.sums.pop()].pop()
        self.rows.append(row)
        self.sums.append(tuple(total + value for total, value in zip(self.sums[-1], values, strict=True)))
        self.places.setdefault(self.sums[-1], []).append(len(self.rows))
        return is_subtotal


def _plain_parts(rows: list[Row], columns: list[int], column: int, words: Totals) -> list[Row]:
    """The parts, if nothing in any row casts doubt on adding them all."""
    parts = _Parts(columns)
    for row in rows:
        label, amount = _FOOTNOTE.sub("", row.label) if row.cells[1:] else row.label, row.amounts[column]
        # A receipt may start from its subtotal.
        is_named_subtotal = _has(words.subtotal, label) and (
            row is not rows[0] or not re.match(words.opening, label.lower())
        )
        is_named_subtotal = is_named_subtotal or (not label and bool(rows[0].label))
        if amount is not None and parts.add(row, is_named_subtotal):
            continue
        is_doubtful = is_named_subtotal or _has(words.no_part, label) or "%" in label
        if amount is None or is_doubtful or (amount.value > 0 and _has(words.deduction, label)):
            raise Refusal(f"the row {row.label[:30]!r} is not plainly a part of the total")
    return parts.rows


def _parts_as_before(rows: list[Row], known: dict[int, Fraction], columns: list[int], words: Totals) -> list[Row]:
    """The rows that add up to the totals that stand in earlier columns."""
    parts = _Parts(columns)
    for row in rows:
        parts.add(row, _has(words.subtotal, row.label) or not row.label)
    starts, missing = [], tuple(known.values())
    for start in reversed(range(len(parts.rows))):
        missing = tuple(map(sub, missing, _values(parts.rows[start], list(known))))
        starts += [] if any(missing) else [start]
    if len(starts) != 1:
        raise Refusal("the rows do not add up to the totals in the earlier columns")
    return parts.rows[starts[0] :]


def _subject(label: str, words: Totals) -> list[str]:
    """The words that narrow a total down, as in "Total receivables"."""
    plain = rf"^.*?(?:{words.subtotal})|\b(?:{words.amount}|{words.price}|{words.whole})\b"
    return re.findall("[a-z]+", re.sub(plain, "", _FOOTNOTE.sub("", label.lower())))


def _check_label(label: str, rows: list[Row], words: Totals) -> None:
    """After another total, this one may sum up only the rows since then."""
    earlier = [row.label.lower() for row in rows if _has(words.subtotal, row.label) or _has(words.no_part, row.label)]
    if _has(words.no_part, label) or label.lower() in earlier or (earlier and _subject(label, words)):
        raise Refusal("the rows may not be all of the parts")


def _is_heading(row: Row) -> bool:
    return all(amount is None or _YEAR.fullmatch(cell) for cell, amount in zip(row.cells, row.amounts, strict=True))


def _column_asked_for(headings: list[str], columns: list[int], words: Totals) -> tuple[int, int | None]:
    """The column to add up, and that of its counts."""
    amounts, prices, counts = (
        [column for column in columns if re.fullmatch(rf"(?i)(?:{pattern})(?: \(.*\))?", headings[column])]
        for pattern in (words.amount, words.price, words.quantity)
    )
    if len(amounts) == 1 and len(columns) == len(amounts + prices + counts):
        return amounts[0], None
    if len(prices) == len(counts) == 1 and len(columns) == 2:
        return prices[0], counts[0]
    if len(columns) != 1:
        raise Refusal("it is unclear which column to add up")
    return columns[0], None


def _table_sum(lines: list[str], totals_row: str | None, words: Totals) -> Sum:
    rows, above = table_at_end(lines)
    size = next((place for place, row in enumerate(rows) if place and not _is_heading(row)), len(rows))
    titles, body = rows[:size], rows[size:]
    headings = [" ".join(cells).strip() for cells in zip(*(row.cells for row in titles), strict=True)]
    columns = [column for column in range(len(headings)) if any(row.amounts[column] for row in body)]
    if not body or not _is_heading(titles[0]) or re.fullmatch(f"(?i){words.quantity}", titles[0].label):
        raise Refusal("the table has no headings over its amounts")
    counts, known = None, dict[int, Fraction]()
    if totals_row is None:
        column, counts = _column_asked_for(headings, columns, words)
    else:
        written = cells_of(totals_row + "|")[1:]
        known = {place: amount.value for place, cell in enumerate(written) if (amount := amount_in(cell))}
        column = len(written)
        if column not in columns:
            raise Refusal("the column holds no amounts")
        has_counts = any(_has(words.quantity, heading) for heading in headings)
        if has_counts and _has(words.price, headings[column]) and not _has(words.amount, headings[column]):
            raise Refusal("the column may hold prices for each")
    if counts is None and (_has(words.no_sum, headings[column]) or any("%" in row.cells[column] for row in rows)):
        raise Refusal(f"a sum of {headings[column][:30]!r} may mean nothing")
    if known:
        parts = _parts_as_before([row for row in body if any(row.cells)], known, columns, words)
    else:
        if any(_has(words.no_sum, row.label) for row in titles) or sum(not any(row.cells) for row in titles) > 2:
            raise Refusal("the rows may not be all of the parts")
        _check_label(cells_of(totals_row)[0] if totals_row else "", body, words)
        parts = _plain_parts(body, columns if counts is None else [], column, words)
    if counts is not None and not all(row.amounts[counts] for row in parts):
        raise Refusal("a row has no quantity")
    times = [Fraction(1) if counts is None else _values(row, [counts])[0] for row in parts]
    return Sum([row.amounts[column] for row in parts], times, above)


def _is_sentence(label: str, language: Language) -> bool:
    """A name is short, and says nothing about its amount."""
    classes = [classes_of(word, language) for word in re.findall("[A-Za-z']+", label)]
    return len(classes) > _MOST_NAME_WORDS or any(not each.isdisjoint(_SENTENCE_CLASSES) for each in classes)


def _list_sum(lines: list[str], label: str, language: Language) -> Sum:
    words, (rows, above) = language.everyday.totals, list_at_end(lines)
    for row in rows:
        if (
            _is_sentence(row.label, language)
            or re.search("[0-9]", re.sub(rf"(?i)\b(?:{words.numbered})\b", "", row.label))
            or _has(words.no_sum, row.label)
        ):
            raise Refusal(f"the row {row.label[:30]!r} is not plainly a part of the total")
    _check_label(label, rows, words)
    parts = _plain_parts(rows, [0], 0, words)
    amounts = [amount for row in parts if (amount := row.amounts[0])]
    # In "Milk ($1.29)" the brackets only set the price off.
    if all(amount.value <= 0 for amount in amounts) or len({amount.currency for amount in amounts if amount.value}) > 1:
        raise Refusal("the amounts are not plainly of one kind")
    are_counts = not any(amount.currency or amount.unit or amount.places for amount in amounts)
    if are_counts and any(_has(words.price, row.label) for row in parts):
        raise Refusal("the amounts are not plainly of one kind")
    # Rows further up, under another heading or in another layout, may belong to the total too.
    earlier = [line for line in above[-4:] if line.strip()][-2:]
    if earlier and (list_at_end(earlier[:-1])[0] or re.match(r" *[-*•] |.*[0-9](?!.*[.:] *$)", earlier[-1])):
        raise Refusal("the rows may not be all of the parts")
    return Sum([row.amounts[0] for row in parts], [Fraction(row.times) for row in parts], above)


def _calculation(passage: Passage, total: Sum, label: str) -> Calculation:
    language, amounts = passage.language, [amount for amount in total.amounts if amount]
    heading = next((line for line in reversed(total.above) if line.strip()), "")
    if len(amounts) < max(2, len(total.amounts)) or _has(language.everyday.totals.no_sum, f"{heading[-200:]} {label}"):
        raise Refusal("the rows may not be all of the parts")
    currencies = {amount.currency for amount in amounts} - {""}
    units = {amount.unit.rstrip("s") for amount in amounts if amount.value}
    unit = max((amount.unit for amount in amounts), key=len)
    is_unit = not classes_of(unit, language).isdisjoint(("measure", "noun", "plural")) and unit not in ("m", "s")
    if len(currencies) > 1 or len(units) > 1 or (unit and (not is_unit or "reserved" in classes_of(unit, language))):
        raise Refusal("the amounts are not plainly of one kind")
    sight = "\n".join(total.above)[-SIGHT_CHARS:]
    check_contexts(f"{sight}\n{label}", set(), language)
    if passage.numbers.point == ".":
        for amount in amounts:
            check_number_format(
                f"{float(amount.value):.{amount.places}f}", is_in_language(sight + " " + label, language)
            )
    operands: list[Terms] = [
        (Quantity(amount.value), *(() if count == 1 else (Quantity(count), MULTIPLY)))
        for amount, count in zip(amounts, total.counts, strict=True)
    ]
    places, is_reply = max(amount.places for amount in amounts), passage.kind == "reply"
    currency = "".join(currencies)
    keeps_places = all(count.denominator == 1 for count in total.counts) and not (currency and places == 1)
    form = Form(
        forced=is_reply,
        decimal_wanted=True,
        spaced=not is_reply,
        grouped=any(amount.grouped for amount in amounts),
        money=currency,
        signed=all(amount.signed for amount in amounts),
        priceless=unit.lower() in language.measures and language.measures[unit.lower()].family != "money",
        manner=Manner(
            step=Fraction(1, 10**places) if keeps_places else None, unit=f" {unit}" * bool(unit and is_reply)
        ),
        ends_reply=is_reply,
    )
    text = " + ".join(
        ("" if count == 1 else f"{float(count):g} * ") + cell
        for amount, count in zip(amounts, total.counts, strict=True)
        for cell in [str(Decimal(int(amount.value * 10**amount.places)).scaleb(-amount.places))]
    )
    return Calculation(text, "total", without_units(chain(operands)), form)


def _lines(passage: Passage) -> list[str]:
    if len(passage.original) >= TABLE_CHARS:
        raise Refusal(f"the text with the rows is longer than {TABLE_CHARS:,} characters")
    return passage.text.replace("**", "").replace("\\$", "$").split("\n")


def _without_blanks_at_end(lines: list[str]) -> list[str]:
    return "\n".join(lines).rstrip().split("\n")


def read_total(passage: Passage) -> Calculation:
    """After a label such as "Total:", or in a cell of a table's row of totals."""
    words, (*lines, label) = passage.language.everyday.totals, _lines(passage)
    lines = _without_blanks_at_end(lines)
    if passage.trigger == "|":
        return _calculation(passage, _table_sum(lines, label, words), cells_of(label)[0])
    total = (
        _table_sum(lines, None, words)
        if "|" in lines[-1]
        else _list_sum(lines, label.strip(" -*•#>"), passage.language)
    )
    # "Total apples" after a list of fruit asks for only some of it.
    heading = " ".join(total.above[-3:]).lower()
    rows = [line.lower() for line in lines[len(total.above) :] if re.search("[0-9]", line)]
    for word in _subject(label, words):
        if word[:5] not in heading and not all(word[:5] in row for row in rows):
            raise Refusal(f"the total of {word!r} may not be that of these rows")
    return _calculation(passage, total, label)


def on_several_lines(passage: Passage) -> Passage:
    """A request such as "Add up these: rent 950, gym 35" with a line for each row. Any other passage stays as it is."""
    request, colon, rows = passage.original.strip().partition(": ")
    if (
        "\n" in request + rows
        or not colon
        or not re.fullmatch(f"(?i){passage.language.everyday.totals.request}", request)
    ):
        return passage
    lines = re.split(passage.language.everyday.totals.separator, rows.removesuffix("."))
    return replace(passage, original="\n".join([request, *lines])) if len(lines) > 1 else passage


def read_request_for_total(passage: Passage) -> Calculation:
    """A user's turn with rows, and a request for their total above or below them."""
    words, lines = passage.language.everyday.totals, _without_blanks_at_end(_lines(passage))
    lines = lines[next(place for place, line in enumerate(lines) if line.strip()) :]
    first, last = (re.fullmatch(f"(?i){words.request}", line.strip()) for line in (lines[0], lines[-1]))
    lines = _without_blanks_at_end(lines[bool(first) : len(lines) - bool(last)])
    if not (first or last):
        raise Refusal("the user's turn is more than a calculation")
    total = _table_sum(lines, None, words) if "|" in lines[-1] else _list_sum(lines, "", passage.language)
    if not re.fullmatch(f"(?i)(?:{words.title})?", " ".join(total.above).strip()):
        raise Refusal("the user's turn is more than a calculation")
    return _calculation(passage, total, "")
