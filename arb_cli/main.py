"""The entry point. Each command's module imports what it needs only when it runs, so help is instant."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

COMMANDS = (
    "run",
    "serve",
    "explain",
    "export",
    "eval",
    "certify",
    "train",
    "study",
    "fit",
    "predict",
    "discover",
    "mount",
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="arb", description="Exact arithmetic inside a language model.")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__package__}.{name}")
        command = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        return args.run(args) or 0
    except (ValueError, OSError, ImportError) as error:
        print(f"arb: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
