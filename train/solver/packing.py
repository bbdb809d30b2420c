"""Run a step's examples as one row without padding, in which a prefix that prompts share is computed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import nn
from transformers import AttentionInterface

ATTENTION = "arb_packed"


@dataclass(frozen=True)
class Packed:
    """The tokens of one pass. Each example has a run of them, which ends its path through all tokens so far."""

    ids: torch.Tensor  # (1, tokens)
    positions: torch.Tensor  # (1, tokens)
    paths: torch.Tensor  # the examples' paths, end to end
    masks: Sequence[torch.Tensor]  # for each example, (run, path), added to the attention scores


def _packed(runs: Sequence[Sequence[int]], paths: Sequence[Sequence[int]], device: torch.device) -> Packed:
    pairs = [(run, path) for run, path in zip(runs, paths, strict=True) if run]
    return Packed(
        torch.tensor([list(chain(*runs))], device=device),
        torch.cat([torch.arange(len(path) - len(run), len(path), device=device) for run, path in pairs])[None],
        torch.tensor([place for _, path in pairs for place in path], device=device),
        [
            torch.full((len(run), len(path)), -torch.inf, device=device).triu(len(path) - len(run) + 1)
            for run, path in pairs
        ],
    )


def pack(
    prompts: Sequence[Sequence[int]], replies: Sequence[Sequence[int]], device: torch.device
) -> tuple[Packed, Packed]:
    """The pass over the prompts, and the pass over the replies, which continues the first one's cache."""
    places: dict[tuple[int, int], int] = {}  # a trie: a token's place, by its parent's place and its id
    runs, paths = [], []
    for prompt in prompts:
        known, path = len(places), [-1]
        for id_ in prompt:
            path.append(places.setdefault((path[-1], id_), len(places)))
        runs.append(prompt[len(prompt) - (len(places) - known) :])
        paths.append(path[1:])
    end, longer_paths = len(places), []
    for path, reply in zip(paths, replies, strict=True):
        longer_paths.append([*path, *range(end, end + len(reply))])
        end += len(reply)
    return _packed(runs, paths, device), _packed(replies, longer_paths, device)


def _attend(
    module: nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    scaling: float,
    packed: Packed,
    **kwargs: Any,
) -> tuple[torch.Tensor, None]:
    """Attention example by example. One mask over the whole row would cost the square of its length."""
    run_lengths, path_lengths = zip(*(mask.shape for mask in packed.masks), strict=True)
    # On a CPU, small float32 products cost a third of `scaled_dot_product_attention` with its backward pass.
    with torch.autocast(query.device.type, enabled=False):
        queries = (query[0].float() * scaling).split(run_lengths, 1)  # (heads, run, width)
        keys, values = (each[0].index_select(1, packed.paths).float().split(path_lengths, 1) for each in (key, value))
        outputs = []
        for run, path_keys, path_values, mask in zip(queries, keys, values, packed.masks, strict=True):
            heads, length, width = run.shape
            groups = len(path_keys)  # of heads that share their keys
            scores = (run.reshape(groups, -1, width) @ path_keys.mT).view(heads, length, -1) + mask
            weights = scores.softmax(-1).view(groups, -1, mask.shape[1])
            outputs.append((weights @ path_values).view(heads, length, width))
    return torch.cat(outputs, dim=1).transpose(0, 1)[None].to(query.dtype), None


AttentionInterface.register(ATTENTION, _attend)
