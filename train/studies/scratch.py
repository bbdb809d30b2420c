"""What `joint` and `staged` share: a decoder that learns from scratch, with the block or without it."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pydantic import PositiveFloat, PositiveInt
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerFast

from arb_calculator.rules import SOURCE_PRIMES
from configuration_arb import ArbConfig
from hub_card.evaluation.accuracy import mark
from hub_card.evaluation.suites import Problem
from modeling_arb import ArbForCausalLM
from modeling_arb.block.residual_block import ArithmeticResidualBlock
from modeling_arb.block.vocabulary import SymbolVocabulary

from ..recipe import Recipe
from ..settings import Settings
from .study import Plan, Study

IGNORED = -100
TEST_BATCH_SIZE = 512
_HEAD_WIDTH = 32
_WARMUP_SHARE = 0.03


class ScratchPlan(Plan):
    width: PositiveInt
    layers: PositiveInt
    mlp_width: PositiveInt
    learning_rate: PositiveFloat
    measure_every: PositiveInt
    injector_width: PositiveInt = 16


class Example(NamedTuple):
    ids: list[int]
    unscored: int = 0  # how many of the first tokens carry no loss


class ScratchRecipe(Recipe):
    """Both arms start from the same weights and see the same examples. Cross-entropy is the only loss."""

    plan_class: type[ScratchPlan]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.plan = plan = self.plan_class.parse(settings.options["plan"], "plan")
        self.use_arb: bool = settings.options["use_arb"]
        self.data = Path(settings.base_model)
        self.tokenizer = PreTrainedTokenizerFast.from_pretrained(self.data)
        shape: dict[str, Any] = {
            "vocab_size": len(self.tokenizer),
            "hidden_size": plan.width,
            "intermediate_size": plan.mlp_width,
            "num_hidden_layers": plan.layers,
            "num_attention_heads": max(plan.width // _HEAD_WIDTH, 1),
            "tie_word_embeddings": True,
            "bos_token_id": None,
            "eos_token_id": self.tokenizer.eos_token_id,
        }
        # The guard and the check on each symbol would make every answer right by construction.
        config = ArbConfig(
            **shape,
            strict=True,
            primes=list(SOURCE_PRIMES),
            injector_width=plan.injector_width,
            guard=False,
            raw_logits=True,
        )
        self.model = ArbForCausalLM(config)
        vocabulary = SymbolVocabulary({"tokenizer.json": (self.data / "tokenizer.json").read_bytes()})
        self.model.arb = ArithmeticResidualBlock(config, vocabulary, self.model.get_output_embeddings())
        self.model.block.requires_grad_(self.use_arb)

    def forward(self, examples: Sequence[Example]) -> dict[str, torch.Tensor]:
        device, dtype = self.model.device, getattr(torch, self.settings.dtype)
        rows = [torch.tensor(example.ids) for example in examples]
        labels = pad_sequence(rows, batch_first=True, padding_value=IGNORED)
        ids = labels.clamp(min=0).to(device)
        for row, example in enumerate(examples):
            labels[row, : example.unscored] = IGNORED
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            loss = self.model(ids, labels=labels.to(device), use_cache=False, use_arb=self.use_arb).loss
        # Several processes expect a gradient for every parameter, also from examples without an equation.
        return {"loss": loss + 0 * self.model.block.injector().sum()}

    def accuracy(self, problems: Sequence[Problem]) -> float:
        return statistics.fmean(mark(self.model, self.tokenizer, problems, TEST_BATCH_SIZE, use_arb=self.use_arb))

    def finish(self, folder: Path) -> dict[str, Any]:
        return {}


class ScratchStudy(Study):
    def arms(self) -> dict[str, dict[str, Any]]:
        return {
            name: {
                "base_model": str(self.data),
                "options": {"use_arb": use_arb, "plan": self.plan.model_dump() | {"seeds": [0]}},
                "learning_rate": self.plan.learning_rate,
                "warmup_steps": int(_WARMUP_SHARE * self.plan.steps),
                "max_grad_norm": 1.0,
                "checkpoint_every": self.plan.measure_every,
            }
            for name, use_arb in (("baseline", False), ("ARB", True))
        }
