"""Show what the block reads at the end of a text and its value, or why it stays out. Loads no model."""

import argparse

from .options import add_spelling_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="such as '19.99 * 3 ='")
    parser.add_argument("--chat", action="store_true", help="read TEXT as a user's turn in a chat")
    parser.add_argument("--model", help="use the settings and formulas of this model or folder")
    add_spelling_arguments(parser)
    parser.add_argument("--strict", action="store_true", default=None, help="read only 'integer op integer ='")


def run(args: argparse.Namespace) -> None:
    from arb_calculator.explaining import explain
    from hub_card.releases import load_rules

    rules = load_rules(args.model) if args.model else None
    settings = {name: getattr(args, name) for name in ("decimals", "rounding", "decimal_comma", "strict")}
    text = f"<|im_start|>user\n{args.text}<|im_end|>\n<|im_start|>assistant\n" if args.chat else args.text
    explanation = explain(text, rules, **{name: value for name, value in settings.items() if value is not None})
    if reading := explanation.reading:
        print(f"read:   {reading.expression}")
        print(f"rule:   {reading.rule}")
        print(f"value:  {reading.value if reading.residues else reading.answer}")
    if explanation.text:
        print(f"writes: {explanation.text}" + ("" if explanation.forced else ", if the model starts a number"))
    else:
        print(f"stays out: {explanation.reason}")
