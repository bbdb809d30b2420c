"""Every private name of transformers that the package uses. When a release moves one, this is the file to change."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from transformers import GenerationConfig, GenerationMixin, LogitsProcessorList

# transformers renamed this argument within the range of versions that the model runs on.
CACHE_ARGUMENT = (
    "cache"
    if "cache" in inspect.signature(GenerationMixin.prepare_inputs_for_generation).parameters
    else "past_key_values"
)


class GenerationHooks:
    """Public names for two steps of `generate`. It goes before the model's class among the bases."""

    _can_compile_fullgraph = False  # the reader is Python

    def wrap_processors(self, processors: LogitsProcessorList) -> LogitsProcessorList:
        raise NotImplementedError

    def wrap_sampling(self, loop: Callable[[], Any], input_ids: Any, arguments: dict[str, Any]) -> Any:
        """Run `loop`, which decodes greedily or by sampling from `input_ids` and was given `arguments`."""
        raise NotImplementedError

    def _get_logits_processor(self: Any, *args: Any, **kwargs: Any) -> LogitsProcessorList:
        return self.wrap_processors(super()._get_logits_processor(*args, **kwargs))  # type: ignore[misc]

    def _sample(self: Any, input_ids: Any, *args: Any, **kwargs: Any) -> Any:
        loop = partial(super()._sample, input_ids, *args, **kwargs)  # type: ignore[misc]
        return self.wrap_sampling(loop, input_ids, kwargs)


def padding_id(config: GenerationConfig) -> int | None:
    """The token with which a running `generate` fills finished rows."""
    tensor = config._pad_token_tensor  # type: ignore[attr-defined]
    return None if tensor is None else int(tensor)
