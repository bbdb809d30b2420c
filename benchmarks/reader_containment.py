"""List every firing in some text files and in the source of Python's standard library."""

import argparse
import sysconfig
from collections import Counter
from pathlib import Path

from arb_calculator.firings import find_firings


def report(name: str, paths: list[Path]) -> None:
    size = 0
    verdicts: Counter[str] = Counter()
    for path in paths:
        text = path.read_text(encoding="utf-8", errors="replace")
        size += len(text)
        for firing in find_firings(text):
            verdicts[firing.verdict] += 1
            place = text[max(0, firing.position - 50) : firing.position + 20]
            print(f"{firing.verdict}: {path.name}: {place!r}: {firing.reading.answer}")
    print(f"{name}: {size:,} characters, {verdicts.total()} firings {dict(verdicts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="such as WikiText-2's test.txt and valid.txt")
    report("files", parser.parse_args().files)
    sources = Path(sysconfig.get_path("stdlib")).rglob("*.py")
    report("standard library", sorted(path for path in sources if "site-packages" not in path.parts))


if __name__ == "__main__":
    main()
