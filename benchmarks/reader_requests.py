"""What the block answers in CLINC150's requests. They have no answers of their own, so each one is printed."""

import argparse
import json
from collections import Counter
from pathlib import Path

from arb_calculator import explain

INTENTS = ("calculator", "measurement_conversion")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help='JSONL with a "text" and an "intent" on each line')
    parser.add_argument("--half", type=int, choices=[0, 1], help="only each intent's even or odd lines, from 0")
    args = parser.parse_args()
    seen, asked, answered = Counter[str](), Counter[str](), Counter[str]()
    for row in map(json.loads, args.path.read_text(encoding="utf-8").splitlines()):
        seen[row["intent"]] += 1
        if args.half == seen[row["intent"]] % 2:
            continue
        intent = row["intent"] if row["intent"] in INTENTS else "other"
        explanation = explain(f"<|im_start|>user\n{row['text']}<|im_end|>\n<|im_start|>assistant\n")
        asked[intent] += 1
        answered[intent] += explanation.text is not None
        if explanation.text or intent != "other":
            print(f"{row['intent']}: {row['text']!r}: {explanation.text or 'no answer'}")
    for intent, count in asked.items():
        print(f"{intent}: {answered[intent]} of {count:,} answered")


if __name__ == "__main__":
    main()
