"""Check random calls of real functions and mounted formulas against mpmath at 50 digits."""

import argparse
import random
from collections import Counter
from collections.abc import Callable
from typing import Any

from mpmath import mp

from arb_calculator.explaining import solve
from arb_calculator.rules import ArithmeticRules, Formula

RULES = ArithmeticRules(
    formulas=(
        Formula("drag", ("v", "c"), "0.6125000000000001 * c * v^2"),
        Formula("decay", ("t", "k"), "213.80940889 * (1 - exp(-k * t / 50))"),
        Formula("wave", ("u", "w"), "exp(tanh(u)) - ln(abs(sin(w) - 2)) + arctan(u / w)^2"),
    )
)
CALLS: dict[str, Callable[[Any, Any], Any]] = {
    "sqrt({a})": lambda a, b: mp.sqrt(a),
    "exp(-{b})": lambda a, b: mp.exp(-b),
    "e^{b}": lambda a, b: mp.exp(b),
    "ln({a})": lambda a, b: mp.ln(a),
    "log_2({a})": lambda a, b: mp.log(a, 2),
    "log 7({a})": lambda a, b: mp.log(a, 7),
    "sin({a} rad)": lambda a, b: mp.sin(a),
    "cos({b}π)": lambda a, b: mp.cospi(b),
    "tan({a}°)": lambda a, b: mp.tan(mp.radians(a)),
    "arcsin({b} / 10)": lambda a, b: mp.asin(b / 10),
    "{a}^{b}": lambda a, b: a**b,
    "{a}^(2/3) - π * {b}": lambda a, b: mp.cbrt(a * a) - mp.pi * b,
    "drag({a}, {b})": lambda a, b: mp.mpf("0.6125000000000001") * b * a**2,
    "decay({a}, {b})": lambda a, b: mp.mpf("213.80940889") * (1 - mp.exp(-b * a / 50)),
    "wave({a}, {b})": lambda a, b: mp.exp(mp.tanh(a)) - mp.ln(abs(mp.sin(b) - 2)) + mp.atan(a / b) ** 2,
}


def is_right(answer: str, expected: Any) -> bool:
    """Right in every digit, and no shorter than six decimals unless it is exact."""
    places = len(answer.partition(".")[2])
    error = abs(mp.mpf(answer) - expected)
    return bool(error <= mp.mpf(10) ** -places / 2 if places >= 6 else error < 1e-30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    rng, counts = random.Random(0), Counter({"right": 0, "left alone": 0, "wrong": 0})
    mp.dps = 50
    for _ in range(parser.parse_args().count):
        template = rng.choice([*CALLS])
        a, b = f"{rng.uniform(0.01, 200):.2f}", f"{rng.uniform(0.01, 9.99):.2f}"
        text, expected = template.format(a=a, b=b) + " =", CALLS[template](mp.mpf(a), mp.mpf(b))
        answer = solve(text, RULES)
        verdict = "left alone" if answer is None else "right" if is_right(answer, expected) else "wrong"
        counts[verdict] += 1
        if verdict != "right":
            print(f"{verdict}: {text} {answer} (expected {expected})")
    print(", ".join(f"{count:,} {verdict}" for verdict, count in counts.items()))


if __name__ == "__main__":
    main()
