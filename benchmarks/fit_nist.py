"""Correct digits on NIST's nonlinear regression problems, for `fit` and for scipy's `curve_fit`."""

import argparse
import re
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import curve_fit

import eml_trees as T
from eml_trees.arrays import Array


class Case(NamedTuple):
    label: str
    tree: T.Node
    X: Array
    y: Array
    certified: dict[str, float]
    certified_errors: dict[str, float]


def read_cases(path: Path) -> Iterator[Case]:
    """The two starts of one StRD file."""
    text = path.read_text()
    model = re.search(r"^\s*(y|log\[y\])\s*=(.*?)\+\s*e\s*$", text, re.MULTILINE | re.DOTALL)
    if model is None:
        raise ValueError(f"{path} states no model")
    rows = re.findall(r"^\s*(b\d+) =(.*)$", text, re.MULTILINE)
    table = {name: [float(value) for value in values.split()] for name, values in rows}
    header, *lines = text.rpartition("Data:")[2].splitlines()
    data = np.loadtxt(lines)
    y = data[:, 0] if model[1] == "y" else np.log(data[:, 0])
    first, second, certified, errors = ({name: row[i] for name, row in table.items()} for i in range(4))
    for number, start in enumerate((first, second), 1):
        tree = T.parse(model[2], header.split()[1:], **start)
        yield Case(f"{path.stem} {number}", tree, data[:, 1:], y, certified, errors)


def correct_digits(found: dict[str, float], certified: dict[str, float]) -> float:
    """The log relative error of the worst constant. NIST certifies 11 digits."""
    worst = max(abs(found[name] / value - 1) for name, value in certified.items())
    return float(np.clip(-np.log10(worst + 1e-300), 0, 11))


def curve_fit_digits(case: Case, **options: float) -> float:
    start = T.constants(case.tree)

    def model(X: Array, *values: float) -> Array:
        return T.predict(T.with_constants(case.tree, dict(zip(start, values, strict=True))), X)

    try:
        with warnings.catch_warnings(action="ignore"):
            values = curve_fit(model, case.X, case.y, list(start.values()), **options)[0]
    except (RuntimeError, ValueError):
        return 0.0
    return correct_digits(dict(zip(start, values, strict=True)), case.certified)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder with the StRD .dat files")
    cases = [case for path in sorted(parser.parse_args().folder.glob("*.dat")) for case in read_cases(path)]
    if not cases:
        parser.error("the folder holds no .dat files")
    print(f"{'problem':12} {'fit':>6} {'errors':>7} {'curve_fit':>10} {'steps':>6} {'ms':>7}")
    ours, theirs, tight = [], [], []
    for case in cases:
        began = time.perf_counter()
        report = T.fit_report(case.tree, case.X, case.y)
        milliseconds = 1000 * (time.perf_counter() - began)
        ours.append(correct_digits(report.constants, case.certified))
        theirs.append(curve_fit_digits(case))
        tight.append(curve_fit_digits(case, ftol=1e-15, xtol=1e-15, gtol=1e-15, maxfev=20_000))
        errors = correct_digits(report.standard_errors, case.certified_errors)
        print(
            f"{case.label:12} {ours[-1]:6.1f} {errors:7.1f} {theirs[-1]:10.1f} {report.steps:6} "
            f"{milliseconds:7.1f} {'' if report.converged else report.stop.value}"
        )
    for name, digits in (("fit", ours), ("curve_fit", theirs), ("curve_fit with tight tolerances", tight)):
        reached = sum(count >= 6 for count in digits)
        print(f"{name}: six digits from {reached} of {len(cases)} starts; the worst has {min(digits):.1f}")


if __name__ == "__main__":
    main()
