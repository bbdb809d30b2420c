"""The fits of one formula to several groups of rows, side by side. This module needs pandas."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from .arrays import Array
from .export import to_text
from .report import FitReport
from .storage import Formula
from .tables import as_text


class Curve(NamedTuple):
    """A fitted formula with the rows that it was fitted to."""

    formula: Formula
    X: Array
    y: Array
    sigma: Array | None = None


def constants_table(reports: Mapping[str, FitReport], by: str | None) -> pd.DataFrame:
    """One row for each group and constant, with its standard error and 95% interval, safe to open as CSV."""
    rows = [
        (as_text(label), name, value, report.standard_errors.get(name), *intervals.get(name, (None, None)))
        for label, report in reports.items()
        for intervals in [report.confidence_intervals()]
        for name, value in report.constants.items()
    ]
    frame = pd.DataFrame(rows, columns=[as_text(by or ""), "constant", "value", "standard_error", "low_95", "high_95"])
    return frame if by else frame.iloc[:, 1:]


def describe_groups(formula: Formula, by: str, reports: Mapping[str, FitReport], failures: Mapping[str, str]) -> str:
    """The formula, a line of constants for each group, and any cautions, for a person."""

    def cell(report: FitReport, name: str) -> str:
        error = f" ± {report.standard_errors[name]:.3g}" if name in report.standard_errors else ""
        return f"{report.constants[name]:.6g}{error}" + " (at a bound)" * (name in report.at_bounds)

    names = list(next(iter(reports.values())).constants)
    rows = [(label, *(cell(report, name) for name in names), f"{report.r2:.5f}") for label, report in reports.items()]
    lines = [f"{formula.target} = {to_text(formula.tree, formula.inputs, names=True)}", ""]
    lines.append(pd.DataFrame(rows, columns=[by, *names, "R²"]).to_string(index=False, col_space=10))
    for label, report in reports.items():
        stop = [] if report.converged else [f"NOT CONVERGED: {report.stop.value}."]
        lines += [f"{by} {label}: {caution}" for caution in stop + report.cautions(formula.inputs)]
    return "\n".join(lines + [f"{by} {label}: NOT FITTED: {reason}." for label, reason in failures.items()])
