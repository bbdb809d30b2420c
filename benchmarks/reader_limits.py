"""Time the reader on hostile input, on long texts and at each kind of step; then fuzz it."""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from functools import partial

from arb_calculator.explaining import solve
from arb_calculator.firings import find_firings
from arb_calculator.rules import ArithmeticRules
from arb_calculator.steps import next_step

RULES = ArithmeticRules()
HOSTILE = {
    "5,000 digits": "9" * 5000 + " * {} =",
    "10,000 brackets": "(" * 10_000 + "1 + {}" + ")" * 10_000 + " =",
    "10,000 open brackets": "(" * 10_000 + "1 + {} =",
    "9^9^9^9": "{} + 9^9^9^9 =",
    "10,000 terms": "1+" * 10_000 + "{} =",
    "10,000 signs": "-" * 10_000 + "1 + {} =",
    "1 MB of spaces": " " * 10**6 + "1 + {} =",
    "1 MB of dollar signs": "$ " * 500_000 + "1 + {} =",
}
PIECES = [
    *"0123456789" * 3, *"+-*/^()[]{}.,=$€%×÷²½π√ \n:\\|_", " = ", " is ", " times ", " of ", " per ", " hours",
    " apples", "**", "\\frac", "\\text{", "sqrt", "sin", "log_", "e", "x", "sum of ", " and ", "Q: ", "\nA:",
    "!", " off ", " at ", " in km", " two ", " million", "2026-03-14", "9:15", " to 2 dp", "\nTotal", '{"result"', "k",
]  # fmt: skip
ENDS = ["=", " = ", " is ", ": "]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def mixed_text(size: int) -> str:
    """No two lines are alike, so that no cache helps."""
    rng, lines, length = random.Random(size), [], 0
    while length < size:
        a, b = rng.randrange(10**4), rng.randrange(10**4)
        lines.append(f"The order is for {a} boxes, and the plan is simple: {a} * {b} = {a * b} screws in all.\n")
        length += len(lines[-1])
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fuzz", type=int, default=100_000, help="how many random texts to read")
    count = parser.parse_args().fuzz
    for name, template in HOSTILE.items():
        times = [seconds(partial(solve, template.format(number))) for number in range(1, 10)]
        print(f"{name}: median {statistics.median(times) * 1e3:.2f} ms, worst {max(times) * 1e3:.2f} ms")
    for size in (10**4, 10**5, 10**6):
        elapsed = seconds(partial(list, find_firings(mixed_text(size))))
        print(f"every firing in {size:,} characters: {elapsed:.3f} s, {elapsed / size * 1e6:.2f} µs each")
    for rows in (250, 500, 1000, 2000):
        table = "| Item | Amount |\n|---|---|\n" + "".join(f"| Pen | {row * 7.31:.2f} |\n" for row in range(rows))
        print(f"the total of {rows:,} rows: {seconds(partial(solve, table + '| Total | ')) * 1e3:.0f} ms")
    history = mixed_text(10**4)
    for name, tail in {
        "in prose": "and so the",
        "in an answer": "347 * 291 = 1009",
        "at its end": "6 * 7 = 42",
    }.items():
        times = [seconds(partial(next_step, history + tail, RULES)) for _ in range(2000)]
        print(f"next_step {name}: {statistics.median(times) * 1e6:.1f} µs")
    times = [seconds(partial(next_step, f"{history}347 * {number} =", RULES)) for number in range(500)]
    print(f"next_step at a new calculation: {statistics.median(times) * 1e6:.0f} µs")
    rng = random.Random(0)
    texts = ("".join(rng.choices(PIECES, k=rng.randint(1, 9))) + rng.choice(ENDS) for _ in range(count))
    print(f"fuzz: {count:,} texts raised nothing; {sum(solve(text) is not None for text in texts):,} were answered")


if __name__ == "__main__":
    main()
