"""The column of a table that a total asks for."""

import re
from fractions import Fraction

from arb_calculator.expressions import Refusal

from .parts import NOT_ALIKE, NOT_ALL, Sum, check_label, has, parts_as_before, plain_parts, subject_of, values_of
from .rows import Row, amount_in, cells_of, table_at_end
from .wording import Totals

_YEAR = re.compile(r"(?:19|20)[0-9]{2}")


def _is_heading(row: Row) -> bool:
    return all(amount is None or _YEAR.fullmatch(cell) for cell, amount in zip(row.cells, row.amounts, strict=True))


def _column_asked_for(headings: list[str], columns: list[int], words: Totals) -> tuple[int, int | None]:
    """The column to add up, and that of its counts."""
    amounts, prices, counts = (
        [column for column in columns if re.fullmatch(rf"(?i)(?:{pattern})(?: \(.*\))?", headings[column])]
        for pattern in (words.amount, words.cost, words.quantity)
    )
    if len(amounts) == 1 and len(columns) == len(amounts + prices + counts):
        return amounts[0], None
    # Beside hours, "Cost" or "Price" may as well be that of the whole row.
    pair = "|".join(headings[column] for column in counts + prices)
    if len(prices) == len(counts) == 1 and len(columns) == 2 and re.fullmatch(f"(?i){words.multiplied}", pair):
        return prices[0], counts[0]
    if len(columns) != 1:
        raise Refusal("it is unclear which column to add up")
    return columns[0], None


def _is_additive(heading: str, words: Totals) -> bool:
    """A period, an amount or things counted, unlike "Balance" or "CPC"."""
    return (not heading or has(words.additive, heading)) and not has(words.no_sum, heading)


def _check_other_columns(headings: list[str], rows: list[Row], label: str, words: Totals) -> None:
    """A column of words may say that the rows differ in kind, or that the total is of only some."""
    for column, heading in enumerate(headings):
        cells = {row.cells[column].lower() for row in rows}
        is_named = any(has(word, cell) for word in subject_of(label, words) for cell in cells)
        if len(cells) > 1 and not rows[0].amounts[column] and (is_named or has(words.kind, heading)):
            raise Refusal(NOT_ALIKE)


def table_sum(lines: list[str], totals_row: str | None, words: Totals) -> Sum:
    rows, above = table_at_end(lines)
    size = next((place for place, row in enumerate(rows) if place and not _is_heading(row)), len(rows))
    titles, body = rows[:size], rows[size:]
    headings = [" ".join(cells).strip() for cells in zip(*(row.cells for row in titles), strict=True)]
    columns = [column for column in range(len(headings)) if any(row.amounts[column] for row in body)]
    if not body or not _is_heading(titles[0]) or re.fullmatch(f"(?i){words.quantity}", titles[0].label):
        raise Refusal("the table has no headings over its amounts")
    counts, known = None, dict[int, Fraction]()
    if totals_row is None:
        if any("%" in cell for row in body for cell in row.cells):
            raise Refusal("a percentage may change its row's amount")
        column, counts = _column_asked_for(headings, columns, words)
    else:
        written = cells_of(totals_row + "|")[1:]
        known = {place: amount.value for place, cell in enumerate(written) if (amount := amount_in(cell))}
        column = len(written)
        if column not in columns:
            raise Refusal("the column holds no amounts")
        has_counts = any(has(words.quantity, heading) for heading in headings)
        has_counts = has_counts or (len(columns) > 1 and has(words.price, headings[column]))
        if has_counts and has(words.cost, headings[column]) and not has(words.amount, headings[column]):
            raise Refusal("the column may hold prices for each")
    if counts is None and (not _is_additive(headings[column], words) or any("%" in row.cells[column] for row in rows)):
        raise Refusal(f"a sum of {headings[column][:30]!r} may mean nothing")
    label = cells_of(totals_row)[0] if totals_row else ""
    if known:
        parts = parts_as_before([row for row in body if any(row.cells)], known, columns, words)
    else:
        if any(has(words.no_sum, row.label) for row in titles) or sum(not any(row.cells) for row in titles) > 2:
            raise Refusal(NOT_ALL)
        check_label(label, body, words)
        _check_other_columns(headings, body, label, words)
        parts = plain_parts(body, columns if counts is None else [], column, words)
    if counts is not None and not all((count := row.amounts[counts]) and not count.unit for row in parts):
        raise Refusal("a row has no plain quantity")
    times = [Fraction(1) if counts is None else values_of(row, [counts])[0] for row in parts]
    return Sum([row.amounts[column] for row in parts], times, above)
