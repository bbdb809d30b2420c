"""Apply a saved formula to the rows of a table."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .fit import add_sigma_argument, add_table_arguments, check_writable, open_table, read_sigma

if TYPE_CHECKING:
    from eml_trees import Formula
    from eml_trees.arrays import Array
    from eml_trees.tables import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("formula", type=Path, help="a JSON file saved with --out")
    add_table_arguments(parser)
    parser.add_argument("--bands", action="store_true", help="add the limits of the confidence and prediction bands")
    parser.add_argument("--level", type=float, default=0.95, help="the bands' level of confidence (default: 0.95)")
    add_sigma_argument(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the table here instead of printing it")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")


def run(args: argparse.Namespace) -> int:
    import numpy as np
    import pandas as pd

    from eml_trees.nodes import used_columns
    from eml_trees.storage import GroupedFormulas, load_any

    if args.out:
        check_writable(args.out, [args.formula, args.data], args.overwrite)
    saved = load_any(args.formula)
    by, formulas = (saved.by, saved.formulas) if isinstance(saved, GroupedFormulas) else (None, {"": saved})
    first = next(iter(formulas.values()))
    inputs = [first.inputs[index] for index in used_columns([formula.tree for formula in formulas.values()])]
    needed = [name for name in (*inputs, by, args.sigma) if name]
    table = open_table(args, needed, verbatim=True)
    complete = table.complete(needed)

    groups = complete.groups(by, [name for name in (*inputs, args.sigma) if name]) if by else {"": complete}
    parts = []
    for label, rows in groups.items():
        if label not in formulas:
            raise ValueError(f"{rows.place(0, by)}: {args.formula} has no formula for {label!r}")
        parts.append(pd.DataFrame(_predict(args, formulas[label], rows, inputs), index=rows.cells.index))
    results = pd.concat(parts).reindex(complete.cells.index)
    undefined = np.flatnonzero(~np.isfinite(results["predicted"]))
    results = results.where(np.isfinite(results)).reindex(table.cells.index)

    numbers = {table.find(name): complete.numbers([name])[:, 0] for name in inputs}
    columns = {name: pd.Series(values, complete.cells.index) for name, values in numbers.items()}
    for suffix, values in results.items():
        column = f"{first.target}_{suffix}"
        while column in table.columns:
            column += "_new"
        columns[column] = values
    text = table.to_csv(columns)
    if args.out:
        args.out.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)
    if gaps := len(table.cells) - len(complete.cells):
        print(f"{gaps} of {len(table.cells)} rows have a missing value, and so no prediction.", file=sys.stderr)
    if len(undefined):
        problem = f"the formula has no finite value there; {len(undefined)} prediction(s) are left empty"
        raise ValueError(f"{complete.place(undefined[0])}: {problem}")
    return 0


def _predict(args: argparse.Namespace, formula: Formula, rows: Table, inputs: list[str]) -> dict[str, Array]:
    """The new columns for these rows, by the ends of their names."""
    import numpy as np

    from eml_trees import predict, predict_bands

    X = np.zeros((len(rows.cells), len(formula.inputs)))
    X[:, [formula.inputs.index(name) for name in inputs]] = rows.numbers(inputs)
    with np.errstate(all="ignore"):
        columns = {"predicted": predict(formula.tree, X)}
    if args.bands:
        bands = predict_bands(formula, X, args.level, read_sigma(args, rows))
        columns["confidence_low"], columns["confidence_high"] = bands.confidence
        if bands.prediction:
            columns["prediction_low"], columns["prediction_high"] = bands.prediction
    return columns
