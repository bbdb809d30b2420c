"""Mount a fitted formula in an exported model, which then answers calls to it."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_dir", metavar="MODEL_DIR", help="a folder made by `arb export`")
    parser.add_argument("name", metavar="NAME", help="what texts call it: drag, or with parameters 'drag(v, c)'")
    parser.add_argument("formula", metavar="FORMULA", help="a JSON file from `arb fit` or `arb discover`")
    parser.add_argument("--replace", action="store_true", help="replace a mounted formula of the same name")


def run(args: argparse.Namespace) -> None:
    from hub_card.mounting import mount

    formula = mount(args.model_dir, args.name, args.formula, replace=args.replace)
    print(f"Mounted {formula.name}({', '.join(formula.parameters)}) = {formula.body}")
