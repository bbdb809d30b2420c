"""The vLLM processor's own time for a step, on made-up batches. It needs neither vLLM nor a model's weights.

python benchmarks/vllm_step.py [--tokenizer NAME] [--device cuda]

On CUDA it also counts how often a step waits for the device, and compares the logits with those on the CPU.
"""

import argparse
import random
import runpy
import statistics
import sys
import time
import warnings
from collections.abc import Iterator
from types import SimpleNamespace as Fields
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer

TOKENS = 32  # in each reply
PROSE = [
    "The Danube flows for 2,850 km through ten countries, and has carried trade since Roman times. Its delta is a maze",
    "Bread needs flour, water, salt and time. Knead the dough until it is smooth, let it rise, and bake it until it is",
    "In July 1969 two astronauts walked on the Moon, while a third waited in orbit. They brought back 21 kg of rock",
]


def conversation(tokenizer: Any, rng: random.Random, calculates: bool) -> tuple[list[int], list[int]]:
    a, b, c = (rng.randrange(10**3, 10**6) for _ in range(3))
    question, reply = "Tell me something.", rng.choice(PROSE) * 2
    if calculates:
        question, reply = rng.choice(
            [
                (f"What is {a} times {b}?", f"{a * b} is the product. {reply}"),
                (f"A shop sold {a} lamps and {c} desks. How many in all?", f"It sold {a} + {c} = {a + c}. {reply}"),
            ]
        )
    messages = [{"role": "user", "content": question}]
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    return tuple(tokenizer.encode(text, add_special_tokens=False) for text in (prompt, reply))


def steps(tokenizer: Any, rows: int, share: float, device: str) -> Iterator[tuple[Any, torch.Tensor, Fields]]:
    """A processor and its arguments. Each row is at another place in its reply, and then gets a new request."""
    # These two names are all that the adapter takes from vLLM.
    sys.modules["vllm.tokenizers"] = Fields(cached_tokenizer_from_config=lambda config: tokenizer)
    sys.modules["vllm.v1.worker.gpu.sample.logits_processor"] = Fields(LogitsProcessor=object)
    sys.modules["vllm.v1.sample"] = None
    switches = dict.fromkeys(("skip_tokenizer_init", "enable_prompt_embeds", "is_diffusion"), False)
    config = Fields(model_config=Fields(get_vocab_size=tokenizer.__len__, **switches), speculative_config=None)
    history, lengths = torch.zeros(rows, 512, dtype=torch.int32, device=device), np.zeros(rows, dtype=np.int64)
    states = Fields(device=torch.device(device), all_token_ids=Fields(gpu=history), prefill_len=Fields(np=lengths))
    processor = runpy.run_module("arb_engines.vllm")["ArbLogitsProcessor"](config, states)

    rng, slots = random.Random(0), torch.arange(rows, device=device)
    logits = torch.randn(rows, len(tokenizer), generator=torch.manual_seed(0)).to(device)
    layout = {"idx_mapping_np": np.arange(rows), "expanded_idx_mapping": slots, "expanded_local_pos": 0 * slots}
    for step in range(3 * TOKENS):
        written = (step + 5 * np.arange(rows)) % TOKENS
        for row in range(rows):
            if step == 0 or written[row] == 0:
                prompt, reply = conversation(tokenizer, rng, row % 8 < 8 * share)
                history[row, : len(prompt) + TOKENS], lengths[row] = torch.tensor(prompt + reply[:TOKENS]), len(prompt)
                processor.add_request(row, Fields(extra_args=None))
        positions = torch.as_tensor(lengths + written - 1, device=device)
        yield processor, logits.clone(), Fields(pos=positions, input_ids=history[slots, positions], **layout)


def milliseconds(tokenizer: Any, rows: int, share: float, device: str) -> float:
    wait, seconds = torch.get_device_module(device).synchronize, []
    for processor, logits, context in steps(tokenizer, rows, share, device):
        wait()
        start = time.perf_counter()
        processor.apply(logits, context)
        wait()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds[TOKENS:])  # by then the masks are made


def most_waits(tokenizer: Any, rows: int, share: float) -> int:
    waits, twins = [], steps(tokenizer, rows, share, "cpu")
    for (processor, logits, context), (twin, *same) in zip(steps(tokenizer, rows, share, "cuda"), twins, strict=True):
        with warnings.catch_warnings(record=True, action="always") as caught:
            torch.cuda.set_sync_debug_mode("warn")
            processor.apply(logits, context)
            torch.cuda.set_sync_debug_mode("default")
        waits.append(sum("synchronizing CUDA operation" in str(each.message) for each in caught))
        assert torch.equal(logits.cpu(), twin.apply(*same)), "the devices differ"
    return max(waits[TOKENS:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    args = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(args.tokenizer)
    for name, share in (("prose", 0), ("half of the requests calculate", 0.5)):
        for rows in (8, 64, 256):
            waits = f", at most {most_waits(tokenizer, rows, share)} waits" if args.device == "cuda" else ""
            print(f"{name}, {rows} rows: {milliseconds(tokenizer, rows, share, args.device):.2f} ms a step{waits}")


if __name__ == "__main__":
    main()
