"""Time an answer plus one token: ARB beside its base, three calculators and the floor, in interleaved rounds.

python benchmarks/decoding_speed.py --model smollm2-360m --case 6,1,0 40,1,0 6,32,0 6,1,4000
"""

import argparse
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import transformers
from transformers import AutoModelForCausalLM, LogitsProcessor, pipeline

from hub_card.evaluation.tables import Table
from hub_card.releases import load
from modeling_arb.internals import CACHE_ARGUMENT

FILLER = "The river ran past the old mill and on through the quiet valley toward the sea.\n"
Systems = dict[str, Callable[[], Any]]


@dataclass(frozen=True)
class Case:
    digits: int
    batch_size: int
    context: int

    @classmethod
    def parse(cls, text: str) -> "Case":
        return cls(*map(int, text.split(",")))


def load_base(model: Any) -> Any:
    """The model without the block. It shares the weights, so that neither is favoured by where they lie in memory."""
    name, revision = (
        getattr(model.config, "base_model", model.name_or_path),
        getattr(model.config, "base_revision", None),
    )
    base = AutoModelForCausalLM.from_pretrained(name, revision=revision, dtype=model.dtype)
    base.load_state_dict(model.state_dict(), strict=False, assign=True)
    return base.to(model.device)


def calculate(prompt: str) -> str:
    """The peers' calculator, as cheap as one can be."""
    left, _, right, _ = prompt.rsplit("\n", 1)[-1].split()
    return f" {int(left) * int(right)}"


class Calculator(LogitsProcessor):
    def __init__(self, answers: list[list[int]], start: int) -> None:
        self.answers, self.start = answers, start

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        step = input_ids.shape[1] - self.start
        for row, answer in enumerate(self.answers):
            if step < len(answer):
                scores[row, answer[step]] = torch.inf
        return scores


def make_systems(model: Any, base: Any, tokenizer: Any, case: Case, rng: random.Random) -> Systems:
    context = FILLER * (case.context // len(tokenizer.encode(FILLER)))
    low = 10 ** (case.digits - 1)
    prompts = [
        f"{context}{rng.randrange(low, 10 * low)} * {rng.randrange(low, 10 * low)} =" for _ in range(case.batch_size)
    ]
    answers = [calculate(prompt) for prompt in prompts]
    count = max(len(tokenizer.encode(answer)) for answer in answers) + 1
    greedy = {"do_sample": False, "pad_token_id": tokenizer.pad_token_id}
    all_steps = {**greedy, "max_new_tokens": count, "min_new_tokens": count}
    pipelines = [
        pipeline("text-generation", model=each, tokenizer=tokenizer, device=each.device) for each in (model, base)
    ]

    def encode(texts: Sequence[str]) -> Any:
        return tokenizer(list(texts), return_tensors="pt", padding=True).to(model.device)

    inputs, whole = encode(prompts), encode([prompt + calculate(prompt) for prompt in prompts])
    start = inputs.input_ids.shape[1]

    def with_processor() -> Any:
        calculator = Calculator(tokenizer([calculate(prompt) for prompt in prompts]).input_ids, start)
        return base.generate(**inputs, **all_steps, logits_processor=[calculator])

    def relay() -> Any:
        stopped = base.generate(**inputs, **greedy, max_new_tokens=1, return_dict_in_generate=True)
        results = encode([calculate(prompt) for prompt in prompts])
        resumed = {name: torch.cat([inputs[name], results[name]], dim=1) for name in ("input_ids", "attention_mask")}
        return base.generate(**resumed, **greedy, max_new_tokens=1, **{CACHE_ARGUMENT: stopped[CACHE_ARGUMENT]})

    def splice() -> Any:
        return base.generate(**encode([prompt + calculate(prompt) for prompt in prompts]), **greedy, max_new_tokens=1)

    def ours() -> Any:
        replies = tokenizer.batch_decode(model.generate(**inputs, **greedy, max_new_tokens=count)[:, start:])
        if not all(map(str.startswith, replies, answers)):
            raise RuntimeError(f"Wrong answers: {replies}")

    return {
        "floor": lambda: base(**whole, logits_to_keep=1),
        "ARB forward": lambda: model(**whole, logits_to_keep=1),
        "ARB generate": ours,
        "base generate": lambda: base.generate(**inputs, **all_steps),
        "LogitsProcessor": with_processor,
        "relay": relay,
        "splice": splice,
        "ARB pipeline": lambda: pipelines[0](prompts, batch_size=case.batch_size, **greedy, max_new_tokens=count),
        "base pipeline": lambda: pipelines[1](prompts, batch_size=case.batch_size, **all_steps),
    }


def command_systems(name: str, digits: int, rng: random.Random) -> Systems:
    prompt = " * ".join(str(rng.randrange(10 ** (digits - 1), 10**digits)) for _ in range(2)) + " ="
    entry = "import sys; from arb_cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", entry, "run", prompt, "-m", name, f"--max-new-tokens={len(calculate(prompt)) + 1}"]
    return {
        "arb run": lambda: subprocess.run(command, check=True, capture_output=True),
        "arb run --no-arb": lambda: subprocess.run([*command, "--no-arb"], check=True, capture_output=True),
    }


def race(title: str, make: Callable[[], Systems], rounds: int, warm_up: bool, rng: random.Random) -> Table:
    """Each round has new operands and a new order. Ratios are to the first system, within each round."""
    times: dict[str, list[float]] = {}
    for round_number in range(-warm_up, rounds):
        systems = make()
        times = times or {name: [] for name in systems}
        for name in rng.sample(list(systems), len(systems)):
            began = time.perf_counter()
            systems[name]()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            if round_number >= 0:
                times[name].append(1000 * (time.perf_counter() - began))
    first, reference = next(iter(times.items()))
    rows = [
        [
            name,
            f"{statistics.median(each):,.1f}",
            f"{min(each):,.0f}–{max(each):,.0f}",
            f"{statistics.median(ms / other for ms, other in zip(each, reference, strict=True)):.2f}",
        ]
        for name, each in times.items()
    ]
    return Table(f"{title}, {rounds} rounds", ["system", "median ms", "range", f"× {first}"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2-360m", help="a release, or any causal model")
    parser.add_argument("--case", nargs="*", type=Case.parse, default=[], help="DIGITS,BATCH,CONTEXT_TOKENS")
    parser.add_argument("--command", nargs="*", type=int, default=[], metavar="DIGITS", help="time `arb run`")
    parser.add_argument("--only", nargs="+", help="the systems to time")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--no-warm-up", action="store_true")
    args = parser.parse_args()

    transformers.logging.set_verbosity_error()
    torch.set_grad_enabled(False)
    model, tokenizer = load(args.model, args.device, args.dtype)
    base = load_base(model)
    rng = random.Random(0)
    for case in args.case:

        def make(case: Case = case) -> Systems:
            systems = make_systems(model, base, tokenizer, case, rng)
            return {name: systems[name] for name in args.only or systems}

        title = f"{case.digits}-digit product, batch {case.batch_size}, {case.context} tokens of context"
        print(race(title, make, args.rounds, not args.no_warm_up, rng).markdown(), end="\n\n", flush=True)
    for digits in args.command:
        table = race(
            f"{digits}-digit product", partial(command_systems, args.model, digits, rng), args.rounds, False, rng
        )
        print(table.markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
