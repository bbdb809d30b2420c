"""The recipe that teaches the injector to write: cross-entropy on answers, beside the worst-case margin."""

import random
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer

from arb_calculator.steps import Write, next_step
from arb_calculator.writing.vocabulary import PADDING
from modeling_arb import ArbConfig, ArbForCausalLM, certify
from modeling_arb.block.certificate import REQUIRED_MARGIN, MarginBound
from modeling_arb.block.plan import Place, Tokens, make_plan

from .equations import equation_prompts
from .recipe import Recipe
from .settings import Settings, StrictModel

_TRIES_PER_EXAMPLE = 1000


class Options(StrictModel):
    min_digits: PositiveInt = 4  # above the evaluation suite's three, so that no problem is in both
    max_digits: PositiveInt = 5
    margin_weight: NonNegativeFloat = 1.0
    target_margin: PositiveFloat = 2 * REQUIRED_MARGIN


class InterfaceRecipe(Recipe):
    options_class: ClassVar[type[Options]] = Options

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.options = self.options_class.parse(settings.options, "options")
        if self.options.min_digits > self.options.max_digits:
            raise ValueError("options.min_digits is above options.max_digits.")
        known = ArbConfig.own_settings() - {"base_model", "base_revision", "standalone", "solver"}
        if unknown := settings.model.keys() - known:
            raise ValueError(f"model has no setting {min(unknown)!r}. Its settings are {', '.join(sorted(known))}.")
        self.model = ArbForCausalLM.from_base(
            settings.base_model, settings.base_revision, dtype=settings.dtype, **settings.model
        )
        self.model.requires_grad_(False)
        self.model.block.requires_grad_(True)
        self.tokenizer = AutoTokenizer.from_pretrained(settings.base_model, revision=settings.base_revision)

    def examples(self, step: int) -> list[list[int]]:
        rng, rules = random.Random(f"{self.settings.seed}/{step}"), self.model.config.rules()
        prompts = equation_prompts(rng, (self.options.min_digits, self.options.max_digits), plain=rules.strict)
        examples = []
        for prompt in islice(prompts, _TRIES_PER_EXAMPLE * self.settings.batch_size):
            write = next_step(prompt, rules)
            # Only forced symbols are injected, and in running text the first digit is not one.
            if isinstance(write, Write) and (write.forced or sum(map(str.isdigit, write.text)) > 1):
                examples.append([*self.tokenizer.encode(prompt), *self.model.block.vocabulary.spell(write.text)])
            if len(examples) == self.settings.batch_size:
                return examples
        raise ValueError("The block computes almost none of the examples. Lower options.min_digits or add primes.")

    def forward(self, examples: Sequence[list[int]]) -> dict[str, torch.Tensor]:
        cross_entropy = self._cross_entropy(examples)
        if not self.options.margin_weight:
            return {"loss": cross_entropy}
        block = self.model.block
        lora = (block.head_lora.down, block.head_lora.up) if block.head_lora else None
        leads = self._bound(block.injector()[-1], torch.bfloat16, lora)  # the dtype that rounds worst
        shortfall = F.softplus((self.options.target_margin - leads).logsumexp(dim=1)).mean()
        return {
            "loss": cross_entropy + self.options.margin_weight * shortfall,
            "cross_entropy": cross_entropy,
            "margin": leads.min(),
        }

    def _cross_entropy(self, examples: Sequence[list[int]]) -> torch.Tensor:
        """On the answer's positions alone, and on raw logits, since settled ones pass no gradient."""
        model, block = self.model, self.model.block
        ids = pad_sequence([torch.tensor(row) for row in examples], batch_first=True, padding_value=PADDING)
        inputs = ids[:, :-1]
        places = [(row, position) for row, example in enumerate(examples) for position in range(len(example) - 1)]
        plan = make_plan(model.calculator, Tokens(inputs, inputs.shape[1]), places, model.config.rules())
        symbols = block.symbols(plan)
        logits = block.raw(self.run_network(symbols, inputs), symbols, model.get_output_embeddings())
        rows, positions = map(list, zip(*symbols, strict=True))
        return F.cross_entropy(logits.float(), ids[:, 1:][rows, positions].to(model.device))

    def run_network(self, symbols: dict[Place, int], ids: torch.Tensor) -> torch.Tensor:
        """The last hidden state for right-padded `ids`, with `symbols` injected."""
        return self.model.run_network(symbols, input_ids=ids.clamp(min=0).to(self.model.device), use_cache=False)[1]

    @cached_property
    def _bound(self) -> MarginBound:
        head, norm = self.model.get_output_embeddings().weight, self.model.final_norm_weight
        return MarginBound(head.float(), norm.float(), self.model.block.vocabulary.symbol_ids)

    def finish(self, folder: Path) -> dict[str, Any]:
        self.model.save_adapter(folder)
        certificate = certify(self.model)
        return {"worst_margin": round(certificate.worst, 1), "certified": certificate.holds}
