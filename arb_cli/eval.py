"""Score a model beside its base: on generated problems, on your own, or for containment in any text."""

import argparse
from pathlib import Path

from .options import DEFAULT_MODEL, MODEL_HELP, add_device_arguments, positive_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", default=DEFAULT_MODEL, help=f"{MODEL_HELP} (default: %(default)s)")
    what = parser.add_argument_group("what to measure (default: --suite direct)")
    what.add_argument("--suite", nargs="+", default=[], choices=["direct", "compound", "long", "strict"])
    what.add_argument("--file", nargs="+", default=[], type=Path, help='JSONL with "prompt" and "answer"')
    what.add_argument("--containment", nargs="+", default=[], type=Path, metavar="FILE", help="any text")
    what.add_argument("--word-problems", type=Path, metavar="FILE", help="JSONL of questions and answers")
    parser.add_argument("--count", type=positive_int, help="problems per group (default: 10) or per file (all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batch-size", type=positive_int, default=64, help="default: %(default)s")
    parser.add_argument("--no-base", action="store_true", help="leave the base model's score out")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the tables to this new file")
    parser.add_argument("--overwrite", action="store_true", help="let --json replace a file")
    add_device_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.json and args.json.exists() and not args.overwrite:
        raise ValueError(f"{args.json} exists. Pass --overwrite to replace it.")

    from hub_card.evaluation.report import Request, measure
    from hub_card.evaluation.tables import write_tables

    request = Request(
        suites=args.suite,
        files=args.file,
        containment=args.containment,
        word_problems=args.word_problems,
        count=args.count,
        seed=args.seed,
        batch_size=args.batch_size,
        with_base=not args.no_base,
    )
    tables = []
    for table in measure(request, args.model, args.device, args.dtype):
        print(table.markdown(), end="\n\n", flush=True)
        tables.append(table)
    if args.json:
        write_tables(args.json, tables)
