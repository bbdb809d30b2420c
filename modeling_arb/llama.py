"""A Llama with the block. This is the one file that knows the base model's architecture."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import nn
from transformers import Cache, LlamaForCausalLM
from transformers.modeling_outputs import CausalLMOutputWithPast
from transformers.utils import can_return_tuple

from configuration_arb.config import ArbConfig
from modeling_arb.block.positions import keep_positions, kept_places
from modeling_arb.block.residual_block import Plan
from modeling_arb.decoding.generation import ArbGenerationMixin
from modeling_arb.decoding.history import forget_uncached, mark_padding, remember
from modeling_arb.decoding.lookahead import LookAhead, lengthen
from modeling_arb.internals import CACHE_ARGUMENT
from modeling_arb.storage.loading import ArbHubMixin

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
        for site, layer in enumerate(config.inject_layers or ()):
            self.model.layers[layer].register_forward_hook(partial(_inject_after_layer, site), with_kwargs=True)

    @property
    def final_norm_weight(self) -> torch.Tensor:
        return self.model.norm.weight

    @can_return_tuple
    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        position_ids: torch.Tensor | None = None,
        cache: Cache | None = None,
        inputs_embeds: torch.Tensor | None = None,
        labels: torch.Tensor | None = None,
        use_cache: bool | None = None,
        logits_to_keep: int | torch.Tensor = 0,
        use_arb: bool = True,
        use_solver: bool = True,
        arb_decimals: int | None = None,
        arb_rounding: str | None = None,
        arb_lookahead: bool | LookAhead | None = None,
        **kwargs: Any,
    ) -> CausalLMOutputWithPast:
        """As `LlamaForCausalLM.forward`, with these arguments, which `generate` and `pipeline` pass on.

        Args:
            use_arb: False switches the block off for this call.
            use_solver: False switches a solver model's LoRA off for this call.
            arb_decimals, arb_rounding: Override the config's `decimals` and `rounding` for this call.
            arb_lookahead: False makes `generate` run known tokens one at a time.
        """
        cache = kwargs.pop("past_key_values", cache)
        lookahead = arb_lookahead if isinstance(arb_lookahead, LookAhead) else None
        if lookahead and input_ids is not None and (stored := lookahead.replay(input_ids)) is not None:
            return CausalLMOutputWithPast(logits=stored, **{CACHE_ARGUMENT: cache})

        solver = self.solver if use_solver else None
        history = self._recall(input_ids, attention_mask, cache, required=use_arb or solver is not None)
        plan = known = None
        solving: AbstractContextManager[None] = nullcontext()
        if input_ids is not None and history is not None:
            if use_arb:
                plan = self._plan(history, input_ids.shape[1], logits_to_keep, arb_decimals, arb_rounding)
            if lookahead and plan and (known := lookahead.foresee(plan, input_ids, history.shape[1])) is not None:
                input_ids, attention_mask, position_ids = lengthen(known, input_ids, attention_mask, position_ids)
                history = remember(lookahead.cache, self.config.num_hidden_layers, known)
                logits_to_keep = 1 + known.shape[1]
                plan = self._plan(history, input_ids.shape[1], logits_to_keep, arb_decimals, arb_rounding)
            if solver is not None:
                solving = solver.applied(history, input_ids.shape[1])

        with solving:
            outputs, hidden = self.run_network(
                plan,
                input_ids=input_ids if inputs_embeds is None else None,
                attention_mask=attention_mask,
                position_ids=position_ids,
                inputs_embeds=inputs_embeds,
                use_cache=use_cache,
                **{CACHE_ARGUMENT: cache},
                **kwargs,
            )
        new_cache = outputs.get(CACHE_ARGUMENT)
        if cache is None and new_cache is not None and history is not None:
            remember(new_cache, self.config.num_hidden_layers, history)

        logits = self._project(hidden, logits_to_keep, plan)
        if lookahead and known is not None:
            logits = lookahead.store(known, logits)
        loss = None
        if labels is not None:
            loss = self.loss_function(logits=logits, labels=labels, vocab_size=self.config.vocab_size, **kwargs)
        return CausalLMOutputWithPast(
            loss=loss,
            logits=logits,
            hidden_states=outputs.hidden_states,
            attentions=outputs.attentions,
            **{CACHE_ARGUMENT: new_cache},
        )

    def run_network(self, plan: Plan | None, **inputs: Any) -> tuple[Any, torch.Tensor]:
        """The decoder's outputs, and its last hidden state with the plan's symbols injected."""
        if plan is None:
            outputs = self.model(**inputs)
            return outputs, outputs.last_hidden_state
        inject = partial(self.block.inject, plan=plan)
        if self.config.inject_layers:
            inputs["arb_inject"] = inject
        outputs = self.model(**inputs)
        return outputs, inject(outputs.last_hidden_state)

    @torch.compiler.disable
    def _recall(
        self, input_ids: torch.Tensor | None, attention_mask: Any, cache: Cache | None, required: bool
    ) -> torch.Tensor | None:
        """Every token so far, (batch, total), or None if some are unknown and not `required`."""
        layer_index = self.config.num_hidden_layers
        if input_ids is None:
            problem = "reads token ids, and inputs_embeds alone has none. Pass input_ids"
        elif cache is None:
            return mark_padding(input_ids, attention_mask, None)
        elif not isinstance(cache, Cache):
            problem = f"cannot keep its tokens in a {type(cache).__name__}. Pass a transformers Cache"
        elif forget_uncached(cache, layer_index):
            return remember(cache, layer_index, mark_padding(input_ids, attention_mask, cache))
        else:
            problem = "cannot read a cache that another model or inputs_embeds filled. Fill it with this model"
        if required:
            raise ValueError(f"The arithmetic block {problem}, or switch it off with use_arb=False.")
        return None

    @torch.compiler.disable
    def _plan(
        self,
        history: torch.Tensor,
        length: int,
        logits_to_keep: int | torch.Tensor,
        decimals: int | None,
        rounding: str | None,
    ) -> Plan | None:
        block, batch_size = self.block, history.shape[0]
        if self.config.inject_layers:
            logits_to_keep = 0  # a mid-network injection reaches later positions through the cache
        last_only = length == 1 or (isinstance(logits_to_keep, int) and logits_to_keep == 1)
        if last_only and decimals is None and rounding is None and block.is_idle(history):
            return None
        wanted: list[set[int]] = [set() for _ in range(batch_size)]
        for row, position in kept_places(batch_size, length, logits_to_keep):
            wanted[row].add(position)
        plan = block.plan(history, length, list(map(sorted, wanted)), self.config.rules(decimals, rounding))
        return plan if plan.writes or plan.guards else None

    def _project(self, hidden: torch.Tensor, logits_to_keep: int | torch.Tensor, plan: Plan | None) -> torch.Tensor:
        # The head sees the same shapes as in the base model, which keeps untouched rows equal bit for bit.
        kept = keep_positions(hidden, logits_to_keep)
        logits = self.lm_head(kept)
        if plan is not None:
            places = kept_places(hidden.shape[0], hidden.shape[1], logits_to_keep)
            rows = logits.view(-1, logits.shape[-1])
            self.block.shape_logits(rows, kept.flatten(0, -2), places, plan, verify=not self.training)
        return logits
