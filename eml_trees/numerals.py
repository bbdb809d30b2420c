"""Numbers as the cells of a table spell them, with either decimal mark. This module needs pandas."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .arrays import Array

# What R, pandas, spreadsheets and people write where there is no value.
_WORDS = ("NA", "N/A", "n.a.", "n.d.", "NaN", "-nan", "<NA>", "null", "None", "missing")
_SIGNS = ("", "-", "--", "---", "–", "—", ".", "?", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!")
MISSING = frozenset(_SIGNS) | {spell(word) for word in _WORDS for spell in (str, str.lower, str.upper, str.title)}
OTHER_MARK = {".": ",", ",": "."}
_GAPS = " '’\xa0\u2009\u202f"  # between thousands
_CURRENCIES = "$€£¥"
_LOOKALIKES = str.maketrans("−–－．，dD０１２３４５６７８９", "---.,ee0123456789")


def _pattern(mark: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{OTHER_MARK[mark]}{_GAPS}]\d{{3}})+|\d+|(?=[{mark}]\d)"
    number = rf"(?:{whole})(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    money = f"[{_CURRENCIES}]"
    # Ledgers put the minus last, or a debt in brackets. Without a currency, brackets may only mark a doubtful value.
    minus_after = rf"{number}-|{money} ?\({number}\)|\((?:{money} ?{number}|{number} ?{money})\)"
    return re.compile(rf"[-+]?(?:{money} ?)?{number}(?:[{_GAPS}]?{money})?|{money} ?-{number}|{minus_after}")


_PATTERNS = {mark: _pattern(mark) for mark in OTHER_MARK}


def marks_of(cell: str) -> set[str]:
    """The decimal marks with which the cell is a number: none for text, and both for `12` or `1.250`."""
    return {mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell.strip().translate(_LOOKALIKES))}


def proven_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell cannot be read without."""
    return {mark for marks in map(marks_of, cells) if len(marks) == 1 for mark in marks}


def to_numbers(cells: "pd.Series[str]", mark: str) -> Array:
    """The value of each cell, and NaN where it is no finite number with this decimal mark."""
    cells, plain = cells.str.translate(_LOOKALIKES), str.maketrans(mark, ".", OTHER_MARK[mark] + _GAPS + _CURRENCIES)
    cells = cells.where(cells.str.fullmatch(_PATTERNS[mark]), "nan").str.translate(plain)
    values = cells.str.strip("()").str.removesuffix("-").to_numpy(np.float64)
    values = np.where(cells.str.endswith(("-", ")")), -values, values)
    return np.where(np.isfinite(values), values, np.nan)
