"""Fit a formula's constants to the columns of a table."""

from __future__ import annotations

import argparse
import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eml_trees import FitReport, Formula
    from eml_trees.arrays import Array
    from eml_trees.groups import Curve
    from eml_trees.tables import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the column to explain")
    parser.add_argument(
        "--formula", required=True, help='such as "a*exp(-b*t) + c"; names that are no column are constants'
    )
    for option, metavar, purpose in (
        ("--start", "NAME=VALUE", "starting values (default: 1)"),
        ("--fix", "NAME=VALUE", "constants that keep their value"),
        ("--bounds", "NAME=LOW:HIGH", "limits on constants; either side may be empty"),
    ):
        parser.add_argument(option, nargs="+", action="extend", default=[], metavar=metavar, help=purpose)
    parser.add_argument("--by", metavar="COLUMN", help="fit each group of rows that share a label in this column")
    add_sigma_argument(parser)
    parser.add_argument("--absolute-sigma", action="store_true", help="do not scale errors by the reduced χ²")
    parser.add_argument("--loss", default="linear", help="huber, soft_l1 or cauchy, to resist outliers")
    parser.add_argument("--steps", type=int, help="the most steps to take (default: 1000)")
    parser.add_argument("--constants", type=Path, metavar="FILE", help="save constants, errors and intervals as CSV")
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from eml_trees.columns import formula_for
    from eml_trees.groups import constants_table, describe_groups
    from eml_trees.storage import GroupedFormulas, save

    check_outputs(args, args.constants)
    fixed = {name: _number(name, value) for name, value in _assignments(args.fix)}
    starts = {name: _number(name, value) for name, value in _assignments(args.start)} | fixed
    bounds = {name: _interval(name, value) for name, value in _assignments(args.bounds)}
    named = [name for name in (args.target, args.sigma, args.by) if name]
    table = open_table(args, named, verbatim=bool(args.by))
    # The column of errors is no input, so a peak's width can still be called sigma.
    columns = [name for name in table.columns if not args.sigma or name != table.find(args.sigma)]
    formula = formula_for(args.formula, columns, table.find(args.target), starts)
    table, left_out = without_gaps(table, [*formula.inputs, *named])
    groups = {"": table}
    if args.by:
        measured = [name for name in (*formula.inputs, args.target, args.sigma) if name]
        groups = table.groups(args.by, measured)
    options = {"bounds": bounds or None, "fixed": fixed, "given": starts}

    curves, reports, failures = {}, {}, {}
    for label, rows in groups.items():
        try:
            reports[label], curves[label] = _fit(args, formula, rows, options)
        except ValueError as error:
            if not args.by:
                raise
            failures[label] = str(error)
    if not reports:
        raise ValueError(next(iter(failures.values())))

    by = table.find(args.by) if args.by else None
    formulas = {label: curve.formula for label, curve in curves.items()}
    if args.out:
        save(GroupedFormulas(by, formulas) if by else formulas[""], args.out, overwrite=args.overwrite)
    if args.constants:
        constants_table(reports, by).to_csv(args.constants, index=False)
    text = (
        describe_groups(formula, by, reports, failures) if by else reports[""].describe(formula.inputs, formula.target)
    )
    print(text, *left_out, sep="\n")
    draw(args, curves)
    return 0 if not failures and all(report.converged for report in reports.values()) else 1


def _fit(args: argparse.Namespace, formula: Formula, rows: Table, options: dict[str, Any]) -> tuple[FitReport, Curve]:
    from eml_trees import FitError, fit_report
    from eml_trees.groups import Curve

    X, y, sigma = rows.numbers(formula.inputs), rows.numbers([formula.target])[:, 0], read_sigma(args, rows)
    try:
        report = fit_report(
            formula.tree, X, y, args.steps, sigma=sigma, absolute_sigma=args.absolute_sigma, loss=args.loss, **options
        )
    except FitError as error:
        if error.row is None:
            raise
        problem = "the formula has no finite value there; check it, or give starting values with --start"
        raise ValueError(f"{rows.place(error.row)}: {problem}") from None
    return report, Curve(replace(formula, tree=report.tree, uncertainty=report.uncertainty), X, y, sigma)


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a table: CSV, other text in columns, or .xlsx")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook, where several could be meant")
    parser.add_argument("--encoding", help="the file's encoding, if it is neither UTF-8 nor UTF-16")
    parser.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, where the file leaves it open"
    )


def add_sigma_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sigma", metavar="COLUMN", help="the column of the target's standard deviations")


def open_table(args: argparse.Namespace, expected: Sequence[str], verbatim: bool = False) -> Table:
    from eml_trees.tables import read_table

    if isinstance(sys.stdout, io.TextIOWrapper):  # Names of columns, and χ², may be more than a console can show.
        sys.stdout.reconfigure(errors="backslashreplace")
    table = read_table(
        args.data, expected, encoding=args.encoding, decimal=args.decimal, sheet=args.sheet, verbatim=verbatim
    )
    for note in table.notes:
        print(note, file=sys.stderr)
    return table


def without_gaps(table: Table, names: Sequence[str]) -> tuple[Table, list[str]]:
    """The rows that have a value in each of these columns, and a line that counts the others if there are any."""
    complete = table.complete(names)
    gaps = table.cells.index.difference(complete.cells.index)
    listed = ", ".join(map(str, gaps[:5])) + ", ..." * (len(gaps) > 5)
    line = f"Left out {len(gaps)} of {len(table.cells)} rows, which have a missing value (rows {listed})."
    return complete, [line] if len(gaps) else []


def read_sigma(args: argparse.Namespace, table: Table) -> Array | None:
    sigma = table.numbers([args.sigma])[:, 0] if args.sigma else None
    if sigma is not None and (sigma <= 0).any():
        raise ValueError(f"{table.place(int((sigma <= 0).argmax()), args.sigma)}: σ must be positive")
    return sigma


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw fit and residuals (.png, .svg, .pdf)")
    parser.add_argument("--out", type=Path, metavar="FILE", help="save the formula as JSON, for arb predict")
    parser.add_argument("--overwrite", action="store_true", help="replace output files that exist")


def check_outputs(args: argparse.Namespace, *others: Path | None) -> None:
    """Refuse, before any work is done, the output files that could not or should not be written."""
    paths = [path for path in (args.out, args.plot, *others) if path]
    for path in paths:
        check_writable(path, [args.data], args.overwrite)
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("two of the outputs name the same file")
    if args.plot:
        from eml_trees.plots import FORMATS

        if args.plot.suffix[1:].lower() not in FORMATS:
            raise ValueError(f"the name of a plot must end in .{', .'.join(FORMATS)}; got {args.plot}")


def check_writable(path: Path, sources: Sequence[Path], overwrite: bool) -> None:
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and any(map(path.samefile, sources)):
        raise ValueError(f"{path} is an input of this command; write to another file")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists; pass --overwrite to replace it")


def draw(args: argparse.Namespace, curves: Mapping[str, Curve]) -> None:
    if args.plot:
        from eml_trees.plots import plot_fits

        plot_fits(curves).savefig(args.plot)


def _assignments(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The names and values in `a=1 b=2` or `a=1,b=2`."""
    for argument in arguments:
        for assignment in re.split(r"[,\s]+(?=[^\W\d]\w*\s*=)", argument.strip(", ")):
            name, equals, value = assignment.partition("=")
            if not equals:
                raise ValueError(f"expected NAME=VALUE, not {assignment!r}")
            yield name.strip(), value.strip()


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{name} needs a number such as 0.5, not {text!r}") from None


def _interval(name: str, text: str) -> tuple[float | None, float | None]:
    low, colon, high = text.partition(":")
    if not colon:
        raise ValueError(f"bounds are written {name}=LOW:HIGH, not {name}={text}")
    return _number(name, low) if low else None, _number(name, high) if high else None
