"""`interface`: the source's arrangement on a frozen model, at each LoRA rank and without each part, beside ours."""

import random
import statistics
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from arb_calculator.rules import SOURCE_PRIMES
from hub_card.evaluation.accuracy import mark
from hub_card.evaluation.suites import OPERATIONS
from hub_card.evaluation.tables import Table
from modeling_arb.block.plan import Place

from ..interface import InterfaceRecipe, Options
from ..settings import Settings
from .activations import activations, skipping
from .problems import held_out_problems, training_problems
from .study import Plan, Reports, Study, spread

_TEST_BATCH_SIZE = 256


class InterfacePlan(Plan):
    base_model: str = "HuggingFaceTB/SmolLM2-360M"
    layer: NonNegativeInt = 20
    ranks: list[PositiveInt] = Field([1, 2, 8, 32], min_length=1)
    learning_rate: PositiveFloat = 0.01
    train_count: PositiveInt


class ArmOptions(Options):
    train_count: PositiveInt
    test_count: PositiveInt
    silent_sites: tuple[int, ...] = ()  # injection sites that stay at zero


class CachedRecipe(InterfaceRecipe):
    """The interface recipe on a fixed set of direct equations, with the frozen layers' activations cached."""

    options_class = ArmOptions

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        digits = self.options.max_digits
        problems = training_problems(random.Random("interface"), digits)
        self.pool = [
            self.tokenizer.encode(f"{problem.prompt} {problem.answer}")
            for problem in islice(problems, self.options.train_count * len(OPERATIONS) * digits**2)
        ]
        silent = torch.tensor(self.options.silent_sites, dtype=torch.long)
        self.model.block.injector.projection.register_hook(lambda grad: grad.index_fill(0, silent.to(grad.device), 0))

    def examples(self, step: int) -> list[list[int]]:
        return random.Random(f"{self.settings.seed}/{step}").choices(self.pool, k=self.settings.batch_size)

    def run_network(self, symbols: dict[Place, int], ids: torch.Tensor) -> torch.Tensor:
        layers = self.model.get_decoder().layers
        last_frozen = min(self.model.config.inject_layers or [len(layers) - 1])
        hidden = activations(self.model, ids, last_frozen)
        with skipping(layers[: last_frozen + 1]):
            return self.model.run_network(symbols, inputs_embeds=hidden, use_cache=False)[1]

    def finish(self, folder: Path) -> dict[str, Any]:
        report = super().finish(folder)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        problems = held_out_problems(self.options.test_count, self.options.max_digits)
        marks = mark(self.model, self.tokenizer, problems, _TEST_BATCH_SIZE)
        return report | {"accuracy": statistics.fmean(marks), "problems": len(marks)}


class InterfaceStudy(Study):
    plan_class, recipe_class = InterfacePlan, CachedRecipe

    def arms(self) -> dict[str, dict[str, Any]]:
        plan, top = self.plan, max(self.plan.ranks)
        options = plan.model_dump(include={"train_count", "test_count", "max_digits"}) | {"min_digits": 1}

        def source(silent_sites: tuple[int, ...] = (), **changes: Any) -> dict[str, Any]:
            model = {"strict": True, "primes": list(SOURCE_PRIMES), "inject_layers": [plan.layer], "lora_rank": top}
            return {
                "base_model": plan.base_model,
                "model": model | {"raw_logits": True} | changes,
                "options": options | {"margin_weight": 0, "silent_sites": silent_sites},
                "learning_rate": plan.learning_rate,
            }

        return {
            **{f"rank {rank}": source(lora_rank=rank) for rank in sorted(plan.ranks)},
            "no LoRA": source(lora_rank=0),
            f"no injection at layer {plan.layer}": source(inject_layers=None),
            "no final injection": source(silent_sites=(1,)),
            "no injection": source(silent_sites=(0,), inject_layers=None),
            "no guard": source(guard=False),
            # With raw logits, a wrong symbol counts as a miss where it would otherwise raise an error.
            "ours": {"base_model": plan.base_model, "model": {"raw_logits": True}, "options": options},
        }

    def table(self, reports: Reports) -> Table:
        rows = [
            [
                arm,
                runs[0]["learned_parameters"],
                spread((run["accuracy"] for run in runs), ".2%"),
                spread((run["worst_margin"] for run in runs), ".0f"),
                f"{sum(run['certified'] for run in runs)} of {len(runs)}",
            ]
            for arm, runs in reports.items()
        ]
        note = f"Exact match on {reports['ours'][0]['problems']:,} held-out direct equations."
        return Table("The interface", ["arm", "parameters", "right", "worst-case margin", "certified"], rows, note)

    def draw(self, figure: Figure, reports: Reports) -> None:
        titles = {"accuracy": "Held-out equations right", "worst_margin": "Worst-case margin (logits)"}
        for axes, (name, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
            axes.barh(list(reports), [statistics.mean(run[name] for run in runs) for runs in reports.values()])
            for arm, runs in reports.items():
                axes.plot([run[name] for run in runs], [arm] * len(runs), "k.")
            axes.set_title(title)
        figure.axes[0].invert_yaxis()
