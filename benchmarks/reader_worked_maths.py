"""What the block reads in worked maths: every disagreement, and the share of plain sums and products that it reads."""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from arb_calculator import solve
from arb_calculator.firings import find_firings

# A sum or product of whole numbers after the start of a line, sentence or formula, a colon or an equals sign.
PLAIN = re.compile(
    r"(?:^|\n|(?<=[^=<>!])= ?|: |(?<![\\\d])\$|\\[(\[] ?|\. )\d+(?: ?(?:[+*×]|\\times|\\cdot) ?\d+)+ ?=(?!=)"
)
EXACT_FORM = re.compile(r"[ $]*(?:\\boxed\{)?-?[0-9]* ?(?:\\[dt]?frac|\\sqrt|\\pi|[√π]|/ ?[0-9])")


def report(path: Path, half: slice) -> None:
    counts: Counter[str] = Counter()
    for line in path.read_text(encoding="utf-8").splitlines()[half]:
        text = json.loads(line)["text"]
        for firing in find_firings(text):
            counts["readings"] += 1
            is_rounded = firing.reading.residues is None or 10**20 % firing.reading.value.denominator
            over_exact = bool(is_rounded and "." in firing.reading.answer and EXACT_FORM.match(text, firing.position))
            counts["rounded over an exact form"] += over_exact
            if over_exact or firing.verdict == "disagrees":
                counts["disagreements"] += firing.verdict == "disagrees"
                place = text[max(0, firing.position - 80) : firing.position + 30]
                print(f"{place!r}: {firing.reading.expression!r} is {firing.reading.answer[:20]}")
        for plain in PLAIN.finditer(text):
            counts["plain sums and products"] += 1
            counts["of those read"] += solve(text[: plain.end()]) is not None
    print(f"{path.name}:", ", ".join(f"{count:,} {name}" for name, count in counts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help='JSONL with a "text" on each line')
    parser.add_argument("--half", type=int, choices=[0, 1], help="only the even or the odd lines, counted from 0")
    args = parser.parse_args()
    for path in args.files:
        report(path, slice(None) if args.half is None else slice(args.half, None, 2))


if __name__ == "__main__":
    main()
