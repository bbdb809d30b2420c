"""What the block costs on text without a calculation: its share of a decoding step, and peak memory.

python benchmarks/idle_cost.py PROSE_FILE --model smollm2-360m
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch

from hub_card.evaluation.tables import Table
from hub_card.releases import load, locate
from modeling_arb.internals import CACHE_ARGUMENT

# Both arms hold a tokenizer and generate the same text; only the ARB arm imports the project.
MEMORY_PROBE = """
import sys, transformers
base, folder, text = sys.argv[1:]
if folder: import modeling_arb
tokenizer = transformers.AutoTokenizer.from_pretrained(base)
model = transformers.AutoModelForCausalLM.from_pretrained(folder or base, dtype="bfloat16")
model.generate(**tokenizer(text, return_tensors="pt"), max_new_tokens=16)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


class Stopwatch:
    """Adds up the time spent inside some modules."""

    def __init__(self, *modules: torch.nn.Module) -> None:
        self.seconds = 0.0
        for module in modules:
            module.register_forward_pre_hook(self._start)
            module.register_forward_hook(self._stop)

    def _start(self, *_: Any) -> None:
        self.seconds -= time.perf_counter()

    def _stop(self, *_: Any) -> None:
        self.seconds += time.perf_counter()


@torch.no_grad()
def step_share(model: Any, network: Stopwatch, ids: torch.Tensor, context: int, steps: int) -> list[Any]:
    """The time of `forward` outside decoder and head, less that of the base class's `forward` on the same step."""
    forwards = {"ARB": model.forward, "base": super(type(model), model).forward}
    cache = model(ids[:, :context], use_cache=True, logits_to_keep=1)[CACHE_ARGUMENT]
    outside: dict[str, list[float]] = {name: [] for name in forwards}
    whole = []
    for position in range(context, context + steps):
        for name in ("base", "ARB"):
            network.seconds, began = 0.0, time.perf_counter()
            forwards[name](ids[:, position : position + 1], use_cache=True, logits_to_keep=1, **{CACHE_ARGUMENT: cache})
            whole.append(time.perf_counter() - began)
            outside[name].append(whole[-1] - network.seconds)
            if name == "base":
                for layer in cache.layers[: model.config.num_hidden_layers]:
                    layer.crop(-1)
    own = [ours - theirs for ours, theirs in zip(outside["ARB"], outside["base"], strict=True)]
    step, median, mean = statistics.median(whole), statistics.median(own), statistics.mean(own)
    return [context, f"{step * 1e3:.1f}", f"{median * 1e6:.0f}", f"{median / step:.2%}", f"{mean / step:.2%}"]


def peak_megabytes(base: str, folder: str, text: str) -> float:
    output = subprocess.run([sys.executable, "-c", MEMORY_PROBE, base, folder, text], check=True, capture_output=True)
    return int(output.stdout) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prose", type=Path)
    parser.add_argument("--model", default="smollm2-360m")
    parser.add_argument("--context", nargs="*", type=int, default=[8, 8000])
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--memory-rounds", type=int, default=3)
    args = parser.parse_args()

    text = args.prose.read_text(encoding="utf-8")[:100_000]
    model, tokenizer = load(args.model, "cpu", "bfloat16")
    ids = tokenizer(text, return_tensors="pt", verbose=False).input_ids
    network = Stopwatch(model.model, model.lm_head)
    rows = [step_share(model, network, ids, context, args.steps) for context in args.context]
    if rows:
        print(
            Table("A decoding step", ["context", "step ms", "block µs", "median share", "mean share"], rows).markdown()
        )

    base = model.config.base_model
    peaks = [
        [peak_megabytes(base, folder, text[:1000]) for folder in ("", locate(args.model))]
        for _ in range(args.memory_rounds)
    ]
    rows = [[f"{theirs:.0f}", f"{ours:.0f}", f"{ours / theirs - 1:+.1%}"] for theirs, ours in peaks]
    print(Table("Peak resident memory", ["base MB", "ARB MB", "difference"], rows).markdown())


if __name__ == "__main__":
    main()
