"""Arguments that several commands share."""

import argparse

DEFAULT_MODEL = "smollm2-135m-instruct"
MODEL_HELP = "a released model's name, or the folder or Hub name of a run, an export or any language model"


def add_device_arguments(parser: argparse.ArgumentParser, default_dtype: str | None = "auto") -> None:
    parser.add_argument("--device", choices=["cpu", "cuda", "mps"], help="default: the best one present")
    parser.add_argument("--dtype", choices=["float32", "bfloat16", "float16"], default=default_dtype)


def add_spelling_arguments(parser: argparse.ArgumentParser) -> None:
    """Each is None unless given, so that a model's own setting holds."""
    parser.add_argument("--decimals", type=int, help="the most decimal places of any answer")
    parser.add_argument("--rounding", help="half_up (default), half_even, half_down, down, up, floor, ceiling")
    parser.add_argument("--decimal-comma", action=argparse.BooleanOptionalAction, help="read and write 1.234,56")


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)
