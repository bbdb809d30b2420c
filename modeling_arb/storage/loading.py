"""The folder of a Llama with an adapter: code, config, tokenizer and adapter, and the base weights or their name."""

import copy
import dataclasses
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import torch
from transformers import AutoConfig

from configuration_arb.config import ArbConfig
from modeling_arb.block.certificate import is_quantised
from modeling_arb.block.residual_block import ArithmeticResidualBlock
from modeling_arb.block.vocabulary import SymbolVocabulary
from modeling_arb.internals import has_users_lora, leave_unsaved
from modeling_arb.pretrained import ArbPreTrainedModel
from modeling_arb.solver.lora import Solver

from .adapter import ADAPTER_NAME, load_adapter, save_adapter
from .folders import Folder, push_whole
from .remote_code import save_remote_code

SOLVER_NAME = "arb_solver.safetensors"

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja")


def _read_vocabulary(folder: Folder) -> SymbolVocabulary:
    return SymbolVocabulary({name: Path(path).read_bytes() for name in _TOKENIZER_FILES if (path := folder.find(name))})


class ArbHubMixin(ArbPreTrainedModel):
    @classmethod
    def from_base(cls, base_model: str, base_revision: str | None = None, **kwargs: Any) -> Self:
        """A base model with an untrained block. `kwargs` are settings of `ArbConfig` and loading arguments."""
        base = Folder.take(base_model, {"revision": base_revision} | kwargs)
        if base.subfolder:
            raise ValueError("An adapter names its base by repository and revision, so it cannot be in a subfolder.")
        fields = {field.name for field in dataclasses.fields(ArbConfig)} - {"dtype"}
        settings = {name: kwargs.pop(name) for name in fields & kwargs.keys()}
        vocabulary = _read_vocabulary(base)
        inherited = AutoConfig.from_pretrained(base.name, **base.arguments).to_dict()
        if (model_type := inherited.pop("model_type")) != "llama":
            raise ValueError(f"An adapter needs a Llama, and {base.name} is of type {model_type!r}. Use `attach`.")
        name = os.path.abspath(base.name) if os.path.isdir(base.name) else base.name
        config = ArbConfig(**inherited | settings, base_model=name, base_revision=base.revision)
        model = super().from_pretrained(name, config=config, **kwargs | base.arguments)
        model.config.dtype = config.dtype  # a saved adapter loads in the base's dtype, whatever it was trained in
        model.arb = ArithmeticResidualBlock(model.config, vocabulary, model.get_output_embeddings())
        return model.eval()

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: Any, *args: Any, output_loading_info: bool = False, **kwargs: Any
    ) -> Any:
        """Load the base weights, from the folder or by name, and then the adapter, strictly."""
        folder = Folder.take(pretrained_model_name_or_path, kwargs)
        config = folder.take_config(ArbConfig, kwargs)
        adapter, solver = folder.require(ADAPTER_NAME), folder.require(SOLVER_NAME) if config.solver else None
        # A training run's folder leaves the tokenizer to its base.
        vocabulary = _read_vocabulary(folder if folder.find("tokenizer.json") else folder.base(config))
        model, info = folder.load_base(super().from_pretrained, config, *args, config=config, **kwargs)
        # transformers only warns of these, and would run with random weights or without some layers.
        odd = {*info["missing_keys"], *(key for key in info["unexpected_keys"] if key.startswith("model.layers."))}
        if odd and not has_users_lora(model):
            raise ValueError(f"The base weights do not fit the config.json of {folder.name}, as {min(odd)} shows.")
        model._load_learned_weights(vocabulary, adapter, solver)
        return (model, info) if output_loading_info else model

    def _load_learned_weights(self, vocabulary: SymbolVocabulary, adapter: str, solver: str | None) -> None:
        head = self.get_output_embeddings()
        with torch.random.fork_rng(devices=[]):  # loading must not shift the caller's random numbers
            self.arb = ArithmeticResidualBlock(self.config, vocabulary, head)
        load_adapter(adapter, self.arb, self._base_mark())
        self.arb.requires_grad_(False).eval()
        if not head.weight.is_meta:
            self.arb.to(head.weight.device)
        if solver is not None:
            self.solver = Solver.load(solver, self)

    def _base_mark(self) -> torch.Tensor | None:
        """A few of the weights that the certificate rests on, or None where they are not at hand as stored."""
        head, norm = self.get_output_embeddings().weight, self.final_norm_weight
        if has_users_lora(self) or is_quantised(head) or head.is_meta or norm.is_meta:
            return None
        rows = head[self.block.vocabulary.symbol_ids[:2]]
        return torch.cat([norm.detach().float().cpu()[None], rows.detach().float().cpu()])

    def save_adapter(self, folder: str | os.PathLike[str]) -> None:
        """Write the least that `from_pretrained` opens: the learned weights and a config that names the base."""
        self._save_learned_weights(Path(folder))
        config = copy.deepcopy(self.config)
        config.standalone = False
        if not getattr(getattr(self, "hf_quantizer", None), "pre_quantized", False):
            vars(config).pop("quantization_config", None)  # it would say that the named base is stored so
        config.to_json_file(Path(folder, "config.json"))

    def save_thin(self, folder: str | os.PathLike[str]) -> None:
        """Write a hub folder that loads its base by name. Changes to the base weights are not in it."""
        # A base that is out of reach just now says nothing against the folder.
        with tempfile.TemporaryDirectory() as trial, suppress(OSError):
            self.save_adapter(trial)
            try:
                type(self).from_pretrained(trial)
            except ValueError as error:
                raise ValueError(
                    f"This model no longer fits its base {self.config.base_model}, as after resizing or fine-tuning, "
                    "so a thin folder would not load. Use save_pretrained."
                ) from error
        self.save_adapter(folder)
        self.generation_config.save_pretrained(folder)
        self._save_code_and_tokenizer(Path(folder))

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], is_main_process: bool = True, *args: Any, **kwargs: Any
    ) -> None:
        """Write a standalone hub folder. It holds the base weights, since the caller may have changed them."""
        if has_users_lora(self):  # transformers saves that alone
            return super().save_pretrained(save_directory, is_main_process, *args, **kwargs)
        weights = self.state_dict()
        if not all(isinstance(weight, torch.Tensor) for weight in weights.values()):
            raise ValueError(
                "safetensors cannot hold these quantised layers. Use save_thin, or save before quantising."
            )
        push = kwargs.pop("push_to_hub", False)
        if is_writer := self.should_save_on_this_rank(is_main_process):
            self._save_learned_weights(Path(save_directory))
            self._save_code_and_tokenizer(Path(save_directory))
        self.config.standalone = True
        leave_unsaved(self, {name for name in weights if name.startswith(("arb.", "solver."))})
        super().save_pretrained(save_directory, is_main_process, *args, **kwargs)
        return push_whole(self, save_directory, kwargs) if push and is_writer else None

    def _save_learned_weights(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_adapter(folder / ADAPTER_NAME, self.block, self._base_mark())
        if self.solver is not None:
            self.solver.save(folder / SOLVER_NAME)

    def _save_code_and_tokenizer(self, folder: Path) -> None:
        save_remote_code(folder)
        if not (folder / "tokenizer.json").exists():  # the caller may have saved a changed tokenizer first
            for name, content in self.block.vocabulary.files.items():
                (folder / name).write_bytes(content)
