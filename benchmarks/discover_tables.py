"""R² on held-out rows of real tables, for `discover`, Operon (`pip install pyoperon`) and a linear model.

Each CSV file has a header, and the target in its last column. A quarter of the rows is held out. Each result is
appended to --results as it comes, and a second run skips what is already there.
"""

import argparse
import json
import statistics
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import processor_time

import eml_trees as T
from eml_trees.arrays import Array


def by_discover(X: Array, y: Array, fresh: Array, seconds: int) -> Array:
    return T.predict(processor_time.discover(X, y, seconds), fresh)


def by_operon(X: Array, y: Array, fresh: Array, seconds: int) -> Array:
    """Operon keeps a front of error against length, and chooses from it by description length."""
    symbols = "add,sub,mul,div,constant,variable,square,sqrt,exp,log,sin,cos,tanh"
    noise = float(np.std(y - by_linear_model(X, y, X, seconds)))
    options = {"allowed_symbols": symbols, "objectives": ["r2", "length"], "uncertainty": [noise]}
    return processor_time.operon(X, y, seconds, **options).predict(fresh)


def by_linear_model(X: Array, y: Array, fresh: Array, seconds: int) -> Array:
    centre = X.mean(axis=0)
    return y.mean() + (fresh - centre) @ np.linalg.lstsq(X - centre, y - y.mean())[0]


SYSTEMS: dict[str, Callable[[Array, Array, Array, int], Array]] = {
    "discover": by_discover,
    "operon": by_operon,
    "linear": by_linear_model,
}


def split(path: Path, seed: int) -> tuple[Array, Array]:
    """The rows to learn from, and those held out."""
    rows = np.random.default_rng(seed).permutation(np.loadtxt(path, delimiter=",", skiprows=1))
    return rows[len(rows) // 4 :], rows[: len(rows) // 4]


def held_out_r2(path: Path, seed: int, system: str, seconds: int) -> float:
    seen, held = split(path, seed)
    predicted = SYSTEMS[system](seen[:, :-1], seen[:, -1], held[:, :-1], seconds)
    r2 = 1 - np.mean((predicted - held[:, -1]) ** 2) / held[:, -1].var()
    return float(np.nan_to_num(r2, nan=-np.inf, neginf=-np.inf))


def summarize(splits: list[dict[str, float]]) -> None:
    for system in splits[0]:
        scores = [scores[system] for scores in splits]
        behind = sum(scores[system] < scores["linear"] - 0.1 for scores in splits)
        print(
            f"{system}: median R² {statistics.median(scores):.3f}, worst {min(scores):.3g}, "
            f"more than 0.1 below the linear model on {behind} of {len(splits)}"
        )
    if {"discover", "operon"} <= splits[0].keys():
        wins = sum(scores["discover"] >= scores["operon"] for scores in splits)
        print(f"discover is at least as good as Operon on {wins} of {len(splits)}")


@np.errstate(all="ignore")
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--results", type=Path, required=True, help="a file of JSON lines")
    parser.add_argument("--systems", nargs="+", choices=("discover", "operon"), default=["discover", "operon"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="one split for each")
    parser.add_argument("--seconds", type=int, default=5)
    args = parser.parse_args()

    lines = args.results.read_text().splitlines() if args.results.exists() else []
    known = {tuple(key): r2 for *key, r2 in map(json.loads, lines)}
    splits = []
    for seed, path in product(args.seeds, args.tables):
        scores = {}
        for system in (*args.systems, "linear"):
            if (key := (path.stem, seed, system, args.seconds)) not in known:
                known[key] = held_out_r2(path, seed, system, args.seconds)
                with args.results.open("a") as file:
                    print(json.dumps([*key, known[key]]), file=file)
            scores[system] = known[key]
        print(f"{path.stem:12} {seed:3}", *(f"{system} {r2:8.3f}" for system, r2 in scores.items()), flush=True)
        splits.append(scores)
    summarize(splits)


if __name__ == "__main__":
    main()
