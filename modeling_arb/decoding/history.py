"""The token ids so far, kept as one extra layer of the KV cache.

Beam search, cropping and copying then treat the ids as they treat keys, and the model holds no request's state.
"""

from typing import Any, cast

import torch
from transformers import Cache
from transformers.cache_utils import DynamicLayer

from modeling_arb.block.vocabulary import PADDING


def mark_padding(input_ids: torch.Tensor, attention_mask: Any, cache: Cache | None) -> torch.Tensor:
    """`input_ids`, with `PADDING` wherever the 2D or 4D mask hides a token."""
    if not isinstance(attention_mask, torch.Tensor):
        return input_ids
    past = 0 if cache is None else int(cache.get_seq_length())
    if attention_mask.ndim == 4:
        sees_itself = attention_mask[:, 0].diagonal(past, dim1=-2, dim2=-1)
        hidden = ~sees_itself if sees_itself.dtype == torch.bool else sees_itself < 0
    else:
        hidden = attention_mask[:, past : past + input_ids.shape[1]] == 0
    if hidden.shape[1] != input_ids.shape[1]:
        raise ValueError(
            f"attention_mask must cover the {past} cached tokens and the {input_ids.shape[1]} new ones, "
            f"and its shape is {tuple(attention_mask.shape)}."
        )
    return input_ids.masked_fill(hidden.to(input_ids.device), PADDING)


def forget_uncached(cache: Cache, layer_index: int) -> bool:
    """Bring the stored ids in step with the keys. False if the cache holds keys whose ids are unknown."""
    past = int(cache.get_seq_length())
    if past == 0:
        del cache.layers[layer_index:]
        return True
    surplus = cache.get_seq_length(layer_index) - past
    if surplus > 0:
        cast(DynamicLayer, cache.layers[layer_index]).crop(-surplus)
    return surplus >= 0


def remember(cache: Cache, layer_index: int, ids: torch.Tensor) -> torch.Tensor:
    """Append `ids` (batch, new) to the cache, and return all of its ids (batch, total)."""
    if len(cache.layers) <= layer_index:
        layer = DynamicLayer()
        # A static cache builds its masks differently once any of its layers says otherwise.
        layer.is_compileable, layer.supports_early_init = True, False
        # A cache made without a config has no layers before its first pass.
        cache.layers += [*(DynamicLayer() for _ in range(layer_index - len(cache.layers))), layer]
    keys = ids[:, None, :, None]
    return cache.update(keys, keys, layer_index)[0].flatten(1)
