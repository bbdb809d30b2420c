"""The solver: a LoRA for word problems that acts only in the turns that answer one."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import nn
from torch.nn import functional as F

from arb_calculator.rules import ArithmeticRules
from modeling_arb.block.plan import Tokens
from modeling_arb.decoding.history import UnknownTokens, recall
from modeling_arb.internals import forward_hooks
from modeling_arb.storage.adapter import read_tensors, write_tensors

from .turns import SolverTurns

_DOWN, _UP = ".lora_A.weight", ".lora_B.weight"


# Gradient checkpointing runs a layer again later, with its saved arguments and without its own hooks. So the gate goes
# with those arguments to the attention, and holds from there to the MLP's end. `torch.compile` can trace a local.
GATE_ARGUMENT = "arb_solver_gate"
_in_layer = threading.local()
_hooking = threading.Lock()


@dataclass(frozen=True)
class _Gate:
    solver: "Solver"  # the one that goes with this call, which under DataParallel is a replica
    is_open: torch.Tensor  # (batch, length, 1)


def _enter_layer(attention: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
    _in_layer.gate = kwargs.get(GATE_ARGUMENT)


def _leave_layer(mlp: nn.Module, args: Any, output: Any) -> None:
    _in_layer.gate = None


@dataclass(frozen=True)
class _AddUpdate:
    index: int

    def __call__(self, projection: nn.Module, args: tuple[torch.Tensor], output: torch.Tensor) -> torch.Tensor | None:
        if (gate := getattr(_in_layer, "gate", None)) is None:
            return None
        (inputs,), down, up = args, gate.solver.down[self.index], gate.solver.up[self.index]
        update = F.linear(F.linear(inputs, down.to(inputs)), up.to(inputs))
        return torch.where(gate.is_open.to(output.device), output.add(update, alpha=gate.solver.scaling), output)


class Solver(nn.Module):
    """The matrices of a peft LoRA, added to the base's projections position by position.

    They are bare parameters that act through hooks. Had they stayed peft layers, a user's `get_peft_model` would
    switch them off, `merge_and_unload` would drop them, and the base's weights would change their names.

    Args:
        model: An `ArbForCausalLM` with its block attached.
        weights: The LoRA's state dict, with peft's names relative to `model`.
        scaling: The LoRA's `lora_alpha / r`.
    """

    def __init__(self, model: Any, weights: Mapping[str, torch.Tensor], scaling: float) -> None:
        super().__init__()
        self.turns, self.config = SolverTurns(model.block.vocabulary), model.config
        self.scaling = scaling
        self.targets = sorted(name.removesuffix(_DOWN) for name in weights if name.endswith(_DOWN))
        if not self.targets or set(weights) != {name + end for name in self.targets for end in (_DOWN, _UP)}:
            raise ValueError("its weights are not the pairs of matrices of a LoRA")
        self.down = nn.ParameterList(weights[name + _DOWN] for name in self.targets)  # (rank, in)
        self.up = nn.ParameterList(weights[name + _UP] for name in self.targets)  # (out, rank)
        self.requires_grad_(False)

        modules = dict(model.named_modules())
        for name, down, up in zip(self.targets, self.down, self.up, strict=True):
            sizes = [getattr(modules.get(name), size, None) for size in ("in_features", "out_features")]
            if sizes != [down.shape[1], up.shape[0]]:
                raise ValueError(f"the model has no {name} from {down.shape[1]} to {up.shape[0]} features")
        model.get_decoder().register_forward_pre_hook(self._enter_decoder, with_kwargs=True)
        for layer in model.get_decoder().layers:
            layer.self_attn.register_forward_pre_hook(_enter_layer, with_kwargs=True)
            layer.mlp.register_forward_hook(_leave_layer, always_call=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str], model: Any) -> Self:
        weights, metadata = read_tensors(path)
        try:
            solver = cls(model, weights, float(metadata.get("scaling", 1)))
        except ValueError as error:
            raise ValueError(f"{path} is not a solver for this model: {error}.") from None
        head = model.get_output_embeddings().weight
        return solver.to(device=None if head.is_meta else head.device, dtype=head.dtype).eval()

    def peft_weights(self) -> dict[str, torch.Tensor]:
        """The matrices under peft's names, in bfloat16, the precision of the base's own weights."""
        return {
            name + end: matrix.bfloat16()
            for end, matrices in ((_DOWN, self.down), (_UP, self.up))
            for name, matrix in zip(self.targets, matrices, strict=True)
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        write_tensors(path, self.peft_weights(), scaling=repr(self.scaling))

    def gate(self, decoder: nn.Module, tokens: Tokens, rules: ArithmeticRules) -> _Gate | None:
        """Where it acts among the new tokens of a call of `decoder`, or None if nowhere."""
        total = tokens.ids.shape[1]
        if tokens.new > 1 or total == 1:
            self._hook_projections(decoder)
        if tokens.starts:
            rows = [
                [row[None, start:end] for start, end in tokens.examples(index)] for index, row in enumerate(tokens.ids)
            ]
            masks = [torch.cat([self.turns.mask(ids, ids.shape[1], rules) for ids in row], dim=1) for row in rows]
            is_open = torch.cat(masks)[:, total - tokens.new :]
        else:
            is_open = self.turns.mask(tokens.ids, tokens.new, rules)
        return _Gate(self, is_open[..., None].to(tokens.ids.device)) if is_open.any() else None

    def _hook_projections(self, decoder: nn.Module) -> None:
        """Done before each prompt, since a quantizer replaces the projections and may drop their hooks."""
        with _hooking:
            for index, name in enumerate(self.targets):
                projection = decoder.get_submodule(name.partition(".")[2])
                # A user's LoRA keeps the projection, with its hook, inside a layer of its own.
                hooks = (hook for module in projection.modules() for hook in forward_hooks(module))
                if not any(isinstance(hook, _AddUpdate) for hook in hooks):
                    # First among the hooks, so that the others see the projection's whole output.
                    projection.register_forward_hook(_AddUpdate(index), prepend=True)

    def _enter_decoder(self, decoder: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Training libraries call the decoder themselves, to spare the logits. The solver acts there too."""
        if GATE_ARGUMENT not in kwargs:
            named = dict(zip(("input_ids", "attention_mask", "position_ids"), args, strict=False))
            with suppress(UnknownTokens):
                kwargs = {**kwargs, GATE_ARGUMENT: self.gate(decoder, recall(named | kwargs), self.config.rules())}
        return args, kwargs
