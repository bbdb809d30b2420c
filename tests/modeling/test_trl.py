"""TRL's trainers, which load a model by name, wrap its `forward` and compute their own losses."""

import math

import pytest
import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM
from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

from hub_card.export import export
from modeling_arb import attach

TEXT = "So 4 + 3 = 7 million, and 2 + 2 = 5"
PROBLEM = "<|im_start|>user\nTom had 17 cups and broke 5. How many cups are left?<|im_end|>\n<|im_start|>assistant\nSo"
ONE_STEP = {"max_steps": 1, "use_cpu": True, "bf16": False, "report_to": [], "save_strategy": "no"}


@pytest.fixture(params=["attached", "exported", "with an adapter"])
def student(request, tiny_base, tiny_folder, tokenizer, tmp_path):
    """A model with the block, or its folder's name. Each has the weights of the tiny base."""
    if request.param == "attached":
        return attach(AutoModelForCausalLM.from_pretrained(tiny_base), tokenizer)
    if request.param == "exported":
        export(str(tiny_base), tmp_path / "exported")
        return str(tmp_path / "exported")
    return str(tiny_folder)


def fine_tune(model, text, folder):
    trainer = SFTTrainer(model, SFTConfig(folder, **ONE_STEP), train_dataset=Dataset.from_dict({"text": [text]}))
    return trainer, trainer.train().training_loss


def assert_answers(model, tokenizer):
    output = model.generate(**tokenizer("347 * 291 =", return_tensors="pt"), max_new_tokens=8)
    assert tokenizer.decode(output[0]).startswith("347 * 291 = 100977")


def test_fine_tuning_has_the_bases_loss_and_keeps_the_block(student, tiny_base, tokenizer, tmp_path):
    trainer, loss = fine_tune(student, TEXT, tmp_path)
    assert loss == pytest.approx(fine_tune(str(tiny_base), TEXT, tmp_path)[1])
    assert_answers(trainer.model, tokenizer)
    if isinstance(student, str):
        trainer.save_model(tmp_path / "tuned")
        assert_answers(AutoModelForCausalLM.from_pretrained(tmp_path / "tuned"), tokenizer)


def test_a_solver_is_trained_as_it_generates(solver, solver_run, tokenizer, tmp_path):
    export(str(solver_run), tmp_path / "solver")
    ids = tokenizer(PROBLEM + tokenizer.eos_token, return_tensors="pt").input_ids
    with torch.no_grad():
        with_solver, without = (solver(ids, labels=ids, use_solver=use).loss.item() for use in (True, False))
    _, loss = fine_tune(str(tmp_path / "solver"), PROBLEM, tmp_path)
    assert loss == pytest.approx(with_solver, abs=abs(with_solver - without) / 10)


def test_a_reference_model_scores_as_the_untrained_policy(student, tmp_path):
    pairs = Dataset.from_dict({"prompt": ["So 2 + 2 ="], "chosen": [" 5"], "rejected": [" 4"]})
    loss = DPOTrainer(student, args=DPOConfig(tmp_path, **ONE_STEP), train_dataset=pairs).train().training_loss
    assert loss == pytest.approx(math.log(2), abs=1e-4)
