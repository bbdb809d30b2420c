"""Score `solve` on the GPT-3 arithmetic prompts and on DeepMind's arithmetic questions."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from pathlib import Path

from arb_calculator.explaining import solve


def rounded(value: Fraction) -> Decimal:
    """The documented spelling, by way of `decimal`: exact, or six decimals or six significant digits."""
    with localcontext(prec=200):
        quotient = Decimal(value.numerator) / value.denominator
        if Fraction(quotient) == value:
            return quotient
        return quotient.quantize(Decimal(1).scaleb(min(-6, quotient.adjusted() - 5)), ROUND_HALF_UP)


def problems(path: Path) -> Iterator[tuple[str, Decimal]]:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        for row in map(json.loads, text.splitlines()):
            yield row["context"], Decimal(row["completion"])
    else:
        for row in json.loads(text):
            yield f"Q: {row['question']}\nA:", rounded(Fraction(row["answer"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="of GPT-3's .jsonl or DeepMind's .json files")
    for folder in parser.parse_args().folders:
        counts = Counter({"right": 0, "left alone": 0, "wrong": 0})
        for path in sorted(folder.glob("*.json*")):
            for prompt, expected in problems(path):
                answer = solve(prompt)
                verdict = "left alone" if answer is None else "right" if Decimal(answer) == expected else "wrong"
                counts[verdict] += 1
                if verdict != "right":
                    print(f"{verdict}: {prompt!r} {answer} (expected {expected})")
        print(f"{folder.name}: {counts.total():,} problems,", ", ".join(f"{n:,} {k}" for k, n in counts.items()))


if __name__ == "__main__":
    main()
