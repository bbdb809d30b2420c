"""What the block costs on text without a calculation: its share of a step of `generate`, and peak memory.

python benchmarks/idle_cost.py PROSE_FILE --model smollm2-360m
"""

import argparse
import statistics
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
import transformers
from decoding_speed import load_base
from transformers.generation import BaseStreamer

from hub_card.evaluation.tables import Table
from hub_card.releases import load, locate
from modeling_arb.internals import CACHE_ARGUMENT

# Both arms hold a tokenizer and generate the same text; only the ARB arm imports the project.
MEMORY_PROBE = """
import sys, transformers
base, folder, text = sys.argv[1:]
if folder: import modeling_arb
tokenizer = transformers.AutoTokenizer.from_pretrained(base)
model = transformers.AutoModelForCausalLM.from_pretrained(folder or base)
if folder == base: modeling_arb.attach(model, tokenizer)
model.generate(**tokenizer(text, return_tensors="pt"), max_new_tokens=16)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
STEPS, SHORT_PROMPT = 20, 100


class Stopwatch(BaseStreamer):
    """Times each step of `generate`, and the part of it that is spent in the decoder and the head."""

    def __init__(self, model: Any) -> None:
        self.model, self._inside, self._marks = model, 0.0, []
        for module in (model.base_model, model.get_output_embeddings()):
            module.register_forward_pre_hook(self._start, prepend=True)
            module.register_forward_hook(self._stop)

    def _start(self, *_: Any) -> None:
        self._inside -= time.perf_counter()

    def _stop(self, *_: Any) -> None:
        self._inside += time.perf_counter()

    def put(self, value: Any) -> None:
        self._marks.append((time.perf_counter(), self._inside))

    def end(self) -> None:
        pass

    def steps(self, ids: torch.Tensor, cache: Any) -> list[tuple[float, float]]:
        """The seconds of each step after the first, in all and outside the network."""
        self._marks = []
        options = {
            "attention_mask": torch.ones_like(ids),
            "streamer": self,
            "eos_token_id": None,
            CACHE_ARGUMENT: cache,
        }
        self.model.generate(ids, do_sample=False, max_new_tokens=STEPS + 1, **options)
        if cache is not None:
            cache.crop(-STEPS - 1)
        spans = [(end[0] - start[0], end[1] - start[1]) for start, end in pairwise(self._marks[1:])]
        return [(whole, whole - inside) for whole, inside in spans]


@torch.no_grad()
def step_share(ours: Stopwatch, base: Stopwatch, ids: torch.Tensor, context: int, rounds: int) -> list[Any]:
    """Whole steps vary by more than the block takes, so the time outside the network is compared, step by step."""
    # A long prompt is run once. A caller's cache costs the block a little more, since it keeps the ids there.
    is_long, whole, own = context > SHORT_PROMPT, [], []
    cache = base.model(ids[:, : context - 1], use_cache=True, logits_to_keep=1)[CACHE_ARGUMENT] if is_long else None
    for turn in range(rounds):
        prompt = ids[:, : context + turn] if is_long else ids[:, turn * context : (turn + 1) * context]
        steps = {watch: watch.steps(prompt, cache) for watch in ((ours, base) if turn % 2 else (base, ours))}
        whole += [seconds for seconds, _ in steps[base]]
        own += [with_block[1] - plain[1] for with_block, plain in zip(steps[ours], steps[base], strict=True)]
        if is_long:
            base.model(prompt[:, -1:], **{CACHE_ARGUMENT: cache})
    step, median, mean = statistics.median(whole), statistics.median(own), statistics.mean(own)
    return [context, f"{step * 1e3:.1f}", f"{median * 1e6:.0f}", f"{median / step:.2%}", f"{mean / step:.2%}"]


def peak_megabytes(base: str, folder: str, text: str) -> float:
    output = subprocess.run([sys.executable, "-c", MEMORY_PROBE, base, folder, text], check=True, capture_output=True)
    return int(output.stdout) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prose", type=Path)
    parser.add_argument("--model", default="smollm2-360m", help="a release, or any causal model")
    parser.add_argument("--context", nargs="*", type=int, default=[32, 8000])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--rounds", type=int, default=6, help=f"of {STEPS} steps each")
    parser.add_argument("--memory-rounds", type=int, default=3)
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()

    text = args.prose.read_text(encoding="utf-8")[:100_000]
    model, tokenizer = load(args.model, args.device, args.dtype)
    base, ids = load_base(model), tokenizer(text, return_tensors="pt", verbose=False).input_ids.to(model.device)
    watches = Stopwatch(model), Stopwatch(base)
    if rows := [step_share(*watches, ids, context, args.rounds) for context in args.context]:
        columns = ["context", "step ms", "block µs", "median share", "mean share"]
        print(Table("A decoding step", columns, rows).markdown())

    peaks = [
        [peak_megabytes(base.name_or_path, folder, text[:1000]) for folder in ("", locate(args.model))]
        for _ in range(args.memory_rounds)
    ]
    if rows := [[f"{theirs:.0f}", f"{ours:.0f}", f"{ours / theirs - 1:+.1%}"] for theirs, ours in peaks]:
        print(Table("Peak resident memory", ["base MB", "ARB MB", "difference"], rows).markdown())


if __name__ == "__main__":
    main()
