"""How many of GSM8K's marked calculations the block reads, and every firing that disagrees with the text."""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from arb_calculator.explaining import solve
from arb_calculator.firings import find_firings

MARK = re.compile("<<.*?>>")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="GSM8K's train.jsonl")
    marked = fired = 0
    verdicts: Counter[str] = Counter()
    for line in parser.parse_args().path.read_text(encoding="utf-8").splitlines():
        solution = json.loads(line)["answer"]
        for mark in MARK.finditer(solution):
            before = MARK.sub("", solution[: mark.start()])
            if before.rstrip(" $").endswith("="):
                marked += 1
                fired += solve(before) is not None
        text = MARK.sub("", solution)
        for firing in find_firings(text):
            verdicts[firing.verdict] += 1
            if firing.verdict == "disagrees":
                place = text[max(0, firing.position - 70) : firing.position + 25]
                print(f"{place!r}: {firing.reading.expression} is {firing.reading.answer}")
    print(f"fires on {fired:,} of {marked:,} marked calculations after '=' ({fired / marked:.2%})")
    print(f"{verdicts.total():,} firings:", ", ".join(f"{count:,} {name}" for name, count in verdicts.most_common()))


if __name__ == "__main__":
    main()
