"""Find a formula that explains one column of a CSV file by the others."""

import argparse
import sys

from .fit import add_output_arguments, add_table_arguments, check_outputs, write_outputs
from .options import positive_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the column to explain")
    parser.add_argument("--inputs", nargs="+", metavar="COLUMN", help="default: every other column of numbers")
    parser.add_argument("--seconds", type=float, help="how long to search at most (default: 10)")
    parser.add_argument("--evaluations", type=positive_int, help="a limit that gives repeatable results")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--front", action="store_true", help="also list the best formula of each size")
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from eml_trees import discover_report
    from eml_trees.columns import with_used_inputs
    from eml_trees.tables import read_table

    check_outputs(args)
    table = read_table(args.data, [args.target], encoding=args.encoding, decimal=args.decimal)
    target = table.find(args.target)
    inputs = [table.find(name) for name in args.inputs or table.columns if args.inputs or name != target]
    if target in inputs:
        raise ValueError(f"{target!r} is the target, so it cannot be an input")
    if not args.inputs and (labels := [name for name in inputs if table.holds_text(name)]):
        print(f"Left out, as they hold no numbers: {', '.join(map(repr, labels))}", file=sys.stderr)
        inputs = [name for name in inputs if name not in labels]
    if not inputs:
        raise ValueError(f"{args.data} has no column of numbers beside {target!r}")
    y = table.numbers([target])[:, 0]
    try:
        X = table.numbers(inputs)
    except ValueError as error:
        raise ValueError(f"{error}; to leave a column out, name the others with --inputs") from None

    found = discover_report(
        X, y, args.seconds, evaluations=args.evaluations, seed=args.seed, verbose=not args.quiet, variables=inputs
    )
    print(found.describe(inputs, target, front=args.front))
    formula = with_used_inputs(found.tree, inputs, target)
    write_outputs(args, formula, table.numbers(formula.inputs), y)
