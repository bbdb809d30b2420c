"""Serve a model at an OpenAI-compatible endpoint. A request can set the block's options."""

import argparse
import socket

from .gguf import DEFAULT_CONTEXT, is_gguf, llama_arguments
from .options import DEFAULT_MODEL, MODEL_HELP, add_device_arguments, positive_int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", nargs="?", default=DEFAULT_MODEL, help=f"a GGUF file, {MODEL_HELP} (default: %(default)s)"
    )
    parser.add_argument("--host", default="127.0.0.1", help="there is no authentication (default: %(default)s)")
    parser.add_argument("--port", type=_port, default=8000, help="0 takes a free one (default: %(default)s)")
    parser.add_argument(
        "--context",
        type=positive_int,
        help=f"the most tokens in a prompt and its reply (default: the model's limit, or {DEFAULT_CONTEXT} for GGUF)",
    )
    add_device_arguments(parser)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def run(args: argparse.Namespace) -> None:
    is_ipv6 = ":" in args.host
    # Before the model loads, so that a port in use fails at once.
    with socket.create_server(
        (args.host, args.port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
    ) as listener:
        if is_gguf(args.model):
            arguments = llama_arguments(args, args.context)

            from .serving import llama_server

            server = llama_server.build(arguments)
        else:
            from hub_card.releases import locate

            locate(args.model)  # a wrong name fails before the slow imports

            from .serving import transformers_server

            server = transformers_server.build(args.model, args.device, args.dtype, args.context)
        host = f"[{args.host}]" if is_ipv6 else args.host
        print(f"Serving {args.model} at http://{host}:{listener.getsockname()[1]}/v1", flush=True)
        server.run([listener])
