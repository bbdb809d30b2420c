"""The token ids so far, kept on the first layer of the cache.

Beam search, cropping and copying then treat the ids as they treat that layer, and the model holds no request's state.
The cache keeps its layers and their tensors, so it may be of any kind.
"""

from collections.abc import Mapping
from typing import Any

import torch
from transformers import Cache

from arb_calculator.writing.vocabulary import PADDING
from modeling_arb.block.plan import Tokens
from modeling_arb.internals import CACHE_NAMES, UnlistedLayer
from modeling_arb.mixing import Mixin


class UnknownTokens(Exception):
    """Some of the tokens before this pass, or in it, cannot be known."""


class _Remembering(UnlistedLayer, Mixin):
    arb_ids: torch.Tensor | None = None  # (batch, total), which includes any tokens that the cache has evicted
    arb_length: int | None = None  # the cache's length after its last pass through the block

    def _follow(self, change: Any) -> None:
        self.arb_ids = None if self.arb_ids is None else change(self.arb_ids)

    def reset(self: Any) -> None:
        super().reset()  # type: ignore[misc]
        self.arb_ids = None

    def crop(self: Any, tokens_to_remove: int) -> None:
        super().crop(tokens_to_remove)  # type: ignore[misc]
        if tokens_to_remove and self.arb_ids is not None:
            total = self.arb_ids.shape[1]
            self.arb_ids = self.arb_ids[:, :tokens_to_remove]
            self.arb_length = self.arb_length and self.arb_length - total + self.arb_ids.shape[1]

    def reorder_cache(self: Any, beam_idx: torch.Tensor) -> None:
        super().reorder_cache(beam_idx)  # type: ignore[misc]
        self._follow(lambda ids: ids[beam_idx.to(ids.device)])

    def batch_select_indices(self: Any, indices: Any) -> None:
        super().batch_select_indices(indices)  # type: ignore[misc]
        self._follow(lambda ids: ids[torch.as_tensor(indices, device=ids.device)])

    def batch_repeat_interleave(self: Any, repeats: int) -> None:
        super().batch_repeat_interleave(repeats)  # type: ignore[misc]
        self._follow(lambda ids: ids.repeat_interleave(repeats, dim=0))


def find_cache(arguments: Mapping[str, Any]) -> Any:
    """The cache among a model's inputs or outputs, under whichever name that model gives it."""
    return next((arguments[name] for name in CACHE_NAMES if name in arguments and arguments[name] is not None), None)


def cached_length(cache: Any) -> int | None:
    """How many tokens `cache` holds, or None if it does not say."""
    if not isinstance(cache, Cache):
        return 0 if cache is None else None
    try:
        return int(cache.get_seq_length())
    except ValueError:  # older releases count no tokens in a cache that is recurrent throughout
        return None if cache.has_previous_state() else 0


def _first_layer(cache: Any) -> Any:
    return next(iter(getattr(getattr(cache, "self_attention_cache", cache), "layers", ())), None)


def mark_padding(input_ids: torch.Tensor, attention_mask: Any, past: int = 0) -> torch.Tensor:
    """`input_ids`, with `PADDING` wherever the 2D or 4D mask hides a token. `past` tokens are cached."""
    length = input_ids.shape[1]
    if isinstance(attention_mask, Mapping):  # one mask for each kind of layer
        attention_mask = attention_mask.get("full_attention")
    if not isinstance(attention_mask, torch.Tensor):
        return input_ids
    # A static cache's mask reaches beyond the new tokens, and an evicting one's lacks some of the old.
    start = min(past, attention_mask.shape[-1] - length)
    if attention_mask.ndim == 4:
        sees_itself = attention_mask[:, 0].diagonal(start, dim1=-2, dim2=-1)
        hidden = ~sees_itself if sees_itself.dtype == torch.bool else sees_itself < 0
    else:
        hidden = attention_mask[:, start : start + length] == 0
    return input_ids.masked_fill(hidden.to(input_ids.device), PADDING)


def _cached_ids(cache: Any, length: int | None, position_ids: torch.Tensor | None) -> torch.Tensor | None:
    """The ids behind a cache that holds `length` tokens; None for an empty one."""
    layer = _first_layer(cache)
    ids, known_length = getattr(layer, "arb_ids", None), getattr(layer, "arb_length", None)
    if ids is not None and length == known_length:
        return ids
    if length == 0:
        return None
    if layer is None:
        raise UnknownTokens(f"cannot keep its tokens in a {type(cache).__name__}. Use `generate`")
    if ids is None or length is None or known_length is None or length > known_length:
        raise UnknownTokens("cannot read a cache that another model or inputs_embeds filled. Fill it with this model")
    if position_ids is not None and position_ids[..., 0].max() >= (ids != PADDING).sum(1).max():
        return ids  # the text goes on from where it was, so the tokens that are gone were old ones
    raise UnknownTokens("cannot tell which tokens were cut out of the cache. Use its `crop`, or pass position_ids")


def _packed_starts(ids: torch.Tensor, position_ids: torch.Tensor | None, past: int) -> dict[int, list[int]]:
    """Where the positions of two neighbouring tokens fall back, one example ends and the next starts."""
    starts: dict[int, list[int]] = {}
    if position_ids is not None and position_ids.ndim == 2 and position_ids.shape[1] == ids.shape[1] > 1:
        positions, real = position_ids.to(ids.device), ids != PADDING
        restarts = (positions[:, 1:] == 0) | ((positions[:, 1:] < positions[:, :-1]) & real[:, :-1])
        for row, place in (restarts & real[:, 1:]).nonzero().tolist():
            starts.setdefault(row, []).append(past + place + 1)
    return starts


def recall(inputs: Mapping[str, Any], seen: torch.Tensor | None = None) -> Tokens:
    """Every token up to the end of the pass that has these `inputs`. `seen` are the ids that `generate` holds."""
    input_ids, embeddings, position_ids = (inputs.get(name) for name in ("input_ids", "inputs_embeds", "position_ids"))
    cache = find_cache(inputs)
    length = cached_length(cache)
    if seen is not None:
        new = (embeddings if input_ids is None else input_ids).shape[1]  # type: ignore[union-attr]
        kept = getattr(_first_layer(cache), "arb_ids", None)
        # It holds fewer in a chunked prefill, or if it was given only the tokens that follow a cache.
        if seen.shape[1] - new >= max(length or 0, 0 if kept is None or length == 0 else kept.shape[1]):
            return Tokens(seen, new)
    if input_ids is None:
        raise UnknownTokens("reads token ids, and inputs_embeds alone has none. Pass input_ids")
    ids = mark_padding(input_ids, inputs.get("attention_mask"), length or 0)
    if (earlier := _cached_ids(cache, length, position_ids)) is None:
        return Tokens(ids, ids.shape[1], _packed_starts(ids, position_ids, 0))
    starts = _packed_starts(ids, position_ids, earlier.shape[1])
    return Tokens(torch.cat([earlier.to(ids.device), ids], dim=1), ids.shape[1], starts)


def remember(cache: Any, tokens: Tokens | None) -> None:
    """Leave the ids with the cache that a pass has just filled."""
    if (layer := _first_layer(cache)) is None:
        return
    ids = None
    if tokens is not None:
        ids = tokens.ids.clone()  # the caller may reuse its tensor
        for row, starts in tokens.starts.items():
            ids[row, : starts[-1]] = PADDING
    if not hasattr(layer, "arb_ids"):
        _Remembering.mix_into(layer)
    layer.arb_ids, layer.arb_length = ids, cached_length(cache)
