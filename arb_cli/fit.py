"""Fit a formula's constants to the columns of a CSV file."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eml_trees import Formula
    from eml_trees.arrays import Array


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
    parser.add_argument("--sigma", metavar="COLUMN", help="the column of the target's standard deviations")
    parser.add_argument("--absolute-sigma", action="store_true", help="do not scale errors by the reduced χ²")
    parser.add_argument("--loss", default="linear", help="huber, soft_l1 or cauchy, to resist outliers")
    parser.add_argument("--steps", type=int, help="the most steps to take (default: 1000)")
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from eml_trees import FitError, Formula, fit_report
    from eml_trees.columns import formula_for
    from eml_trees.tables import read_table

    check_outputs(args)
    fixed = {name: _number(name, value) for name, value in _assignments(args.fix)}
    starts = {name: _number(name, value) for name, value in _assignments(args.start)} | fixed
    bounds = {name: _interval(name, value) for name, value in _assignments(args.bounds)}
    table = read_table(args.data, [args.target], encoding=args.encoding, decimal=args.decimal)
    # The column of errors is no input, so a peak's width can still be called sigma.
    columns = [name for name in table.columns if not args.sigma or name != table.find(args.sigma)]
    formula = formula_for(args.formula, columns, table.find(args.target), starts)
    X, y = table.numbers(formula.inputs), table.numbers([formula.target])[:, 0]
    sigma = table.numbers([args.sigma])[:, 0] if args.sigma else None
    if sigma is not None and sigma.min() <= 0:
        raise ValueError(f"{table.place(int(sigma.argmin()), args.sigma)}: σ must be positive")

    try:
        report = fit_report(
            formula.tree,
            X,
            y,
            args.steps,
            sigma=sigma,
            absolute_sigma=args.absolute_sigma,
            bounds=bounds or None,
            fixed=fixed,
            loss=args.loss,
        )
    except FitError as error:
        if error.row is None:
            raise
        problem = "the formula has no finite value there; check it, or give starting values with --start"
        raise ValueError(f"{table.place(error.row)}: {problem}") from None
    print(report.describe(formula.inputs, formula.target))
    write_outputs(args, Formula(report.tree, formula.inputs, formula.target), X, y, sigma)
    return 0 if report.converged else 1


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a CSV file with a header row")
    parser.add_argument("--encoding", default="utf-8", help="the file's encoding (default: utf-8)")
    parser.add_argument(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="the decimal mark, where the file leaves it open",
    )


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw fit and residuals (.png, .svg, .pdf)")
    parser.add_argument("--out", type=Path, metavar="FILE", help="save the formula as JSON, for arb predict")
    parser.add_argument("--overwrite", action="store_true", help="replace output files that exist")


def check_outputs(args: argparse.Namespace) -> None:
    """Refuse, before any work is done, what `write_outputs` could not or should not write."""
    for path in filter(None, (args.out, args.plot)):
        check_writable(path, [args.data], args.overwrite)
    if args.plot:
        from eml_trees.plots import FORMATS

        if args.plot.suffix[1:].lower() not in FORMATS:
            raise ValueError(f"the name of a plot must end in .{', .'.join(FORMATS)}; got {args.plot}")
        if args.out and args.out.resolve() == args.plot.resolve():
            raise ValueError("--out and --plot name the same file")


def check_writable(path: Path, sources: Sequence[Path], overwrite: bool) -> None:
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and any(map(path.samefile, sources)):
        raise ValueError(f"{path} is an input of this command; write to another file")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists; pass --overwrite to replace it")


def write_outputs(args: argparse.Namespace, formula: Formula, X: Array, y: Array, sigma: Array | None = None) -> None:
    from eml_trees import save

    if args.out:
        save(formula, args.out, overwrite=args.overwrite)
    if args.plot:
        from eml_trees.plots import plot_fit

        plot_fit(formula, X, y, sigma).savefig(args.plot)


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
