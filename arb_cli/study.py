"""Run a study: train its arms for each seed, then write a table and a plot. An interrupted study resumes."""

import argparse
from pathlib import Path

from .options import add_device_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=["interface", "joint", "staged"])
    parser.add_argument("--size", choices=["tiny", "small", "full"], default="small", help="default: %(default)s")
    parser.add_argument("--prose", metavar="SOURCE", help="for joint: a text file, or a Hub data set as NAME[:SUBSET]")
    parser.add_argument("--output-dir", type=Path, help="default: runs/NAME-SIZE")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="such as steps=500")
    add_device_arguments(parser, default_dtype=None)


def run(args: argparse.Namespace) -> None:
    if (args.name == "joint") != bool(args.prose):
        raise ValueError("The study joint needs --prose, and the others take none.")

    from arb_train.studies.running import PLOT_NAME, RESULTS_NAME, run_study

    folder = args.output_dir or Path("runs", f"{args.name}-{args.size}")
    if table := run_study(args.name, args.size, folder, args.set, args.device, prose=args.prose, dtype=args.dtype):
        print(f"{table.markdown()}\n\nSaved {RESULTS_NAME} and {PLOT_NAME} in {folder}")
