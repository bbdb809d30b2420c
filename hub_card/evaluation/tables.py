"""A table of results, as the terminal, the JSON report and the model card all show it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hub_card.files import read_json, write_json

FORMAT_VERSION = 1


def as_text(value: object) -> str:
    """`value` as it must be written for Markdown to show it as plain text on one line."""
    text = f"{value:,}" if type(value) is int else " ".join(str(value).split())
    return re.sub(r"([\\`|<>\[\]]|(?<=\S)\*|\*(?=\S)|(?<!\w)_)", r"\\\1", text)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    def markdown(self, level: int = 3) -> str:
        cells = [[as_text(cell) for cell in row] for row in (self.columns, *self.rows)]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)
        return f"{'#' * level} {as_text(self.title)}\n\n" + "\n".join(lines) + (f"\n\n{self.note}" if self.note else "")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def write_tables(path: Path, tables: Iterable[Table]) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, "tables": [table.to_json() for table in tables]})


def read_tables(path: Path) -> list[Table]:
    report = read_json(path, FORMAT_VERSION)
    try:
        return [Table(**table) for table in report["tables"]]
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a report of `arb eval`: {error!r}") from error
