"""A Llama with the block and its learned interface. This is the one file that knows an architecture."""

from functools import partial
from typing import Any

import torch
from torch import nn
from transformers import LlamaForCausalLM
from transformers.modeling_outputs import CausalLMOutputWithPast

from arb_calculator.calculator import Calculator
from arb_calculator.options import Options
from configuration_arb.config import ArbConfig
from modeling_arb.block.plan import Place, keep_positions, kept_places
from modeling_arb.decoding.generation import ArbGenerationMixin
from modeling_arb.solver.lora import GATE_ARGUMENT
from modeling_arb.storage.loading import ArbHubMixin

from .host import Pass
from .internals import CACHE_ARGUMENT
from .tracing import TracingMixin


def _inject_after_layer(
    site: int, layer: nn.Module, args: Any, kwargs: dict[str, Any], hidden: torch.Tensor
) -> torch.Tensor:
    inject = kwargs.get("arb_inject")
    return hidden if inject is None else inject(hidden, site=site)


class ArbForCausalLM(ArbHubMixin, TracingMixin, ArbGenerationMixin, LlamaForCausalLM):
    """A causal language model that writes the exact value wherever its text ends in a calculation."""

    config: ArbConfig
    config_class = ArbConfig

    def __init__(self, config: ArbConfig) -> None:
        config.check()
        super().__init__(config)
        self.arb = self.solver = None
        self._arb_options: Options | None = None
        self._arb_raw_logits = config.raw_logits
        # A mid-network injection reaches later positions through the cache.
        self._arb_reads_every_position = bool(config.inject_layers)
        for site, layer in enumerate(config.inject_layers or ()):
            self.model.layers[layer].register_forward_hook(partial(_inject_after_layer, site), with_kwargs=True)

    @property
    def final_norm_weight(self) -> torch.Tensor:
        return self.model.norm.weight

    @property
    def calculator(self) -> Calculator:
        return self.block.calculator

    @calculator.setter
    def calculator(self, calculator: Calculator) -> None:
        self.block.calculator = calculator

    @property
    def arb_options(self) -> Options:
        """The config's, unless `attach` has set others."""
        return self._arb_options or Options(self.config.rules())

    @arb_options.setter
    def arb_options(self, options: Options) -> None:
        self._arb_options = options

    def _arb_run(self, current: Pass) -> Any:
        inputs, symbols = self._prepare_pass(current)
        if inputs.get("inputs_embeds") is not None:
            inputs["input_ids"] = None
        if not symbols:
            return LlamaForCausalLM.forward(self, **inputs)
        labels, logits_to_keep = inputs.pop("labels", None), inputs.pop("logits_to_keep", 0)
        outputs, hidden = self.run_network(symbols, **inputs)
        # The head sees the same shapes as in the base model, which keeps untouched rows equal bit for bit.
        logits = self._settle(self.lm_head(keep_positions(hidden, logits_to_keep)), hidden, symbols, logits_to_keep)
        loss = None
        if labels is not None:
            loss = self.loss_function(logits=logits, labels=labels, vocab_size=self.config.vocab_size, **inputs)
        return CausalLMOutputWithPast(
            loss=loss,
            logits=logits,
            hidden_states=outputs.hidden_states,
            attentions=outputs.attentions,
            **{CACHE_ARGUMENT: outputs.get(CACHE_ARGUMENT)},
        )

    def run_network(self, symbols: dict[Place, int], **inputs: Any) -> tuple[Any, torch.Tensor]:
        """The decoder's outputs, and its last hidden state with `symbols` injected."""
        inject = partial(self.block.inject, symbols=symbols)
        if self.config.inject_layers:
            inputs["arb_inject"] = inject
        outputs = self.model(**inputs)
        return outputs, inject(outputs.last_hidden_state)

    @torch.compiler.disable
    def _prepare_pass(self, current: Pass) -> tuple[dict[str, Any], dict[Place, int]]:
        inputs = dict(current.inputs)
        if "past_key_values" in inputs:  # it takes both of the argument's names on every release
            inputs[CACHE_ARGUMENT] = inputs.pop("past_key_values")
        if self.solver is not None:
            tokens = current.tokens if current.options.use_solver else None
            inputs[GATE_ARGUMENT] = tokens and self.solver.gate(self.model, tokens, current.options.rules)
        return inputs, self.block.symbols(current.plan) if current.plan else {}

    @torch.compiler.disable
    def _settle(
        self, logits: torch.Tensor, hidden: torch.Tensor, symbols: dict[Place, int], logits_to_keep: int | torch.Tensor
    ) -> torch.Tensor:
        """Check that each symbol wins, before constants replace its logits. Raw ones get the head's LoRA instead."""
        if not self._arb_raw_logits:
            self.block.verify(hidden, symbols, self.lm_head)
        elif self.block.head_lora is not None:
            places = kept_places(hidden.shape[0], hidden.shape[1], logits_to_keep)
            if rows := [row for row, place in enumerate(places) if place in symbols]:
                raw = self.block.raw(hidden, [places[row] for row in rows], self.lm_head)
                logits.view(-1, logits.shape[-1])[rows] = raw.to(logits)
        return logits


ArbForCausalLM.fit_to(LlamaForCausalLM)
