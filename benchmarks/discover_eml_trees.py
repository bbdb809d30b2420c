"""Recover random trees of nothing but `eml`, the variables and 1."""

import argparse
import statistics
import time
from collections.abc import Iterator

import numpy as np
import processor_time

import eml_trees as T

ROWS = 500
RECOVERED_BELOW = 1e-10  # 1 - R² on fresh points


def random_tree(depth: int, columns: int, rng: np.random.Generator) -> T.Node:
    """One branch has the full depth, and the other any depth below it."""
    if depth == 0:
        return T.number(1) if (leaf := int(rng.integers(columns + 1))) == columns else T.var(leaf)
    branches = [random_tree(each, columns, rng) for each in (depth - 1, int(rng.integers(depth)))]
    return T.eml(*(branches if rng.random() < 0.5 else branches[::-1]))


def problems(depth: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Seen and fresh rows for trees of one to three variables that vary, and stay below a million."""
    while True:
        columns = int(rng.integers(1, 4))
        tree, X = random_tree(depth, columns, rng), rng.uniform(0.5, 2, (2 * ROWS, columns))
        y = T.predict(tree, X)
        if np.abs(y).max() < 1e6 and np.ptp(y) > 1e-6:
            yield X, y


@np.errstate(all="ignore")
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=10.0)
    args = parser.parse_args()
    for depth in (2, 3, 4):
        recovered, times = 0, []
        for _, (X, y) in zip(range(args.count), problems(depth, np.random.default_rng(depth)), strict=False):
            start = time.process_time()
            tree = processor_time.discover(X[:ROWS], y[:ROWS], seconds=args.seconds)
            times.append(time.process_time() - start)
            recovered += np.mean((T.predict(tree, X[ROWS:]) - y[ROWS:]) ** 2) / y[ROWS:].var() < RECOVERED_BELOW
        print(f"depth {depth}: {recovered} of {args.count} recovered, median {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()
