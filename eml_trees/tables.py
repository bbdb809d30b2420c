"""CSV files as people and spreadsheets save them. This module needs pandas."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from .arrays import Array

# The semicolon is first so that it wins in a file of one column, where a comma can only be in a number.
_SEPARATORS = ";,\t|"
_OTHER_MARK = {".": ",", ",": "."}
_HEADER_WITHIN = 100  # lines
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_NUMBER_START = re.compile(r"[-−+($€£ .,]*\d")


@dataclass(frozen=True)
class Table:
    """A table's cells. The index holds each row's number in the file, as a spreadsheet shows it."""

    path: str
    cells: pd.DataFrame
    decimal: str | None  # the decimal mark, if the caller gave one
    usual_decimal: str  # the one that goes with the file's separator

    @property
    def columns(self) -> list[str]:
        return [name for name in dict.fromkeys(self.cells.columns) if name]

    def find(self, name: str) -> str:
        """The header that `name` means: itself, or else the one that differs only in case or spacing."""
        headers = list(self.cells.columns)
        matches = [header for header in headers if header == name]
        matches = matches or [header for header in headers if _key(header) == _key(name)]
        if len(matches) > 1:
            raise ValueError(f"{self.path} has {len(matches)} columns called {name!r}; rename all but one")
        if not matches:
            found = ", ".join(map(repr, self.columns))
            hint = " (separate them with commas, semicolons or tabs)" if len(headers) == 1 else ""
            if all(map(_NUMBER.fullmatch, self.columns)):
                hint = " (the table needs a header row)"
            raise ValueError(f"{self.path} has no column {name!r}; its columns are {found}{hint}")
        return matches[0]

    def numbers(self, names: Sequence[str]) -> Array:
        """The named columns as (rows, columns) of finite numbers."""
        headers = [self.find(name) for name in names]
        if len(set(headers)) < len(set(names)):
            raise ValueError(f"{self.path} needs a column for each of {', '.join(map(repr, names))}")
        values = np.empty((len(self.cells), len(names)), order="F")
        for place, header in enumerate(headers):
            values[:, place] = self._convert(header)
        return values

    def holds_text(self, name: str) -> bool:
        """Whether the column is labels or remarks: at least half of its filled cells do not start as numbers do."""
        filled = [text for cell in self.cells[self.find(name)].tolist() if (text := str(cell).strip())]
        return 2 * sum(_NUMBER_START.match(text) is not None for text in filled) <= len(filled)

    def place(self, row: int, column: str | None = None) -> str:
        """Where the row at this position is, for a message."""
        return f"{self.path}, row {self.cells.index[row]}" + (f", column {column!r}" if column else "")

    def to_csv(self, numbers: Mapping[str, Array]) -> str:
        """Plain CSV of the cells, with `numbers` in place of the columns of those names, or after them."""
        frame = self.cells.copy()
        for place, name in enumerate(self.cells.columns):
            if name not in numbers:
                frame.iloc[:, place] = self._for_plain_csv(name, self.cells.iloc[:, place].tolist())
        for name, values in numbers.items():
            frame[name] = values
        return frame.to_csv(index=False, header=list(map(_as_text, frame.columns)), lineterminator="\n")

    def _for_plain_csv(self, column: str, cells: list[str]) -> list[str]:
        if self.usual_decimal == "," and any("," in cell for cell in cells):
            with suppress(ValueError):  # then it is a column of text
                return list(map(repr, self.numbers([column])[:, 0].tolist()))
        return list(map(_as_text, cells))

    def _convert(self, column: str) -> Array:
        if self.cells[column].dtype.kind in "if" and np.isfinite(self.cells[column]).all():
            return self.cells[column].to_numpy(np.float64)
        written = list(map(str, self.cells[column].tolist()))
        # One cell a line, so that each step below is a single pass over a single string.
        text = "\0".join(written).replace("\n", " ").replace("\0", "\n").replace("−", "-")
        if "," in text or "," in (self.decimal, self.usual_decimal):
            text = self._with_decimal_points(text, column)
        cells = text.split("\n")
        try:
            values = np.array(cells, dtype=np.float64)
        except ValueError:
            values = pd.to_numeric(pd.Series(cells).str.strip(), errors="coerce").to_numpy(np.float64)
        for row in np.flatnonzero(~np.isfinite(values))[:1]:
            cell = written[row].strip()
            problem = f"{cell!r} is not a finite number" if cell else "the cell is empty"
            raise ValueError(f"{self.place(row, column)}: {problem}")
        return values

    def _with_decimal_points(self, text: str, column: str) -> str:
        """Rewrite a column's numbers with a decimal point and no thousands separators."""
        text = re.sub(r"[ \xa0\u202f'](?<=\d.)(?=\d{3}\b)", "", text)
        decimal = self.decimal or self._decimal_mark(text, column)
        thousands = _OTHER_MARK[decimal]
        if thousands in text:
            grouped = _grouped(thousands) + rf"(?=[{decimal}]\d*\s*$|\s*$)"
            text = re.sub(grouped, lambda match: match[0].replace(thousands, ""), text, flags=re.MULTILINE)
        if stray := re.search(rf"^[-+ \d.,]*[{thousands}][-+\d.,eE ]*$", text, re.MULTILINE):
            place = self.place(text.count("\n", 0, stray.start()), column)
            raise ValueError(f"{place}: {stray[0].strip()!r} is not a number with the decimal mark {decimal!r}")
        return text.replace(",", ".")

    def _decimal_mark(self, text: str, column: str) -> str:
        usual, unusual = self.usual_decimal, _OTHER_MARK[self.usual_decimal]
        for mark in (usual, unusual):
            # The last mark in a number is its decimal mark, unless it could be grouping thousands.
            certain = rf"^(?!{_grouped(mark)} *$)[-+ \d.,]*[{mark}][-+\deE ]*$"
            if mark in text and re.search(certain, text, re.MULTILINE):
                return mark
        doubtful = re.search(_grouped(unusual) + " *$", text, re.MULTILINE)
        if doubtful and not re.search(rf"[{unusual}]\d{{3}}[{unusual}]", text):  # twice, it is no decimal mark
            place = self.place(text.count("\n", 0, doubtful.start()), column)
            raise ValueError(
                f"{place}: the {unusual!r} in "
                f"{doubtful[0].strip()!r} could mark decimals or thousands; pass --decimal . or --decimal ,"
            )
        return usual


def read_table(
    path: str | PathLike[str],
    expected: Sequence[str],
    *,
    encoding: str = "utf-8",
    decimal: str | None = None,
    verbatim: bool = False,
) -> Table:
    """Read a CSV file. The `expected` column names show which line is the header, and its separator.

    With `verbatim`, every cell is kept as it was typed, as `to_csv` needs; that is several times slower.
    """
    try:
        text = Path(path).read_text(encoding).removeprefix("\ufeff").rstrip("\n")
    except (UnicodeError, LookupError) as error:
        advice = "save it as CSV in UTF-8, or pass --encoding (such as cp1252 or utf-16)"
        raise ValueError(f"{path} is not {encoding} text ({error}); {advice}") from None
    if "\0" in text:
        raise ValueError(f"{path} holds NUL bytes; save it as CSV in UTF-8, or pass --encoding utf-16-le")
    try:
        lines = text.split("\n", _HEADER_WITHIN)
        skipped, separator = _find_header(lines[:_HEADER_WITHIN], expected)
        top = csv.reader((line + "\n" for line in lines[skipped:]), delimiter=separator, skipinitialspace=True)
        header, first = next(top), next(top, [])
        if len(first) > len(header):  # pandas would silently take the surplus for row labels
            raise ValueError(f"Expected {len(header)} fields in line {skipped + 2}, saw {len(first)}")
        usual_decimal = "," if separator == ";" and len(header) > 1 else "."
        cells = pd.read_csv(
            # Blank lines in place of a title keep its quotes from mattering, and the lines' numbers true.
            io.BytesIO("\n".join([""] * skipped + lines[skipped:]).encode()),
            sep=separator,
            skiprows=skipped,
            dtype=object if verbatim or "," in (decimal, usual_decimal) else None,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except (ValueError, csv.Error) as error:
        reason = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        hint = "; every row needs as many cells as the header" if reason.startswith("Expected") else ""
        raise ValueError(f"{path} is not a table: {reason}{hint}") from None
    cells.columns = pd.Index([" ".join(name.split()) for name in header])
    cells.index += skipped + 2
    return Table(str(path), _data_rows(cells, str(path)), decimal, usual_decimal)


def _data_rows(cells: pd.DataFrame, path: str) -> pd.DataFrame:
    """`cells` without blank rows and columns. A closing row of totals is refused, since it is no sample."""
    if not any(map(is_numeric_dtype, cells.dtypes)):  # a blank row turns every column into text
        suspects = cells[np.array([not str(cell).strip() for cell in cells.iloc[:, 0].tolist()], dtype=bool)]
        cells = cells.drop([row for row, *values in suspects.itertuples() if not "".join(map(str, values)).strip()])
    if cells.empty:
        raise ValueError(f"{path} has no rows below its header")
    for place, label in enumerate(cells.iloc[-1]):
        if _SUMMARY.fullmatch(str(label).strip()) and cells.iloc[:, place].tolist().count(label) == 1:
            advice = "delete that row, or change its label if it is data"
            raise ValueError(f"{path}, row {cells.index[-1]}: {label!r} marks a summary; {advice}")
    return cells.loc[:, [bool(name) or any(column) for name, column in cells.items()]]


def _find_header(lines: Iterable[str], expected: Sequence[str]) -> tuple[int, str]:
    """The first line, and the separator, that give the most expected names, and then the most cells."""
    wanted = set(map(_key, expected))
    scores = {}
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = [_key(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            names = [cell for cell in cells if cell and not _NUMBER.fullmatch(cell)]
            if any(cell.strip(_SEPARATORS) for cell in cells):
                found = len(wanted.intersection(cells))
                scores[number, separator] = found, len(names) if found else sum(map(bool, cells))
    if not scores:
        raise ValueError(f"it is empty, at least in its first {_HEADER_WITHIN} lines")
    return max(scores, key=scores.__getitem__)


def _key(name: str) -> str:
    return "".join(normalize("NFKC", name).casefold().split())


def _grouped(mark: str) -> str:
    """The pattern of a whole number in which `mark` groups the thousands, at the start of a line."""
    return rf"^ *[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell.strip())
    return "'" + cell if is_formula else cell
