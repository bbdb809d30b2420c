"""Load and talk to a GGUF file, through llama.cpp and without torch."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

DEFAULT_CONTEXT = 8192  # llama.cpp reserves memory for all of it, and a model's own limit may take many gigabytes


def is_gguf(model: str) -> bool:
    return model.lower().endswith(".gguf") and not Path(model).is_dir()


def llama_arguments(args: argparse.Namespace, context: int | None = None) -> dict[str, Any]:
    """What `ArbLlama` needs to load the model that a command names."""
    if args.dtype != "auto":
        raise ValueError("A GGUF file has its own precision, so --dtype does not apply.")
    with open(args.model, "rb") as file:
        if file.read(4) != b"GGUF":
            raise ValueError(f"{args.model} is not a GGUF file.")
    # llama.cpp would take every core, and its threads spin for each other, so that it crawls on a busy machine.
    threads = int(limit) if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() else None
    return {
        "model_path": args.model,
        "n_ctx": context or DEFAULT_CONTEXT,
        "n_gpu_layers": 0 if args.device == "cpu" else -1,
        "n_threads": threads,
        "n_threads_batch": threads,
        "verbose": False,
    }


class GgufConversation:
    """Chat turns, or separate completions if the file has no chat template or `args.raw` is set."""

    def __init__(self, args: argparse.Namespace) -> None:
        arguments = llama_arguments(args)

        from arb_engines.llama_cpp import ArbLlama

        self.llama = ArbLlama(**arguments)
        self.render = None if args.raw else self.llama.render_chat
        self.is_chat = self.render is not None
        self.messages: list[dict[str, str]] = []

    def reply(
        self, prompt: str, show: Callable[[str, bool], None], max_new_tokens: int, temperature: float, **given: Any
    ) -> str:
        from arb_calculator import find_spans

        if not prompt.strip():
            raise ValueError("The prompt is empty.")
        llama, messages = self.llama, [*self.messages, {"role": "user", "content": prompt}]
        prompt = self.render(messages) if self.render else prompt
        ids = llama.tokenize(prompt.encode(), add_bos=not self.is_chat, special=True)
        options, reply = llama.arb_options.updated(given), ""
        for chunk in llama(ids, max_tokens=max_new_tokens, temperature=temperature, stream=True, **given):
            piece = chunk["choices"][0]["text"]
            spans = find_spans(prompt + reply, piece, options.rules, llama.calculator.chat) if options.use_arb else []
            start = spans[0].start if spans else len(piece)
            show(piece[:start], False)
            show(piece[start:], True)
            reply += piece
        self.messages = [*messages, {"role": "assistant", "content": reply}]
        return reply
