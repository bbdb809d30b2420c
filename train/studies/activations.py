"""Run a frozen model's lower layers once for each text, however many steps and arms train on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from arb_calculator.writing.vocabulary import PADDING


@lru_cache(maxsize=2)
def _store(base_model: str, dtype: torch.dtype, layer: int) -> dict[tuple[int, ...], torch.Tensor]:
    return {}


def _pass_through(hidden: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    return hidden


@contextmanager
def skipping(layers: nn.ModuleList) -> Iterator[None]:
    """These layers hand their input on. Their hooks still run, and so does an injection after one of them."""
    for layer in layers:
        layer.forward = _pass_through
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward


@torch.no_grad()
def activations(model: Any, ids: torch.Tensor, layer: int) -> torch.Tensor:
    """What `layer` gives for right-padded `ids`, before any injection: (batch, length, hidden)."""
    store, decoder = _store(model.config.base_model, model.dtype, layer), model.get_decoder()
    rows = [tuple(id_ for id_ in row if id_ != PADDING) for row in ids.tolist()]
    if missing := [index for index, row in enumerate(rows) if row not in store]:
        outputs: list[torch.Tensor] = []
        hook = decoder.layers[layer].register_forward_hook(lambda _, args, hidden: outputs.append(hidden))
        with hook, skipping(decoder.layers[layer + 1 :]):
            decoder(input_ids=ids[missing].clamp(min=0).to(model.device), use_cache=False)
        for index, hidden in zip(missing, outputs[0].cpu(), strict=True):
            store[rows[index]] = hidden[: len(rows[index])].clone()
    return pad_sequence([store[row] for row in rows], batch_first=True).to(model.device)
