"""Tables as people, instruments and spreadsheets save them. This module needs pandas."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from .arrays import Array
from .layout import COMMENT, SEPARATORS, TOP_CELLS, TOP_LINES, Layout, find_layout, key, split
from .numerals import MISSING, OTHER_MARK, marks_of, proven_marks, to_numbers

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SUMMARY = re.compile(r"(?:(?P<total>(grand |sub)?totals?|sum)|mean|average):?", re.IGNORECASE)
_NUMBER_START = re.compile(r"[-−+($€£ .,]*\d[^-/:]*-?$|[-−+.,\d]+[eEdD]-\d")
_DATE = re.compile(r"(\d\d?\. ?\d\d?\. ?\d+|\d{4}\.\d\d?\.\d\d?|\d\d?\w*\.? [^\W\d]{3,}[.,]? \d{2,4})$")
_COUNTER = re.compile(
    r"(row|obs|observation|record|line|entry|case|serial|sample|run|trial|item|sl|sr|s)?(names?|id|index|idx|no|nr|num|number)?"
    r"|unnamed\d+"
)


@dataclass(frozen=True)
class Table:
    """A table's cells. The index holds each row's number in the file, as a spreadsheet shows it."""

    path: str
    cells: pd.DataFrame
    marks: str  # the decimal marks that a column may use, the file's usual one first
    is_mark_certain: bool  # then the other mark groups thousands, in a number such as 1,250
    notes: tuple[str, ...] = ()  # on rows that were taken for something other than data

    @property
    def columns(self) -> list[str]:
        return [name for name in dict.fromkeys(self.cells.columns) if name]

    def find(self, name: str) -> str:
        """The header that `name` means: itself, or else the one that differs only in case or spacing."""
        headers = list(self.cells.columns)
        matches = [header for header in headers if header == name]
        matches = matches or [header for header in headers if key(header) == key(name)]
        if len(matches) > 1:
            raise ValueError(f"{self.path} has {len(matches)} columns called {name!r}; rename all but one")
        if not matches:
            raise ValueError(
                f"{self.path} has no column {name!r}; its columns are {', '.join(map(repr, self.columns))}"
            )
        return matches[0]

    def labels(self, name: str) -> "pd.Series[str]":
        """The column as text, with "" for an empty cell."""
        cells = self.cells[self.find(name)].to_numpy(object, na_value="")
        return pd.Series([str(cell).strip() for cell in cells.tolist()], self.cells.index, object)

    def missing(self, name: str) -> "pd.Series[bool]":
        cells = self.cells[self.find(name)]
        return cells.isna() if cells.dtype.kind in "if" else self.labels(name).isin(MISSING)

    def complete(self, names: Sequence[str]) -> Self:
        """The table without the rows that lack a value in one of these columns."""
        gaps = np.any([np.zeros(len(self.cells), bool), *(self.missing(name).to_numpy() for name in names)], axis=0)
        if gaps.all():
            raise ValueError(f"{self.path} has no row with a value in each of {', '.join(map(repr, names))}")
        return replace(self, cells=self.cells[~gaps])

    def groups(self, name: str, measured: Sequence[str]) -> dict[str, Self]:
        """The `measured` columns for each label in the column `name`, in the order of the labels' first rows."""
        # A cell is read in the light of its whole column, so the numbers come first.
        headers = list(dict.fromkeys(map(self.find, measured)))
        numbers = pd.DataFrame(self.numbers(headers), self.cells.index, headers)
        grouped = numbers.groupby(self.labels(name).to_numpy(), sort=False)
        return {str(label): replace(self, cells=cells) for label, cells in grouped}

    def numbers(self, names: Sequence[str]) -> Array:
        """The named columns as (rows, columns) of finite numbers, with NaN where a value is missing."""
        headers = [self.find(name) for name in names]
        if len(set(headers)) < len(set(names)):
            raise ValueError(f"{self.path} needs a column for each of {', '.join(map(repr, names))}")
        values = np.empty((len(self.cells), len(names)), order="F")
        for place, header in enumerate(headers):
            values[:, place] = self._convert(header)
        return values

    def is_measurement(self, name: str) -> bool:
        """Whether most cells of the column start as numbers do, so that it holds no labels, dates or odd remarks."""
        cells = self.cells[self.find(name)]
        if cells.dtype.kind in "if":
            return 2 * cells.notna().sum() > len(cells)
        labels = self.labels(name)
        return 2 * (labels.str.match(_NUMBER_START) & ~labels.str.match(_DATE)).sum() > len(cells)

    def is_row_number(self, name: str) -> bool:
        """Whether the column is called as a counter is, and holds whole numbers that never repeat."""
        word = re.sub(r"[\W_]", "", key(name))
        if word == "s" or not _COUNTER.fullmatch(word):
            return False
        labels = self.labels(name)[~self.missing(name)]
        return labels.is_unique and bool(labels.str.fullmatch(r"\d+(\.0?)?").all())

    def place(self, row: int, column: str | None = None) -> str:
        """Where the row at this position is, for a message."""
        return f"{self.path}, row {self.cells.index[row]}" + (f", column {column!r}" if column else "")

    def to_csv(self, numbers: Mapping[str, "pd.Series[float]"]) -> str:
        """Plain CSV of the cells, with `numbers` in place of the columns of those names, or after them."""
        frame = self.cells.fillna("").map(as_text)
        for name in self.columns if self.marks[0] == "," else ():
            with suppress(ValueError):  # then it is a column of text
                if self.labels(name).str.contains(",").any():
                    frame[name] = self._convert(name)
        for name, values in numbers.items():
            frame[name] = values.astype(object).reindex(frame.index).fillna(frame.get(name, ""))
        return frame.to_csv(index=False, header=list(map(as_text, frame.columns)), lineterminator="\n")

    def _convert(self, column: str) -> Array:
        if self.cells[column].dtype.kind in "if" or self.marks[0] == ".":
            with suppress(ValueError):  # plain numbers, as most are, need none of what follows
                if not np.isinf(values := self.cells[column].to_numpy(np.float64, na_value=np.nan)).any():
                    return values
        cells, present = self.labels(column), ~self.missing(column).to_numpy()
        marks = self.marks if cells.str.contains(OTHER_MARK[self.marks[0]], regex=False).any() else self.marks[0]
        readings = {mark: to_numbers(cells, mark) for mark in marks}
        unread = {mark: np.flatnonzero(np.isnan(values) & present) for mark, values in readings.items()}
        mark = min(marks, key=lambda mark: len(unread[mark]))
        for row in unread[mark][:1]:
            cell = cells.iloc[row]
            kind = f"number with the decimal mark {mark!r}" if marks_of(cell) - {mark} else "finite number"
            if cell.startswith("(") and marks_of(inner := cell.strip("()")):
                kind += f"; brackets mark a negative value or a doubtful one, so write -{inner} or {inner}"
            raise ValueError(f"{self.place(row, column)}: {cell!r} is not a {kind}")
        if len(marks) > 1 and not len(unread[marks[0]]) + len(unread[marks[1]]) and not self.is_mark_certain:
            row = int(cells.str.contains(marks[1], regex=False).argmax())
            raise ValueError(
                f"{self.place(row, column)}: the {marks[1]!r} in {cells.iloc[row]!r} could mark decimals or "
                "thousands; pass --decimal . or --decimal ,"
            )
        return readings[mark]


def read_table(
    path: str | PathLike[str],
    expected: Sequence[str],
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    verbatim: bool = False,
) -> Table:
    """Read a text file or a workbook. The `expected` column names show which line is the header.

    With `verbatim`, every cell is kept as it was typed, as labels and `to_csv` need; that is several times slower.
    """
    is_workbook = Path(path).suffix.lower() in _WORKBOOKS
    text = _sheet_as_csv(path, sheet, expected) if is_workbook else _decode(path, encoding)
    if not text.strip():
        raise ValueError(f"{path} is empty")
    if "#" in text:
        text = re.sub(r"(?<=\d)[ \t]+# .*", "", text)
    # A spreadsheet's header can hold line breaks between its quotes.
    *top, rest = (text + "\n").split("\n", TOP_LINES)
    top = re.sub(r'(?<![^\n,;\t])"[^"]*"(?![^\n,;\t])', lambda cell: cell[0].replace("\n", " "), "\n".join(top)).split(
        "\n"
    )
    try:
        separator, header, first = layout = find_layout(top, expected, "," if is_workbook else SEPARATORS)
        rows = [split(line, separator) for line in top[first:]]
        units = _rows_of_units(rows)
        usual, is_certain = _decimal_mark(layout, rows)
        # Blank lines in place of all that is no data keep the rows' numbers true.
        body = "\n".join([*("" if n < first or n - first in units else line for n, line in enumerate(top)), rest])
        if "#" in body or "```" in body:
            is_numbered = any(row and marks_of(row[0]) for row in rows)  # then `#7` is a row commented out
            body = re.sub(rf"(?m)^(?:{COMMENT}{r'|#[0-9]' * is_numbered}).*", "", body)
        width = max(map(len, [header, *rows]))
        cells = _read_cells(body, separator, width, decimal or usual, verbatim)
        cells = _named(cells, header, separator)
    except (ValueError, csv.Error) as error:
        reason = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        reason = re.sub(r"(?<=in line )\d+(?=, saw)", lambda line: str(int(line[0]) - 1), reason)
        raise ValueError(f"{path} is not a table: {reason}") from None
    notes = tuple(f"{path}, row {first + row + 1} was taken for units." for row in units)
    marks = decimal or usual + OTHER_MARK[usual]
    return _without_total(_without_footnotes(Table(str(path), cells, marks, is_certain, notes)))


def _decode(path: str | PathLike[str], encoding: str | None) -> str:
    content = Path(path).read_bytes()
    encoding = encoding or json.detect_encoding(content)  # UTF-8, or the UTF-16 that Windows marks as such
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding).read().removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        advice = "save it as CSV in UTF-8, or pass --encoding (such as cp1252)"
        raise ValueError(f"{path} is not {encoding} text ({error}); {advice}") from None


def _sheet_as_csv(path: str | PathLike[str], name: str | None, expected: Sequence[str]) -> str:
    try:
        sheets = pd.read_excel(path, [name] if name else None, header=None, dtype=object, na_filter=False)
    except (ValueError, KeyError, SyntaxError, BadZipFile) as error:
        raise ValueError(f"{path} cannot be read as a workbook: {error}") from None
    wanted = set(map(key, expected))
    filled = [title for title, cells in sheets.items() if not cells.empty]
    likely = [t for t in filled if wanted <= {key(str(cell)) for cell in sheets[t].head(TOP_LINES).to_numpy().flat}]
    if len(titles := likely or filled) > 1:
        raise ValueError(f"{path} has the sheets {', '.join(map(repr, titles))}; choose one with --sheet")
    return sheets[titles[0]].to_csv(header=False, index=False, lineterminator="\n") if titles else ""


def _rows_of_units(rows: Sequence[Sequence[str]]) -> list[int]:
    """The rows above the first number that have words where the numbers then follow."""
    first = next((place for place, row in enumerate(rows) if any(map(marks_of, row))), 0)
    return [
        place
        for place, row in enumerate(rows[:first])
        if any(cell not in MISSING and marks_of(below) for cell, below in zip(row, rows[first], strict=False))
    ]


def _decimal_mark(layout: Layout, rows: Sequence[Sequence[str]]) -> tuple[str, bool]:
    """The file's usual decimal mark, and whether its numbers prove it with nothing to speak against them."""
    customary = {";": ",", ",": "."}.get(layout.separator) if len(layout.header) > 1 else None
    proven = proven_marks(cell for row in rows for cell in row[:TOP_CELLS])
    if len(proven) == 1:
        return (mark := proven.pop()), customary in (mark, None)
    return customary or ".", False


def _read_cells(body: str, separator: str, width: int, decimal: str, verbatim: bool) -> pd.DataFrame:
    # A first row of zeros sets the width, so that pandas cannot take surplus cells for row labels.
    cells = pd.read_csv(
        io.BytesIO(f"{separator.join('0' * width)}\n{body}".encode()),
        sep=r"\s+" if separator == " " else separator,
        decimal=decimal,
        header=None,
        dtype=object if verbatim else None,
        na_values=[""] if verbatim or separator == " " else list(MISSING),
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    return cells.iloc[1:].dropna(how="all")


def _named(cells: pd.DataFrame, header: Sequence[str], separator: str) -> pd.DataFrame:
    """The columns under their names, without those that have neither a name nor a value."""
    if cells.empty:
        raise ValueError("it has no rows below its header")
    for row in cells.index[cells.iloc[:, len(header) :].notna().any(axis=1)][:1]:
        raise ValueError(f"row {row} has more cells than the header's {len(header)}")
    for row in cells.index[cells[len(header) - 1].isna()][:1] if separator == " " else ():
        raise ValueError(f"row {row} has fewer cells than the header, and spaces do not show which one is missing")
    kept = [place for place, name in enumerate(header) if name or cells[place].notna().any()]
    return cells[kept].set_axis([header[place] for place in kept], axis=1)


def _without_footnotes(table: Table) -> Table:
    """Lines of text below a blank one, at the end of a table of several columns, are no data."""
    last = table.cells.iloc[np.flatnonzero(np.diff(table.cells.index, prepend=0) > 1).max(initial=0) :]
    is_text = last.iloc[:, 1:].isna().all(axis=None) and not any(marks_of(str(cell)) for cell in last.iloc[:, 0])
    if not is_text or len(last) == len(table.cells) or last.shape[1] == 1:
        return table
    note = f"{table.place(-len(last))} and any below it were taken for notes."
    return replace(table, cells=table.cells[: -len(last)], notes=(*table.notes, note))


def _without_total(table: Table) -> Table:
    """A closing row of totals is no sample. One labelled as a mean may be either."""
    cells = table.cells
    for place, label in enumerate(cells.iloc[-1]):
        if (summary := _SUMMARY.fullmatch(str(label).strip())) and (cells.iloc[:, place] == label).sum() == 1:
            if not summary["total"]:
                advice = "delete that row, or change its label if it is data"
                raise ValueError(f"{table.place(-1)}: {label!r} marks a summary; {advice}")
            return replace(table, cells=cells[:-1], notes=(*table.notes, f"{table.place(-1)} was taken for a total."))
    return table


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not marks_of(cell) and cell not in MISSING
    return "'" + cell if is_formula else cell
