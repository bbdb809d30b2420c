"""Find a formula that explains one column of a table by the others."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from .fit import (
    add_output_arguments,
    add_sigma_argument,
    add_table_arguments,
    check_outputs,
    draw,
    open_table,
    read_sigma,
    without_gaps,
)
from .options import positive_int

if TYPE_CHECKING:
    from eml_trees.tables import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the column to explain")
    parser.add_argument("--inputs", nargs="+", metavar="COLUMN", help="default: every other column of numbers")
    parser.add_argument("--operators", nargs="+", metavar="NAME", help="the only ones to use, such as + - '*' / exp")
    parser.add_argument("--max-size", type=positive_int, metavar="NODES", help="the most nodes in a formula")
    add_sigma_argument(parser)
    parser.add_argument("--seconds", type=float, help="how long to search at most (default: 10)")
    parser.add_argument("--evaluations", type=positive_int, help="a limit that gives repeatable results")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--front", action="store_true", help="also list the best formula of each size")
    parser.add_argument("--quiet", action="store_true", help="show no progress")
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from eml_trees import discover_report, save
    from eml_trees.columns import with_used_inputs
    from eml_trees.groups import Curve

    check_outputs(args)
    named = [name for name in (args.target, args.sigma) if name]
    table = open_table(args, [*named, *(args.inputs or ())])
    target = table.find(args.target)
    inputs = [table.find(name) for name in args.inputs] if args.inputs else _default_inputs(table, named)
    if target in inputs:
        raise ValueError(f"{target!r} is the target, so it cannot be an input")
    table, left_out = without_gaps(table, [*inputs, *named])
    y, sigma = table.numbers([target])[:, 0], read_sigma(args, table)
    try:
        X = table.numbers(inputs)
    except ValueError as error:
        raise ValueError(f"{error}; to leave a column out, name the others with --inputs") from None

    found = discover_report(
        X,
        y,
        args.seconds,
        evaluations=args.evaluations,
        operators=args.operators and " ".join(args.operators),
        max_size=args.max_size,
        sigma=sigma,
        seed=args.seed,
        verbose=not args.quiet,
        variables=inputs,
    )
    formula = with_used_inputs(found.tree, inputs, target)
    if args.out:
        save(formula, args.out, overwrite=args.overwrite)
    print(found.describe(inputs, target, front=args.front), *left_out, sep="\n")
    draw(args, {"": Curve(formula, table.numbers(formula.inputs), y, sigma)})


def _default_inputs(table: Table, named: list[str]) -> list[str]:
    taken = set(map(table.find, named))
    others = [name for name in table.columns if name not in taken]
    numeric = [name for name in others if table.is_measurement(name)]
    if not numeric:
        raise ValueError(f"{table.path} has no column of numbers beside {table.find(named[0])!r}")
    inputs = [name for name in numeric if not table.is_row_number(name)] or numeric
    for names, kept, reason in ((others, numeric, "hold few numbers or none"), (numeric, inputs, "number the rows")):
        if left_out := [name for name in names if name not in kept]:
            print(f"Left out, as they {reason}: {', '.join(map(repr, left_out))}", file=sys.stderr)
    return inputs
