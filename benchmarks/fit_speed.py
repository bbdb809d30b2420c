"""Time `fit` beside scipy's `curve_fit` and 500 Adam steps, on the same data from the same start."""

import argparse
import statistics
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import curve_fit

import eml_trees as T
from eml_trees.arrays import Array
from eml_trees.tape import compile_tape


class Case(NamedTuple):
    formula: str
    model: Callable[..., Array]  # the same formula, as a user of curve_fit writes it
    truth: tuple[float, ...]
    start: tuple[float, ...]
    span: tuple[float, float]


CASES = {
    "decay": Case("a*exp(-b*x) + c", lambda x, a, b, c: a * np.exp(-b * x) + c, (2.5, 1.3, 0.5), (1, 1, 1), (0, 4)),
    "saturation": Case("a*x/(b + x)", lambda x, a, b: a * x / (b + x), (3, 0.7), (1, 1), (0.05, 5)),
    "power law": Case("a*x^b", lambda x, a, b: a * x**b, (1.7, 0.6), (1, 1), (0.1, 10)),
    "logistic": Case(
        "a/(1 + exp(-b*(x - c)))",
        lambda x, a, b, c: a / (1 + np.exp(-b * (x - c))),
        (4, 1.5, 0.8),
        (3, 1, 0),
        (-4, 6),
    ),
    "peak": Case(
        "a*exp(-((x - b)/c)^2) + d",
        lambda x, a, b, c, d: a * np.exp(-(((x - b) / c) ** 2)) + d,
        (3, 0.4, 1.2, 0.5),
        (2, 0, 1, 0),
        (-5, 5),
    ),
    "damped sine": Case(
        "a*exp(-b*x)*sin(c*x + d)",
        lambda x, a, b, c, d: a * np.exp(-b * x) * np.sin(c * x + d),
        (2, 0.3, 3, 0.5),
        (1.5, 0.2, 2.9, 0.3),
        (0, 8),
    ),
    "two decays": Case(
        "a*exp(-b*x) + c*exp(-d*x)",
        lambda x, a, b, c, d: a * np.exp(-b * x) + c * np.exp(-d * x),
        (3, 2.5, 1.5, 0.3),
        (2, 2, 1, 0.5),
        (0, 8),
    ),
}


def median_seconds(contenders: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Processor time. The contenders take turns, so that a slow moment of the machine falls on all of them."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, record in zip(contenders, times, strict=True):
            began = time.process_time()
            contender()
            record.append(time.process_time() - began)
    return [statistics.median(record) for record in times]


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare(name: str, case: Case, rows: int, adam_rows: int) -> str:
    rng = np.random.default_rng(0)
    x = rng.uniform(*case.span, rows)
    y = case.model(x, *case.truth) + rng.normal(0, 0.05, rows)
    tree = T.parse(case.formula, None, **dict(zip("abcd", case.start, strict=False)))
    ours, theirs = partial(T.fit, tree, x, y), partial(curve_fit, case.model, x, y, case.start)

    def first_call() -> None:
        compile_tape.cache_clear()
        ours()

    our_cost, their_cost = (np.sum((p - y) ** 2) for p in (T.predict(ours(), x), case.model(x, *theirs()[0])))
    if our_cost > their_cost * (1 + 1e-10):
        raise SystemExit(f"{name}, {rows} rows: fit ended at {our_cost}, above curve_fit's {their_cost}")
    fit, scipy, first = median_seconds([ours, theirs, first_call], max(3, min(201, 1_000_000 // rows)))
    adam = "-"
    if rows <= adam_rows:
        adam = f"{median_seconds([partial(ours, steps=500, method='adam')], 3)[0] / fit:.0f}x"
    return (
        f"{name:12} {rows:9,} {1000 * fit:8.3f} {1000 * scipy:10.3f} {scipy / fit:8.2f}x "
        f"{scipy / first:10.2f}x {adam:>7} {peak_bytes(ours) / 1e6:7.2f} {peak_bytes(theirs) / 1e6:10.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 100_000, 1_000_000])
    parser.add_argument("--adam-rows", type=int, default=100_000, help="skip Adam above this many rows")
    args = parser.parse_args()
    print("formula           rows   fit ms  scipy ms  speed-up  first call  v Adam  fit MB   scipy MB")
    for rows in args.rows:
        for name, case in CASES.items():
            print(compare(name, case, rows, args.adam_rows), flush=True)


if __name__ == "__main__":
    main()
