"""Score a model beside its base: on generated problems, on your own, or for containment in any text."""

import argparse
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from hub_card.evaluation import suites
from hub_card.evaluation.problem_files import read_problems, read_text, read_word_problems
from hub_card.evaluation.reply_files import read_replies, write_replies
from hub_card.evaluation.systems import SYSTEMS
from hub_card.evaluation.tables import Table, write_tables
from hub_card.releases import load

from .options import DEFAULT_MODEL, MODEL_HELP, add_device_arguments, positive_int

_DEFAULT_COUNT = 10
_SUITES = {
    "direct": ("Direct equations", suites.direct),
    "compound": ("Compound expressions", suites.compound),
    "long": ("Products of 100-digit numbers", suites.long_products),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", default=DEFAULT_MODEL, help=f"{MODEL_HELP} (default: %(default)s)")
    what = parser.add_argument_group("what to measure (default: --suite direct)")
    what.add_argument("--suite", nargs="+", default=[], choices=[*_SUITES, "strict"])
    what.add_argument("--file", nargs="+", default=[], type=Path, help='JSONL with "prompt" and "answer"')
    what.add_argument("--containment", nargs="+", default=[], type=Path, metavar="FILE", help="any text")
    what.add_argument("--word-problems", type=Path, metavar="FILE", help="JSONL of questions and answers")
    words = parser.add_argument_group("with --word-problems")
    words.add_argument("--systems", nargs="+", choices=SYSTEMS, help="default: all that the model can run")
    words.add_argument("--replies", type=Path, metavar="FILE", help="keep the replies here, and reuse those it holds")
    parser.add_argument("--count", type=positive_int, help="problems per group (default: 10) or per file (all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batch-size", type=positive_int, default=64, help="default: %(default)s")
    parser.add_argument("--no-base", action="store_true", help="score only the whole model, without its base")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the tables to this new file")
    parser.add_argument("--overwrite", action="store_true", help="let --json replace a file")
    add_device_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.json and args.json.exists() and not args.overwrite:
        raise ValueError(f"{args.json} exists. Pass --overwrite to replace it.")
    if (args.systems or args.replies) and not args.word_problems:
        raise ValueError("--systems and --replies need --word-problems.")
    if args.json and args.replies and args.json.resolve() == args.replies.resolve():
        raise ValueError("--json and --replies need a file each.")
    tables = []
    for table in _measure(args):
        print(table.markdown(), end="\n\n", flush=True)
        tables.append(table)
    if args.json:
        write_tables(args.json, tables)


def _measure(args: argparse.Namespace) -> Iterator[Table]:
    # Files are read first, so that a bad one fails before the model loads.
    own_problems = [problem for path in args.file for problem in read_problems(path)[: args.count]]
    texts = {str(path): read_text(path) for path in args.containment}
    word_problems = read_word_problems(args.word_problems)[: args.count] if args.word_problems else []
    source = f"{args.model} (dtype {args.dtype})"
    replies = read_replies(args.replies, source) if args.replies else {}
    model, tokenizer = load(args.model, args.device, args.dtype)

    from hub_card.evaluation.accuracy import accuracy, strict_bypasses
    from hub_card.evaluation.containment import containment
    from hub_card.evaluation.word_problems import ask_missing, compare, systems_of

    count, with_base = args.count or _DEFAULT_COUNT, not args.no_base
    for suite in args.suite or (() if own_problems or texts or word_problems else ("direct",)):
        rng = random.Random(f"{suite}/{args.seed}")
        if suite == "strict":
            yield strict_bypasses(model, tokenizer, list(suites.bypasses(count, rng, model.arb_options.rules.primes)))
        else:
            title, generate = _SUITES[suite]
            yield accuracy(model, tokenizer, title, list(generate(count, rng)), args.batch_size, with_base)
    if own_problems:
        yield accuracy(model, tokenizer, "Problems from files", own_problems, args.batch_size, with_base)
    if word_problems:
        questions, systems = [problem.question for problem in word_problems], systems_of(model, tokenizer)
        chosen = args.systems or (systems if with_base else systems[-1:])
        if reused := sum(system in replies.get(question, {}) for question in questions for system in chosen):
            print(f"Reusing {reused:,} replies from {args.replies}", file=sys.stderr)
        for _ in ask_missing(model, tokenizer, questions, args.batch_size, chosen, replies):
            if args.replies:
                write_replies(args.replies, source, replies)
        yield compare(f"Word problems: {args.word_problems.name}", word_problems, chosen, replies)
    if texts:
        yield from containment(model, tokenizer, texts, args.count)
