"""What the block adds to `generate`: its options, look-ahead, and a word when a setting cuts an answer short."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import torch
from transformers import DynamicCache, GenerationConfig, LogitsProcessorList

from arb_calculator.logits import LINE_BREAK
from arb_calculator.options import OPTION_NAMES, Options
from arb_calculator.writing.vocabulary import Vocabulary
from modeling_arb.block.plan import rows_of, shaper_for
from modeling_arb.host import STEP_ARGUMENT, ArbHost, DecodingStep
from modeling_arb.internals import CACHE_NAMES, GenerationHooks

from .history import find_cache, mark_padding
from .lookahead import LookAhead

# With any other argument, such as an image or `output_attentions`, a step may need more than the last logits.
_PLAIN_ARGUMENTS = {
    *CACHE_NAMES,
    *("attention_mask", "position_ids", "token_type_ids", "use_cache", "logits_to_keep"),
    *("generation_config", "logits_processor", "stopping_criteria", "streamer", "synced_gpus"),
}


@dataclass
class _Generation:
    model: ArbHost
    options: Options
    shows_cache: bool  # the caller gave it, or gets it back
    may_have_padding: bool = True
    lookahead: LookAhead | None = None
    last_step: tuple[torch.Tensor, dict[str, Any]] | None = None


# Not among `generate`'s arguments, which it also hands to an assistant model that may have no block.
_generation: ContextVar[_Generation] = ContextVar("generation")


class _WatchedProcessors(LogitsProcessorList):
    """The caller's logits processors, with a warning when they ban the token that the block is writing."""

    vocabulary: Vocabulary

    def __call__(self, input_ids: torch.LongTensor, scores: torch.Tensor, **kwargs: Any) -> torch.Tensor:
        # Only a written position has this exact value, also after the log-softmax of beam search.
        suspects = scores[:, self.vocabulary.find("\n") or 0] == LINE_BREAK
        if not suspects.any():
            return super().__call__(input_ids, scores, **kwargs)
        top, due = scores.max(-1)
        scores = super().__call__(input_ids, scores, **kwargs)
        lost = suspects & (top == 0) & (scores.gather(1, due[:, None])[:, 0] < scores.amax(-1))
        if set(due[lost].tolist()) - self.vocabulary.special_ids:
            warnings.warn(
                "A decoding setting (such as no_repeat_ngram_size or bad_words_ids) banned the next symbol of "
                "an exact answer, so the number in this reply is cut short.",
                stacklevel=2,
            )
        return scores


class ArbGenerationMixin(GenerationHooks, ArbHost):
    """Keeps the stock decoding loops, so that streamers, samplers and stopping criteria work unchanged."""

    def generate(self: Any, inputs: Any = None, generation_config: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As the model's own. The block's options may be keywords, or fields of either `GenerationConfig`."""
        options = self.arb_options.updated(vars(self.generation_config))
        options = options.updated(vars(generation_config) if generation_config else {}).updated(kwargs)
        kwargs = {name: value for name, value in kwargs.items() if name not in OPTION_NAMES}
        token = _generation.set(_Generation(self, options, find_cache(kwargs) is not None))
        try:
            return super().generate(inputs, generation_config, *args, **kwargs)  # type: ignore[misc]
        finally:
            _generation.reset(token)

    def prepare_inputs_for_generation(self: Any, input_ids: torch.Tensor, *args: Any, **kwargs: Any) -> dict[str, Any]:
        prepare = super().prepare_inputs_for_generation  # type: ignore[misc]
        if (generation := self._arb_generation()) is None:
            return prepare(input_ids, *args, **kwargs)
        mask = kwargs.get("attention_mask") if generation.may_have_padding else None
        seen = mark_padding(input_ids, mask) if mask is None or mask.shape == input_ids.shape else None
        step = DecodingStep(generation.options, seen)
        if (lookahead := generation.lookahead) and seen is not None:
            actions = lookahead.actions(rows := rows_of(seen))
            if any(actions) and (logits := lookahead.skip(rows, actions, kwargs)) is not None:
                generation.last_step = input_ids, kwargs
                return {STEP_ARGUMENT: DecodingStep(generation.options, logits=logits)}
            kwargs, skipped = lookahead.catch_up(kwargs)
            is_idle = kwargs.get("next_sequence_length") == 1 and not any(actions) and not generation.shows_cache
            step = DecodingStep(generation.options, seen, actions, skipped, is_idle=is_idle)
        return {**prepare(input_ids, *args, **kwargs), STEP_ARGUMENT: step}

    def _arb_generation(self) -> _Generation | None:
        generation = _generation.get(None)
        return generation if generation is not None and generation.model is self else None

    def wrap_processors(self, processors: LogitsProcessorList) -> LogitsProcessorList:
        generation = self._arb_generation()
        if not (processors and generation and generation.options.use_arb):
            return processors
        watched = _WatchedProcessors(processors)
        watched.vocabulary = self.calculator.vocabulary
        return watched

    def wrap_sampling(self: Any, loop: Callable[[], Any], input_ids: Any, arguments: dict[str, Any]) -> Any:
        generation, config = self._arb_generation(), arguments["generation_config"]
        if not (generation and generation.options.use_arb and generation.options.arb_lookahead):
            return loop()
        generation.shows_cache |= bool(config.return_dict_in_generate)
        # On Apple's GPUs the loop runs a step too far, and crops it out of a cache that it returns.
        if self._arb_raw_logits or not _can_skip(config, arguments) or (generation.shows_cache and input_ids.is_mps):
            return loop()
        mask = arguments.get("attention_mask")
        generation.may_have_padding = mask is not None and not (mask.shape == input_ids.shape and mask.all())
        end_ids = torch.as_tensor([] if config.eos_token_id is None else config.eos_token_id).flatten().tolist()
        shaper = partial(
            shaper_for, self.calculator.vocabulary, self.config.get_text_config().vocab_size, input_ids.device
        )
        read = partial(self.calculator.action, rules=generation.options.rules)
        lookahead = generation.lookahead = LookAhead(read, shaper, find_cache(arguments), input_ids.shape[1], end_ids)
        result = loop()
        if lookahead.owed and generation.shows_cache:
            generation.lookahead, (ids, last) = None, generation.last_step
            self(**self.prepare_inputs_for_generation(ids, **lookahead.catch_up(last | {"next_sequence_length": 0})[0]))
        return result

    def init_continuous_batching(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            "Continuous batching packs requests into one row, where the block cannot tell them apart. "
            "Use `generate` with a padded batch, or serve the model with vLLM."
        )


def _can_skip(config: GenerationConfig, arguments: dict[str, Any]) -> bool:
    """Whether steps may be left out. A static cache is there to keep shapes fixed, and synced ranks step together."""
    is_plain = all(name in _PLAIN_ARGUMENTS or value is None for name, value in arguments.items())
    is_apart = config.prefill_chunk_size or config.is_assistant or arguments.get("synced_gpus")
    return is_plain and bool(config.use_cache) and type(find_cache(arguments)) is DynamicCache and not is_apart
