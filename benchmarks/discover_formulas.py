"""Recover known formulas from samples, beside Operon and gplearn (`pip install pyoperon gplearn`).

The table has the columns of the AI Feynman database: Filename, Formula, v1_name, v1_low, v1_high, and so on.
Each result is appended to --results as it comes, and a second run skips what is already there.
"""

import argparse
import csv
import json
import statistics
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import processor_time
import sympy
from scipy.optimize import least_squares

import eml_trees as T

ROWS = 500
RECOVERED_BELOW = 1e-10  # 1 - R² on fresh points


class Problem(NamedTuple):
    name: str
    X: np.ndarray
    y: np.ndarray
    fresh_X: np.ndarray
    fresh_y: np.ndarray

    def error(self, fresh_predictions: np.ndarray) -> float:
        error = np.mean((fresh_predictions - self.fresh_y) ** 2) / np.var(self.fresh_y)
        return float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))


def read_problems(path: Path, noise: float, seed: int) -> Iterator[Problem]:
    functions = {"arcsin": sympy.asin, "arccos": sympy.acos, "arctan": sympy.atan}
    for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()):
        prefixes = [key.removesuffix("name") for key in row if key.endswith("_name") and row[key]]
        symbols = {row[f"{prefix}name"]: sympy.Dummy() for prefix in prefixes}
        formula = sympy.lambdify(list(symbols.values()), sympy.parse_expr(row["Formula"], functions | symbols))
        low, high = ([float(row[prefix + end]) for prefix in prefixes] for end in ("low", "high"))
        rng = np.random.default_rng([seed, zlib.crc32(row["Filename"].encode())])
        X, fresh_X = rng.uniform(low, high, size=(2, ROWS, len(symbols)))
        y = formula(*X.T)
        # As in SRBench, the noise is Gaussian and scaled by the target's root mean square.
        y = y + rng.normal(0, noise * np.sqrt(np.mean(y**2)), ROWS)
        yield Problem(row["Filename"], X, y, fresh_X, formula(*fresh_X.T))


def has_true_structure(formula: sympy.Expr, problem: Problem) -> bool:
    """Whether other coefficients make the formula exact on clean data, with every part of it still needed."""
    columns = sympy.symbols(f"x:{problem.X.shape[1]}")
    starts: dict[sympy.Dummy, float] = {}

    def with_unknowns(part: sympy.Expr) -> sympy.Expr:
        if part.is_number:
            starts[unknown := sympy.Dummy()] = float(part)
            return unknown
        if part.is_Pow and part.exp.is_number:  # Exponents are structure, so they stay as found.
            return with_unknowns(part.base) ** part.exp
        return part.func(*map(with_unknowns, part.args)) if part.args else part

    formula = formula.subs({symbol: sympy.Symbol(symbol.name) for symbol in formula.free_symbols})
    template = with_unknowns(formula)
    function = sympy.lambdify([*starts, *columns], template)
    values = np.array(list(starts.values()))
    if starts:
        values = least_squares(
            lambda values: np.nan_to_num(function(*values, *problem.fresh_X.T) - problem.fresh_y, nan=1e30),
            values,
            method="lm",
            x_scale="jac",
            xtol=1e-15,
            ftol=1e-15,
        ).x
    if problem.error(function(*values, *problem.fresh_X.T)) > 1e-20:
        return False
    refitted = template.subs(
        {
            unknown: 0 if abs(value) < 1e-6 * abs(start) else sympy.Float(f"{value:.6g}")
            for (unknown, start), value in zip(starts.items(), values, strict=True)
        }
    )
    return all(refitted.count(column) == formula.count(column) for column in columns)


def run_discover(problem: Problem, seconds: float) -> dict[str, Any]:
    start = time.process_time()
    tree = processor_time.discover(problem.X, problem.y, seconds=seconds)
    elapsed = time.process_time() - start
    return {
        "seconds": elapsed,
        "error": problem.error(T.predict(tree, problem.fresh_X)),
        "structure": has_true_structure(T.to_sympy(tree), problem),
        "formula": str(tree),
    }


def run_operon(problem: Problem, seconds: float) -> dict[str, Any]:
    """Operon has no rule to stop at an exact fit, so its clock stops at the first generation that has one."""
    import pyoperon

    result = {"seconds": 0.0, "error": np.inf}

    def is_recovered(regressor: Any, tree: Any) -> bool:
        nonlocal start
        now = time.process_time()
        if result["error"] >= RECOVERED_BELOW:
            seen, fresh = (regressor.evaluate_model(tree, X).astype(float) for X in (problem.X, problem.fresh_X))
            slope, offset = pyoperon.FitLeastSquares(seen, problem.y)
            result.update(seconds=now - start, error=problem.error(slope * fresh + offset))
        start += time.process_time() - now  # This check is not Operon's work.
        return result["error"] < RECOVERED_BELOW

    symbols = "add,sub,mul,div,constant,variable,square,sqrt,exp,log,sin,cos,tanh,asin"
    start = time.process_time()
    processor_time.operon(problem.X, problem.y, seconds, is_recovered, allowed_symbols=symbols, objectives=["nmse"])
    return result


def run_gplearn(problem: Problem, seconds: float) -> dict[str, Any]:
    from gplearn.genetic import SymbolicRegressor

    functions = ("add", "sub", "mul", "div", "sqrt", "log", "sin", "cos")
    regressor = SymbolicRegressor(function_set=functions, generations=0, warm_start=True, random_state=0)
    start, elapsed, error = time.process_time(), 0.0, np.inf
    while elapsed < seconds and error >= RECOVERED_BELOW:
        regressor.generations += 1
        regressor.fit(problem.X, problem.y)
        elapsed, error = time.process_time() - start, problem.error(regressor.predict(problem.fresh_X))
    return {"seconds": elapsed, "error": error}


SYSTEMS: dict[str, Callable[[Problem, float], dict[str, Any]]] = {
    "discover": run_discover,
    "operon": run_operon,
    "gplearn": run_gplearn,
}


def summarize(results: list[dict[str, Any]]) -> None:
    times: dict[str, dict[str, float]] = {}
    for system in dict.fromkeys(result["system"] for result in results):
        own = [result for result in results if result["system"] == system]
        times[system] = {row["problem"]: row["seconds"] for row in own if row["error"] < RECOVERED_BELOW}
        print(f"{system}: {len(times[system])} of {len(own)} recovered")
        if system == "discover":
            print(f"{system}: {sum(row['structure'] for row in own)} of {len(own)} have the true structure")
    ours = times.pop("discover", {})
    for peer, theirs in times.items():
        if both := ours.keys() & theirs.keys():
            own_time, peer_time = (statistics.median(side[name] for name in both) for side in (ours, theirs))
            print(f"median on the {len(both)} both solve: discover {own_time:.4f} s, {peer} {peer_time:.4f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--results", type=Path, required=True, help="a file of JSON lines")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--noise", type=float, default=0.0, help="0.01 adds 1%% noise")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--seed", type=int, default=0, help="seeds the samples")
    args = parser.parse_args()

    settings = {"noise": args.noise, "limit": args.seconds, "seed": args.seed}
    lines = args.results.read_text().splitlines() if args.results.exists() else []
    results = [result for result in map(json.loads, lines) if result["settings"] == settings]
    for problem in read_problems(args.table, args.noise, args.seed):
        for system in args.systems:
            if not any((result["problem"], result["system"]) == (problem.name, system) for result in results):
                with np.errstate(all="ignore"):
                    result = {"problem": problem.name, "system": system} | SYSTEMS[system](problem, args.seconds)
                print(json.dumps(result), flush=True)
                results.append(result | {"settings": settings})
                with args.results.open("a") as file:
                    print(json.dumps(results[-1]), file=file)
    summarize(results)


if __name__ == "__main__":
    main()
