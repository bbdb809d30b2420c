"""The solver: a LoRA for word problems that acts only in the turns that answer one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import nn
from torch.nn import functional as F
from transformers.modeling_layers import GradientCheckpointingLayer

from modeling_arb.storage.adapter import read_tensors, write_tensors

from .turns import SolverTurns

_DOWN, _UP = ".lora_A.weight", ".lora_B.weight"


class _Gate(NamedTuple):
    solver: "Solver"
    is_open: torch.Tensor  # (batch, length, 1)


# Gradient checkpointing runs a layer again after `applied` has ended, with the layer's saved arguments. So the
# gate goes from the call into those arguments, and from there to the layer's projections.
_GATE_ARGUMENT = "arb_solver_gate"
_call_gate: ContextVar[_Gate | None] = ContextVar("call_gate", default=None)
_layer_gate: ContextVar[_Gate | None] = ContextVar("layer_gate", default=None)


def _enter_decoder(decoder: nn.Module, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]] | None:
    gate = _call_gate.get()
    return None if gate is None else (args, {**kwargs, _GATE_ARGUMENT: gate})


def _enter_layer(layer: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
    _layer_gate.set(kwargs.get(_GATE_ARGUMENT))


def _leave_layer(layer: nn.Module, args: Any, output: Any) -> None:
    _layer_gate.set(None)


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
        self.turns = SolverTurns(model.block.vocabulary)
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
        for index, name in enumerate(self.targets):
            # First among the hooks, so that the others see the projection's whole output.
            modules[name].register_forward_hook(partial(self._add_update, index), prepend=True)
        model.get_decoder().register_forward_pre_hook(_enter_decoder, with_kwargs=True)
        for module in modules.values():
            if isinstance(module, GradientCheckpointingLayer):
                module.register_forward_pre_hook(_enter_layer, with_kwargs=True)
                module.register_forward_hook(_leave_layer, always_call=True)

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

    @contextmanager
    def applied(self, history: torch.Tensor, length: int) -> Iterator[None]:
        """Act in a decoder call on the last `length` tokens of `history` (batch, total)."""
        is_open = self.turns.mask(history, length)
        token = _call_gate.set(_Gate(self, is_open[..., None].to(history.device)) if is_open.any() else None)
        try:
            yield
        finally:
            _call_gate.reset(token)

    def _add_update(
        self, index: int, projection: nn.Module, args: tuple[torch.Tensor], output: torch.Tensor
    ) -> torch.Tensor | None:
        gate = _layer_gate.get()
        if gate is None or gate.solver is not self:
            return None
        (inputs,) = args
        update = F.linear(F.linear(inputs, self.down[index].to(inputs)), self.up[index].to(inputs))
        return torch.where(gate.is_open.to(output.device), output.add(update, alpha=self.scaling), output)
