"""Apply a saved formula to the rows of a CSV file."""

import argparse
import sys
from pathlib import Path

from .fit import add_table_arguments, check_writable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("formula", type=Path, help="a JSON file saved with --out")
    add_table_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the table here instead of printing it")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from eml_trees import load, predict
    from eml_trees.nodes import used_columns
    from eml_trees.tables import read_table

    if args.out:
        check_writable(args.out, [args.formula, args.data], args.overwrite)
    formula = load(args.formula)
    used = used_columns(formula.tree)
    names = [formula.inputs[index] for index in used]
    table = read_table(args.data, names, encoding=args.encoding, decimal=args.decimal, verbatim=True)
    X = np.zeros((len(table.cells), len(formula.inputs)))
    X[:, used] = table.numbers(names)
    with np.errstate(all="ignore"):
        predicted = predict(formula.tree, X)
    undefined = np.flatnonzero(~np.isfinite(predicted))
    predicted[undefined] = np.nan

    column = f"{formula.target}_predicted"
    while column in table.columns:
        column += "_new"
    inputs = {table.find(formula.inputs[index]): X[:, index] for index in used}
    text = table.to_csv(inputs | {column: predicted})
    if args.out:
        args.out.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)
    if len(undefined):
        problem = f"the formula has no finite value there; {len(undefined)} prediction(s) are left empty"
        raise ValueError(f"{table.place(undefined[0])}: {problem}")
    return 0
