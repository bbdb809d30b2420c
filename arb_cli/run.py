"""Stream a model's reply to a prompt, or chat with it. What the block wrote is highlighted."""

import argparse
import io
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .gguf import GgufConversation, is_gguf
from .options import DEFAULT_MODEL, MODEL_HELP, add_device_arguments, add_spelling_arguments, positive_int

if TYPE_CHECKING:
    from .conversation import Conversation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", nargs="?", help="without one, prompts are read line by line")
    parser.add_argument(
        "--model", "-m", default=DEFAULT_MODEL, help=f"a GGUF file, {MODEL_HELP} (default: %(default)s)"
    )
    parser.add_argument("--max-new-tokens", type=positive_int, default=512, help="default: %(default)s")
    parser.add_argument("--temperature", type=float, default=0.0, help="0, the default, is greedy")
    parser.add_argument("--raw", action="store_true", help="continue the text, without the chat template")
    parser.add_argument("--no-arb", action="store_true", help="switch the block off")
    add_spelling_arguments(parser)
    add_device_arguments(parser)


def run(args: argparse.Namespace) -> None:
    conversation = GgufConversation(args) if is_gguf(args.model) else _load_conversation(args)
    for prompt in _read_prompts() if args.prompt is None else [_as_text(args.prompt)]:
        if not conversation.is_chat:
            _show(prompt, False)
        conversation.reply(
            prompt,
            _show,
            args.max_new_tokens,
            args.temperature,
            use_arb=not args.no_arb,
            arb_decimals=args.decimals,
            arb_rounding=args.rounding,
            arb_decimal_comma=args.decimal_comma,
        )
        print()


def _load_conversation(args: argparse.Namespace) -> "Conversation":
    from hub_card.releases import load

    model, tokenizer = load(args.model, args.device, args.dtype)

    from .conversation import Conversation

    return Conversation(model, tokenizer, raw=args.raw)


def _as_text(prompt: str) -> str:
    """Without a byte order mark. Python passes bytes that it could not decode on as surrogates."""
    try:
        return prompt.encode(errors="surrogateescape").decode("utf-8-sig")
    except UnicodeError:
        raise ValueError("The prompt is not UTF-8 text. Save or convert it as UTF-8.") from None


def _read_prompts() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape", newline=None)
    try:
        while True:
            if (line := _as_text(input("> " if sys.stdin.isatty() else ""))).strip():
                yield line
    except EOFError:
        return


def _show(text: str, written: bool) -> None:
    if written and text and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        text = f"\033[1;32m{text}\033[0m"
    print(text, end="", flush=True)
