"""Fits to real measurements beside scipy's, and how often 95% bands cover the truth in simulations of them."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import curve_fit

import eml_trees as T
from eml_trees.arrays import Array
from eml_trees.tables import read_table


class Case(NamedTuple):
    file: str
    columns: tuple[str, str]
    by: str | None
    formula: str
    starts: dict[str, float]


PEAK = "a*exp(-(x - m)^2/(2*s^2))"
CASES = [
    Case("puromycin.csv", ("conc", "rate"), "state", "v*x/(k + x)", {"v": 200, "k": 0.1}),
    Case("theoph.csv", ("Time", "conc"), "Subject", "a*(exp(-e*x) - exp(-k*x))", {"a": 10, "e": 0.1, "k": 1.5}),
    Case("ryegrass.csv", ("conc", "rootl"), None, "c + (d - c)/(1 + (x/k)^b)", {"c": 0.5, "d": 8, "k": 3, "b": 2}),
    Case("model1d_gauss.dat", ("col1", "col2"), None, PEAK, {"a": 5, "m": 5, "s": 1}),
    Case("test_peak.dat", ("t", "y"), None, PEAK, {"a": 10, "m": 9, "s": 1}),
]


def differences(tree: T.Node, report: T.FitReport, x: Array, y: Array) -> list[float]:
    """The largest relative differences from scipy, in the constants and in their standard errors."""
    starts = T.constants(tree)

    def model(x: Array, *values: float) -> Array:
        return T.predict(T.with_constants(tree, dict(zip(starts, values, strict=True))), x)

    values, covariance = curve_fit(model, x, y, list(starts.values()), ftol=1e-14, xtol=1e-14)
    pairs = (report.constants, values), (report.standard_errors, np.sqrt(covariance.diagonal()))
    return [np.abs(list(ours.values()) / theirs - 1).max() for ours, theirs in pairs]


def coverage(report: T.FitReport, x: Array, draws: int, rng: np.random.Generator) -> Array:
    """With the fit as the truth: the shares of curves, new measurements and constants inside their limits."""
    truth, hits = T.predict(report.tree, x), []
    for seen, new in truth + rng.normal(0, report.reduced_chi2**0.5, (draws, 2, len(x))):
        refit = T.fit_report(report.tree, x, seen)
        _, (low, high), prediction = T.predict_bands(refit, x)
        lowest, highest = prediction or (low, high)
        constants = [a <= report.constants[name] <= b for name, (a, b) in refit.confidence_intervals().items()]
        # Where the formula's value does not depend on its constants, the band has no width and nothing to cover.
        inside = ((low <= truth) & (truth <= high))[low < high], (lowest <= new) & (new <= highest), constants
        hits.append([np.mean(part) for part in inside])
    return np.mean(hits, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=1200, help="simulations for each file")
    args = parser.parse_args()
    print("file                 constants    errors  confidence  prediction  intervals")
    for file, columns, by, formula, starts in CASES:
        table, rng = read_table(args.folder / file, columns), np.random.default_rng(0)
        groups = [rows.numbers(columns).T for rows in (table.groups(by, columns).values() if by else [table])]
        tree = T.parse(formula, None, **starts)
        fits = [(T.fit_report(tree, x, y), x, y) for x, y in groups]
        worst = np.max([differences(tree, *fit) for fit in fits], axis=0)
        shares = np.mean([coverage(report, x, args.draws // len(fits), rng) for report, x, _ in fits], axis=0)
        print(f"{file:20}", *(f"{gap:9.1e}" for gap in worst), *(f"{share:11.1%}" for share in shares))


if __name__ == "__main__":
    main()
