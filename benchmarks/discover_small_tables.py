"""How far a formula discovered on 6 to 12 noisy rows strays from the law between them, in units of the noise."""

import argparse
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import processor_time

import eml_trees as T
from eml_trees.arrays import Array

# Each law with the range of its input. Its constants are drawn within a third of these.
LAWS = [
    ("a*x + b", {"a": 2.3, "b": 4}, (0, 10)),
    ("a*x/(b + x)", {"a": 10, "b": 3}, (0.5, 10)),
    ("a*exp(-b*x)", {"a": 80, "b": 0.4}, (0, 8)),
    ("a*x^b", {"a": 3, "b": 0.6}, (1, 20)),
    ("a*x^2", {"a": 4.9}, (0.5, 5)),
    ("a*(1 - exp(-b*x))", {"a": 20, "b": 0.5}, (0.5, 8)),
    ("a + b*log(x)", {"a": 2, "b": 5}, (1, 30)),
    ("a/x", {"a": 24}, (1, 8)),
    ("a*exp(b*x)", {"a": 1.5, "b": 0.3}, (0, 10)),
    ("a*exp(-b*x) + c", {"a": 60, "b": 0.1, "c": 20}, (0, 30)),
    ("a*x - b*x^2", {"a": 20, "b": 4.9}, (0, 4)),
    ("a/(1 + exp(b - x))", {"a": 100, "b": 4}, (0, 9)),
]


def tables(seed: int) -> Iterator[tuple[str, T.Node, Array, Array, float]]:
    """Laws with rows that are evenly spaced or not, and noise of 1% to 5% of the spread of y."""
    rng = np.random.default_rng(seed)
    for text, constants, (low, high) in cycle(LAWS):
        law = T.parse(text, None, **{name: value * rng.uniform(0.75, 1.33) for name, value in constants.items()})
        x = np.linspace(low, high, rng.integers(6, 13))
        x[1:-1] += rng.integers(2) * rng.uniform(-0.4, 0.4, len(x) - 2) * (x[1] - x[0])
        clean = T.predict(law, x)
        noise = rng.uniform(0.01, 0.05) * clean.std()
        yield text, law, x, clean + rng.normal(0, noise, len(x)), noise


@np.errstate(all="ignore")
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=24)
    parser.add_argument("--seconds", type=float, default=5.0)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    strays = []
    for text, law, x, y, noise in islice(tables(args.seed), args.count):
        tree, grid = processor_time.discover(x, y, args.seconds), np.linspace(x[0], x[-1], 2000)
        strays.append(np.nan_to_num(np.abs(T.predict(tree, grid) - T.predict(law, grid)).max() / noise, nan=np.inf))
        print(f"{text:20} {len(x):2} rows {strays[-1]:6.2f}  {tree}", flush=True)
    print(f"{sum(stray >= 4 for stray in strays)} of {len(strays)} stray by 4 or more; the worst by {max(strays):.2f}")


if __name__ == "__main__":
    main()
