"""The folder of any model with the block attached: code, config and tokenizer, and the base weights or their name."""

import copy
import os
from functools import partial
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationMixin, PreTrainedModel

from configuration_arb.config import DOWNLOAD_ARGUMENTS, AttachedConfig
from modeling_arb.attaching import attach
from modeling_arb.internals import has_users_lora

from .folders import Folder, push_whole
from .remote_code import save_remote_code


class AttachedModel(PreTrainedModel, GenerationMixin):
    """What the Auto classes load such a folder with. It has no instances: the model is of its base's class."""

    config_class = AttachedConfig

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: Any, *args: Any, output_loading_info: bool = False, **kwargs: Any
    ) -> Any:
        folder = Folder.take(pretrained_model_name_or_path, kwargs)
        config = folder.take_config(AttachedConfig, kwargs)
        tokenizer = AutoTokenizer.from_pretrained(folder.name, config=config, **folder.arguments)
        if config.standalone:
            changes = {name: kwargs.pop(name) for name in (config.base_config.keys() - {"dtype"}) & kwargs.keys()}
            kwargs["config"] = AutoConfig.for_model(**config.base_config | changes)
        model, info = folder.load_base(AutoModelForCausalLM.from_pretrained, config, *args, **kwargs)
        attach(model, tokenizer, config.rules())
        # What came from a folder with the block is saved as one, also by `Trainer` and `push_to_hub`.
        model.save_pretrained = partial(save_standalone, model, tokenizer, config)
        return (model, info) if output_loading_info else model


def save_thin(model: Any, tokenizer: Any, config: AttachedConfig, folder: Path) -> None:
    """Write a hub folder that loads its base by name."""
    folder.mkdir(parents=True, exist_ok=True)
    model.generation_config.save_pretrained(folder)
    _save_block(tokenizer, config, folder, base_config=None)


def save_standalone(
    model: Any,
    tokenizer: Any,
    config: AttachedConfig,
    /,
    save_directory: str | os.PathLike[str],
    is_main_process: bool = True,
    *args: Any,
    **kwargs: Any,
) -> None:
    """Write a hub folder that holds the base weights. The other arguments are those of `save_pretrained`."""
    save_base = partial(type(model).save_pretrained, model, save_directory, is_main_process, *args)
    if has_users_lora(model) or not hasattr(model, "arb_options"):  # a LoRA is saved alone, a detached model plain
        return save_base(**kwargs)
    push = kwargs.pop("push_to_hub", False)
    save_base(**kwargs)
    if not model.should_save_on_this_rank(is_main_process):
        return None
    _save_block(tokenizer, config, Path(save_directory), base_config=model.config.to_diff_dict())
    return push_whole(model, save_directory, kwargs) if push else None


def _save_block(tokenizer: Any, config: AttachedConfig, folder: Path, base_config: dict[str, Any] | None) -> None:
    save_remote_code(folder)
    if not (folder / "tokenizer_config.json").exists():  # the caller may have saved a changed tokenizer first
        for name in (*DOWNLOAD_ARGUMENTS, "is_local"):  # a tokenizer saves the arguments that it was loaded with
            tokenizer.init_kwargs.pop(name, None)
        tokenizer.save_pretrained(folder)
    config = copy.deepcopy(config)
    config.standalone, config.base_config = base_config is not None, base_config
    config.to_json_file(folder / "config.json")
