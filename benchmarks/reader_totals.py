"""The totals that the block writes in TAT-QA's financial tables, as Markdown, against the published figures."""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from arb_calculator import solve


def published(cell: str) -> Decimal | None:
    digits = re.sub("[^0-9.]", "", cell)
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", digits):
        return Decimal(0) if cell.strip("$ ") in ("-", "—", "–") else None
    return Decimal(digits) * (-1 if re.search("[-(−]", cell) else 1)


def cells(rows: list[list[str]]) -> Iterator[tuple[str, int, str]]:
    """For each cell of each row of totals: the text up to it, the rows above it, and the cell."""
    text = ""
    for index, row in enumerate(rows):
        if "total" in row[0].lower():
            for column in range(1, len(row)):
                yield f"{text}| {' | '.join(row[:column])} | ", index, row[column]
        text += f"| {' | '.join(row)} |\n" + ("" if index else "|---" * len(row) + "|\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help='JSONL with the "rows" of a table on each line')
    parser.add_argument("--half", type=int, choices=[0, 1], help="only the even or the odd lines, counted from 0")
    args = parser.parse_args()
    counts: Counter[str] = Counter()
    lines = args.path.read_text(encoding="utf-8").splitlines()
    for line in lines if args.half is None else lines[args.half :: 2]:
        for text, rows, cell in cells(json.loads(line)["rows"]):
            figure, answer = published(cell), solve(text)
            counts["published totals"] += figure is not None
            if answer is None or not cell.strip():
                counts["written where the cell is empty"] += answer is not None
                continue
            counts["written"] += 1
            own = Decimal(re.sub("[^-0-9.]", "", answer))
            rounding = Decimal(1).scaleb(int(own.as_tuple().exponent)) * rows / 2
            if figure is None or abs(own - figure) > rounding:
                counts["differ"] += 1
                print(f"{text}{answer} (published: {cell})\n")
    print(", ".join(f"{count} {name}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
