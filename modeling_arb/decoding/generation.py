"""What the block adds to `generate`: look-ahead, and a word when decoding settings cut an answer short."""

import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from transformers import DynamicCache, GenerationConfig, GenerationMixin, LogitsProcessorList

from modeling_arb.block.logits import LINE_BREAK_FLOOR
from modeling_arb.host import ArbPreTrainedModel
from modeling_arb.internals import CACHE_ARGUMENT, GenerationHooks, padding_id

from .lookahead import LookAhead


class _WatchedProcessors(LogitsProcessorList):
    """The caller's logits processors, with a warning when they ban the symbol that the block is writing."""

    newline_id: int

    def __call__(self, input_ids: torch.LongTensor, scores: torch.Tensor, **kwargs: Any) -> torch.Tensor:
        # Only a written position has this exact value, also after the log-softmax of beam search.
        suspects = scores[:, self.newline_id] == LINE_BREAK_FLOOR
        if not suspects.any():
            return super().__call__(input_ids, scores, **kwargs)
        top, due = scores.max(-1)
        scores = super().__call__(input_ids, scores, **kwargs)
        if (suspects & (top == 0) & (scores.argmax(-1) != due)).any():
            warnings.warn(
                "A decoding setting (such as no_repeat_ngram_size or bad_words_ids) banned the next symbol of "
                "an exact answer, so the number in this reply is cut short.",
                stacklevel=2,
            )
        return scores


class ArbGenerationMixin(GenerationHooks, ArbPreTrainedModel, GenerationMixin):
    """Keeps the stock decoding loops, so that streamers, samplers and stopping criteria work unchanged."""

    def wrap_processors(self, processors: LogitsProcessorList) -> LogitsProcessorList:
        if not processors or self.arb is None:
            return processors
        watched = _WatchedProcessors(processors)
        watched.newline_id = self.arb.vocabulary.newline_id
        return watched

    def wrap_sampling(self, loop: Callable[..., Any], input_ids: Any, kwargs: dict[str, Any]) -> Any:
        cache, config = kwargs.get(CACHE_ARGUMENT), kwargs["generation_config"]
        lookahead = None
        # A static cache's masks are built from its length, which would run ahead.
        if kwargs.get("arb_lookahead", True) and type(cache) is DynamicCache and _can_replay(config, kwargs):
            pad_id = padding_id(config)
            lookahead = LookAhead(cache, self.block.vocabulary, input_ids.shape[1], config.max_length, pad_id)
        try:
            return loop(arb_lookahead=lookahead)
        finally:
            if lookahead is not None:
                lookahead.rewind()

    def init_continuous_batching(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            "Continuous batching packs requests into one row, where the block cannot tell them apart. "
            "Use `generate` with a padded batch."
        )


def _can_replay(config: GenerationConfig, model_kwargs: dict[str, Any]) -> bool:
    """Whether the loop needs nothing from a step but the last position's logits."""
    needs_more = config.output_attentions or config.output_hidden_states or model_kwargs.get("logits_to_keep") != 1
    return bool(config.use_cache) and not needs_more
