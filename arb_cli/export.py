"""Write a hub folder that loads with transformers alone."""

import argparse
from pathlib import Path

from .options import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help=MODEL_HELP)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--standalone", action="store_true", help="add the base weights, for offline use")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export in the folder")


def run(args: argparse.Namespace) -> None:
    from hub_card.export import export

    export(args.model, args.folder, args.standalone, args.overwrite)
    print(f"Exported {args.model} to {args.folder}")
