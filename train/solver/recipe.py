"""The solver recipe: a peft LoRA, trained on replies alone, since it acts nowhere else."""

import random
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model_state_dict, inject_adapter_in_model, set_peft_model_state_dict
from peft.helpers import disable_input_dtype_casting
from peft.tuners.lora import LoraLayer
from torch.nn import functional as F
from transformers import AutoTokenizer, DynamicCache

from hub_card.files import read_training_report
from hub_card.releases import locate
from modeling_arb import ArbConfig, ArbForCausalLM
from modeling_arb.internals import CACHE_ARGUMENT
from modeling_arb.solver.lora import Solver

from ..recipe import Recipe
from ..settings import Settings
from .examples import IGNORED, Encoder, Example
from .mixture import Mixture, Options
from .packing import ATTENTION, Packed, pack

_PROJECTIONS = r"model\.layers\.\d+\.\w+\.\w+_proj"
_CONCLUDING = 0.3


class SolverRecipe(Recipe):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.options: Options = Options.parse(settings.options, "options")
        if settings.model:
            raise ValueError("The solver recipe takes the block as it is from base_model. Leave `model` out.")
        config = ArbConfig.from_pretrained(location := locate(settings.base_model))
        self.mixture = Mixture(self.options, settings.seed, config.rules())
        self.model = self._load()
        tokenizer = AutoTokenizer.from_pretrained(config.base_model, revision=config.base_revision)
        self.encoder = Encoder(self.model, tokenizer)
        for place, problem in self.mixture.own.items():
            try:
                self.encoder.encode(problem)
            except ValueError as error:
                raise ValueError(f"{place} cannot be learned: {error}.") from None
        self.model.requires_grad_(False).set_attn_implementation(ATTENTION)
        lora = LoraConfig(r=self.options.rank, lora_alpha=self.options.alpha, target_modules=_PROJECTIONS)
        inject_adapter_in_model(lora, self.model)
        self.lora_layers = [module for module in self.model.modules() if isinstance(module, LoraLayer)]
        for layer in self.lora_layers:
            layer.lora_A.float()
            layer.lora_B.float()
        if config.solver:
            self._start_from(ArbForCausalLM.from_pretrained(location).solver)

    def _load(self) -> Any:
        location = locate(self.settings.base_model)
        model = ArbForCausalLM.from_pretrained(location, dtype=self.settings.dtype, solver=False)
        if model.config.inject_layers:
            raise ValueError("base_model must have no inject_layers, as smollm2-135m-instruct.")
        return model

    def _start_from(self, solver: Solver) -> None:
        rank = len(solver.down[0])
        if (rank, rank * solver.scaling) != (self.options.rank, self.options.alpha):
            raise ValueError(
                f"base_model is a solver, so options must keep its rank {rank} and alpha {rank * solver.scaling:g}."
            )
        set_peft_model_state_dict(self.model, solver.peft_weights())

    def examples(self, step: int) -> list[Example]:
        rng = random.Random(f"{self.settings.seed}/{step}")
        examples: list[Example] = []
        for problem in self.mixture.draw(step, self.settings.batch_size, rng):
            # Some of GSM8K's solutions round or slip where the block would not.
            with suppress(ValueError):
                examples.append(self.encoder.encode(problem, concludes=rng.random() < _CONCLUDING))
            if len(examples) == self.settings.batch_size:
                break
        return examples

    def forward(self, examples: Sequence[Example]) -> dict[str, torch.Tensor]:
        device, dtype = self.model.device, self.model.dtype
        prompts, replies = pack([each.prompt for each in examples], [each.reply for each in examples], device)
        labels = torch.tensor([label for each in examples for label in each.labels], device=device)
        cache = DynamicCache()
        with torch.no_grad():
            self._run(prompts, cache, with_lora=False)
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32), disable_input_dtype_casting(self):
            hidden = self._run(replies, cache, with_lora=True)
        logits = self.model.get_output_embeddings()(hidden[labels != IGNORED])
        return {"loss": F.cross_entropy(logits.float(), labels[labels != IGNORED])}

    def _run(self, packed: Packed, cache: DynamicCache, with_lora: bool) -> torch.Tensor:
        for layer in self.lora_layers:
            layer.enable_adapters(with_lora)
        outputs = self.model.get_decoder()(
            input_ids=packed.ids, position_ids=packed.positions, packed=packed, **{CACHE_ARGUMENT: cache}
        )
        return outputs.last_hidden_state[0]

    def finish(self, folder: Path) -> dict[str, Any]:
        model = self._load()  # without peft's layers
        weights = get_peft_model_state_dict(self.model, save_embedding_layers=False)
        model.solver = Solver(model, weights, self.options.alpha / self.options.rank)
        model.config.solver = True
        model.save_adapter(folder)
        problems = read_training_report(locate(self.settings.base_model)).get("problems") or {}
        for kind, source in self.mixture.sources.items():
            name = self.options.problems.name if kind == "problems" and self.options.problems else kind
            problems[name] = max(len(source), problems.get(name, 0))
        return {"problems": problems}
