"""Loading and saving: a hub folder holds code, config, tokenizer and adapter, and the base weights or their name."""

import copy
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import torch
from transformers import AutoConfig, GenerationConfig
from transformers.utils import GENERATION_CONFIG_NAME, cached_file

from configuration_arb.config import ArbConfig
from modeling_arb.block.residual_block import ArithmeticResidualBlock
from modeling_arb.block.vocabulary import Vocabulary
from modeling_arb.host import ArbPreTrainedModel
from modeling_arb.solver.lora import Solver

from .adapter import ADAPTER_NAME, load_adapter, save_adapter
from .remote_code import remote_code

SOLVER_NAME = "arb_solver.safetensors"

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja")
_DOWNLOAD_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "proxies", "token")

# The path of a file of one model folder or Hub repository, or None if it has none.
Finder = Callable[[str], str | None]


def _finder(name_or_path: Any, **hub_arguments: Any) -> Finder:
    return partial(cached_file, name_or_path, _raise_exceptions_for_missing_entries=False, **hub_arguments)


def _read_vocabulary(find: Finder) -> Vocabulary:
    return Vocabulary({name: Path(path).read_bytes() for name in _TOKENIZER_FILES if (path := find(name))})


class ArbHubMixin(ArbPreTrainedModel):
    @classmethod
    def from_base(
        cls, base_model: str, base_revision: str | None = None, *, dtype: Any = "auto", **settings: Any
    ) -> Self:
        """A base model with an untrained block. `settings` are those of `ArbConfig`."""
        vocabulary = _read_vocabulary(_finder(base_model, revision=base_revision))
        base = AutoConfig.from_pretrained(base_model, revision=base_revision).to_dict()
        if (model_type := base.pop("model_type")) != "llama":
            raise ValueError(f"The block runs in Llama models, and {base_model} is of type {model_type!r}.")
        if os.path.isdir(base_model):
            base_model = os.path.abspath(base_model)
        config = ArbConfig(**base, **settings, base_model=base_model, base_revision=base_revision)
        model = super().from_pretrained(base_model, config=config, revision=base_revision or "main", dtype=dtype)
        model.config.dtype = config.dtype  # a saved adapter loads in the base's dtype, whatever it was trained in
        model.arb = ArithmeticResidualBlock(model.config, vocabulary, model.get_output_embeddings())
        return model.eval()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load the base weights, from the folder or by name, and then the adapter, strictly."""
        folder = pretrained_model_name_or_path
        download = {name: kwargs[name] for name in _DOWNLOAD_ARGUMENTS if name in kwargs}
        place: dict[str, Any] = {
            "revision": kwargs.pop("revision", None) or "main",
            "subfolder": kwargs.pop("subfolder", None) or "",
        }
        config = kwargs.pop("config", None)
        if config is None or isinstance(config, str | os.PathLike):
            # dtype and quantization_config name config fields too, but they are the loader's to apply.
            loader: dict[str, Any] = {
                name: kwargs.pop(name) for name in ("dtype", "torch_dtype", "quantization_config") if name in kwargs
            }
            config, kwargs = ArbConfig.from_pretrained(config or folder, return_unused_kwargs=True, **place, **kwargs)
            kwargs = {**kwargs, **loader, **download}
        if not config.standalone and not config.base_model:
            raise ValueError(f"The config of {folder} names no base_model. `arb export` makes an ARB folder.")

        find = _finder(folder, **place, **download)
        files = {}
        for name in (ADAPTER_NAME, SOLVER_NAME) if config.solver else (ADAPTER_NAME,):
            if (path := find(name)) is None:
                raise OSError(f"{folder} has no {name}.")
            files[name] = path
        # A training run's folder leaves the tokenizer to its base.
        has_tokenizer = config.standalone or find("tokenizer.json")
        find_in_base = _finder(config.base_model, revision=config.base_revision, **download)
        vocabulary = _read_vocabulary(find if has_tokenizer else find_in_base)
        if kwargs.get("generation_config") is None and find(GENERATION_CONFIG_NAME):
            kwargs["generation_config"] = GenerationConfig.from_pretrained(folder, **place, **download)

        weights, place = (
            (folder, place) if config.standalone else (config.base_model, {"revision": config.base_revision})
        )
        loaded = super().from_pretrained(weights, *args, config=config, **{**kwargs, **place})
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        # peft records this name as a LoRA's base, which must be this folder and not the plain model.
        model.name_or_path = model.config.name_or_path = str(folder)
        model._attach(vocabulary, files)
        return loaded

    def _attach(self, vocabulary: Vocabulary, files: dict[str, str]) -> None:
        head = self.get_output_embeddings()
        with torch.random.fork_rng(devices=[]):  # loading must not shift the caller's random numbers
            self.arb = ArithmeticResidualBlock(self.config, vocabulary, head)
        load_adapter(files[ADAPTER_NAME], self.arb, self._base_mark())
        self.arb.requires_grad_(False).eval()
        if not head.weight.is_meta:
            self.arb.to(head.weight.device)
        if self.config.solver:
            self.solver = Solver.load(files[SOLVER_NAME], self)

    def _base_mark(self) -> torch.Tensor | None:
        """A few of the weights that the certificate rests on, or None if they are offloaded."""
        head, norm = self.get_output_embeddings().weight, self.final_norm_weight
        if head.is_meta or norm.is_meta:
            return None
        rows = head[self.block.vocabulary.symbol_ids[:2]]
        return torch.cat([norm.detach().float().cpu()[None], rows.detach().float().cpu()])

    def save_adapter(self, folder: str | os.PathLike[str]) -> None:
        """Write the least that `from_pretrained` opens: the learned weights and a config that names the base."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        self._save_learned_weights(Path(folder))
        config = copy.deepcopy(self.config)
        config.standalone = False
        config.to_json_file(Path(folder, "config.json"))

    def save_thin(self, folder: str | os.PathLike[str]) -> None:
        """Write a hub folder that loads its base by name. Changes to the base weights are not in it."""
        self.save_adapter(folder)
        self.generation_config.save_pretrained(folder)
        self._save_code_and_tokenizer(Path(folder))

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], is_main_process: bool = True, *args: Any, **kwargs: Any
    ) -> None:
        """Write a standalone hub folder. It holds the base weights, since the caller may have changed them."""
        if getattr(self, "_hf_peft_config_loaded", False):  # transformers saves the user's LoRA alone
            return super().save_pretrained(save_directory, is_main_process, *args, **kwargs)
        if self.should_save_on_this_rank(is_main_process):
            Path(save_directory).mkdir(parents=True, exist_ok=True)
            self._save_learned_weights(Path(save_directory))
            self._save_code_and_tokenizer(Path(save_directory))
        self.config.standalone = True
        self._keys_to_ignore_on_save = {name for name in self.state_dict() if name.startswith(("arb.", "solver."))}
        return super().save_pretrained(save_directory, is_main_process, *args, **kwargs)

    def _get_files_timestamps(self, working_dir: str | os.PathLike[str]) -> dict[str, float]:
        # `save_pretrained(push_to_hub=True)` uploads what is missing here, and our files are written before it looks.
        older = super()._get_files_timestamps(working_dir)
        ours = {ADAPTER_NAME, SOLVER_NAME, *self.block.vocabulary.files, *remote_code()}
        return {name: time for name, time in older.items() if name not in ours}

    def _save_learned_weights(self, folder: Path) -> None:
        save_adapter(folder / ADAPTER_NAME, self.block, self._base_mark())
        if self.solver is not None:
            self.solver.save(folder / SOLVER_NAME)

    def _save_code_and_tokenizer(self, folder: Path) -> None:
        for name, code in remote_code().items():
            (folder / name).write_text(code, encoding="utf-8")
        if not (folder / "tokenizer.json").exists():  # the caller may have saved a changed tokenizer first
            for name, content in self.block.vocabulary.files.items():
                (folder / name).write_bytes(content)
