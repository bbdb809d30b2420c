"""Prove that each symbol the block writes wins in every context."""

import argparse

from .options import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help=MODEL_HELP)


def run(args: argparse.Namespace) -> int:
    from hub_card.releases import load

    model, _ = load(args.model, device="cpu")
    if getattr(model, "arb", None) is None:
        raise ValueError(f"{args.model} has no adapter to certify: an attached block sets the logits itself.")

    from modeling_arb.block.certificate import REQUIRED_MARGIN, certify
    from modeling_arb.block.vocabulary import SYMBOLS

    certificate = certify(model)
    print("symbol" + "".join(f"{dtype:>10}" for dtype in certificate.margins))
    for symbol in SYMBOLS:
        print(f"{symbol!r:6}" + "".join(f"{margins[symbol]:10.1f}" for margins in certificate.margins.values()))
    verdict = "Certified" if certificate.holds else "NOT certified"
    print(f"{verdict}: the worst-case margin is {certificate.worst:.1f}, and {REQUIRED_MARGIN:g} is required.")
    return 0 if certificate.holds else 1
