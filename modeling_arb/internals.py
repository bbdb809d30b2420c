"""Every private name of transformers that the package uses. When a release moves one, this is the file to change."""

import inspect
from abc import ABC
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from transformers import GenerationMixin, LogitsProcessorList
from transformers.utils import cached_file

# transformers renamed this argument within the range of versions that the model runs on.
CACHE_ARGUMENT = (
    "cache"
    if "cache" in inspect.signature(GenerationMixin.prepare_inputs_for_generation).parameters
    else "past_key_values"
)
CACHE_NAMES = ("cache", "past_key_values", "cache_params", "state", "mems", "past_buckets_states")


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


class UnlistedLayer(ABC):  # noqa: B024
    """For a subclass of a cache's layer. It derives from ABC as they do, or no layer could take it as its class."""

    _layer_type = None  # or the subclass would take its base's place in transformers' tables


def forward_slot(model: Any) -> str:
    """Where an instance keeps a `forward` of its own. With a `device_map`, accelerate's wrapper calls it from there."""
    return "_old_forward" if "_old_forward" in vars(model) else "forward"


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


def forward_hooks(module: Any) -> Iterable[Any]:
    return module._forward_hooks.values()
