"""Where a table begins in its file, and what separates its cells: the two things that pandas must be told."""

import csv
import re
from collections.abc import Iterator, Sequence
from statistics import mode
from typing import NamedTuple
from unicodedata import normalize

from .numerals import MISSING, marks_of

TOP_LINES, TOP_CELLS = 300, 30  # the corner of a file that shows its layout
# In order of preference. In a file of one column a comma can only be in a number, so it comes after others.
SEPARATORS = ";\t|, "
# A spreadsheet's error is a cell, and `#7` may be a label. Backticks fence a table that was copied from a chat.
COMMENT = r"```|[ \t]*#(?!\d|N/A|[A-Z/0]+[!?])"


class Layout(NamedTuple):
    separator: str  # " " stands for any run of spaces and tabs
    header: list[str]
    first_line: int  # below the header, counting from 0


def key(name: str) -> str:
    """What is left of a column's name without letter case, spacing and the mark of a comment."""
    return "".join(normalize("NFKC", name).casefold().split()).removeprefix("#")


def split(line: str, separator: str) -> list[str]:
    """The line's cells. A comment has none."""
    if re.match(COMMENT, line):
        return []
    line = " ".join(line.split()) if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def find_layout(lines: Sequence[str], expected: Sequence[str], separators: str = SEPARATORS) -> Layout:
    """The reading of the top lines whose header has the most `expected` names, and then fits its rows best."""
    wanted = set(map(key, expected))
    separators = separators[0] + "".join(mark for mark in separators[1:] if mark == " " or mark in "".join(lines))
    ranked = [pair for separator in separators for pair in _layouts(lines, separator, wanted)]
    best = max(rank for rank, _ in ranked)
    first, *others = (layout for rank, layout in ranked if rank == best)
    for other in others:
        if any(key(a) != key(b) and key(a) in wanted for a, b in zip(first.header, other.header, strict=False)):
            raise ValueError(f"row {first.first_line} and row {other.first_line} could each be the header; delete one")
    return first


def _layouts(lines: Sequence[str], separator: str, wanted: set[str]) -> Iterator[tuple[tuple, Layout]]:
    """Each line as the header, and no header at all, with a rank."""
    rows = [split(line, separator) for line in lines]
    counts = [sum(bool(marks_of(cell)) for cell in row[:TOP_CELLS]) for row in rows]  # of numbers
    data = [number for number, count in enumerate(counts) if count]
    width = mode(len(rows[number]) for number in data[:-30:-1]) if data else 0
    purity = sum(counts[number] / sum(map(bool, rows[number][:TOP_CELLS])) for number in data[-3:])
    start = next((n for n in data if len(rows[n]) == width or counts[n] == len(rows[n])), 0)

    def ranked(header: list[str], first_line: int, names: int, is_comment: bool) -> tuple[tuple, Layout]:
        fits = len(header) == width
        # Any title has words between spaces, so there they count only if they match the rows.
        found = len(wanted.intersection(map(key, header))) * (fits or separator != " ")
        is_above_data = first_line <= start or found > 0
        rank = found, fits, purity, width > 1, -SEPARATORS.index(separator), is_above_data, names, not is_comment
        return rank, Layout(separator, header, first_line)

    yield ranked([f"col{place + 1}" for place in range(width)], start, 0, False)
    for number, line in enumerate(lines):
        is_all_numbers = 0 < counts[number] == len(rows[number][:TOP_CELLS])
        header = [] if is_all_numbers else _names(line, separator, width)
        if names := sum(cell not in MISSING and not marks_of(cell) for cell in header):
            yield ranked(header, number + 1, names, not rows[number])


def _names(line: str, separator: str, width: int) -> list[str]:
    """The line as a header. A comment need not use the rows' separator, and a name may hold a single space."""
    text = re.sub(r"^\s*#+ *(?=[^,;|\t])", "", line, count=1)
    readings = [next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
    if separator == " " or text != line:
        readings += [split(text, " "), re.split(r"\s+(?![\s(\[])", text.strip()), re.split(r"\s\s+|\t", text.strip())]
        readings.insert(0 if text != line else len(readings), split(text, ","))
    names = next((cells for cells in readings if len(cells) == width), readings[text != line])
    return [" ".join(name.split()) for name in names]
