"""What loading and saving any kind of hub folder takes: its files, its config and its base model's weights."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from transformers import GenerationConfig
from transformers.utils import GENERATION_CONFIG_NAME

from configuration_arb.config import DOWNLOAD_ARGUMENTS, BlockConfig
from modeling_arb.internals import find_file, names_users_lora

# These name config fields too, and are the loader's to apply.
_LOADER_ARGUMENTS = ("dtype", "torch_dtype", "quantization_config", "attn_implementation", "experts_implementation")
_PUSH_ARGUMENTS = ("token", "private", "commit_message", "commit_description", "create_pr", "revision")


@dataclass(frozen=True)
class Folder:
    """A model's files, on disk or at one revision of a Hub repository."""

    name: str
    revision: str | None = None
    subfolder: str = ""
    download: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def take(cls, name: str | os.PathLike[str], kwargs: dict[str, Any]) -> Self:
        """The folder that a call of `from_pretrained` means. The arguments that say so are taken out of `kwargs`."""
        download = {key: kwargs.pop(key) for key in DOWNLOAD_ARGUMENTS if key in kwargs}
        for key in [key for key in kwargs if key.startswith("_")]:  # an Auto class's notes to itself
            del kwargs[key]
        # The Auto classes put this folder's revision here too, from where it would reach the base's repository.
        if not names_users_lora(kwargs.get("adapter_kwargs")):
            kwargs.pop("adapter_kwargs", None)
        return cls(os.fspath(name), kwargs.pop("revision", None), kwargs.pop("subfolder", None) or "", download)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"revision": self.revision or "main", "subfolder": self.subfolder, **self.download}

    def find(self, file: str) -> str | None:
        return find_file(self.name, file, **self.arguments)

    def require(self, file: str) -> str:
        if (path := self.find(file)) is None:
            raise OSError(f"{self.name} has no {file}.")
        return path

    def take_config(self, config_class: type[BlockConfig], kwargs: dict[str, Any]) -> Any:
        """The caller's config, or else this folder's with the settings that it takes out of `kwargs`."""
        config = kwargs.pop("config", None)
        if config is None or isinstance(config, str | os.PathLike):
            asked = {key: kwargs.pop(key) for key in list(kwargs) if key not in _LOADER_ARGUMENTS}
            config, unused = config_class.from_pretrained(
                config or self.name, return_unused_kwargs=True, **self.arguments, **asked
            )
            kwargs.update({key: asked[key] for key in unused.keys() & asked.keys()})
        config.check()
        if not config.standalone and not config.base_model:
            raise ValueError(f"The config of {self.name} names no base_model. `arb export` makes an ARB folder.")
        return config

    def base(self, config: Any) -> "Folder":
        """The folder with the base weights: this one if it is standalone."""
        return self if config.standalone else Folder(config.base_model, config.base_revision, "", self.download)

    def load_base(self, load: Callable[..., Any], settings: Any, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        """The model and its loading info, from a `from_pretrained` that knows nothing of the block."""
        if kwargs.get("generation_config") is None and self.find(GENERATION_CONFIG_NAME):
            kwargs["generation_config"] = GenerationConfig.from_pretrained(self.name, **self.arguments)
        base = self.base(settings)
        try:
            model, info = load(base.name, *args, **{**kwargs, **base.arguments, "output_loading_info": True})
        except torch.OutOfMemoryError:
            raise
        except (TypeError, LookupError, AttributeError, AssertionError, ArithmeticError, RuntimeError) as error:
            raise ValueError(
                f"{base.name} does not load with these arguments and the config.json of {self.name}: {error!r}"
            ) from error
        # peft records this name as a LoRA's base, which must be this folder and not the plain model.
        model.name_or_path = model.config.name_or_path = self.name
        return model, info


def push_whole(model: Any, folder: str | os.PathLike[str], kwargs: dict[str, Any]) -> None:
    """Act on `save_pretrained(push_to_hub=True)`, which by itself would upload only the files that it wrote."""
    repo_id = kwargs.get("repo_id") or Path(folder).name
    model.push_to_hub(repo_id, **{key: kwargs[key] for key in _PUSH_ARGUMENTS if key in kwargs})
