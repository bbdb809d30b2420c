"""Every private name of transformers that the package uses. When a release moves one, this is the file to change."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from transformers import GenerationConfig, GenerationMixin, LogitsProcessorList
from transformers.utils import cached_file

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


def find_file(folder: str, name: str, **hub_arguments: Any) -> str | None:
    """The path of a file of a folder or Hub repository, or None if it has none. Other failures are errors."""
    return cached_file(folder, name, _raise_exceptions_for_missing_entries=False, **hub_arguments)


def names_users_lora(adapter_kwargs: dict[str, Any] | None) -> bool:
    """Whether an Auto class was asked for a peft adapter, and passes it on with the name of the adapter's base."""
    return "_adapter_model_path" in (adapter_kwargs or {})


def has_users_lora(model: Any) -> bool:
    """Whether transformers itself has loaded or added a peft adapter."""
    return getattr(model, "_hf_peft_config_loaded", False)


def leave_unsaved(model: Any, weights: set[str]) -> None:
    model._keys_to_ignore_on_save = weights
