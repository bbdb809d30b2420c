"""Train an adapter from a YAML config. An interrupted run resumes."""

import argparse

from .options import add_device_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a YAML file, or the name of a released model for its config")
    parser.add_argument("--output-dir", help="default: runs/ and the config's name")
    parser.add_argument("--steps", type=int, help="override the config's steps, in every stage")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="such as model.lora_rank=8")
    parser.add_argument("--restart", action="store_true", help="replace the run in the output folder")
    add_device_arguments(parser, default_dtype=None)


def run(args: argparse.Namespace) -> None:
    from arb_train.settings import load_stages

    stages = load_stages(
        args.config, args.set, output_dir=args.output_dir, steps=args.steps, device=args.device, dtype=args.dtype
    )

    from arb_train.loop import train

    if report := train(stages, restart=args.restart):
        for name in sorted(report.keys() - {"settings"}):
            print(f"{name.replace('_', ' ')}: {report[name]}")
        print(f"Saved in {stages[-1].output_dir}")
