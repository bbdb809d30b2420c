import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from hub_card.export import export
from modeling_arb import ArbForCausalLM
from modeling_arb.storage.adapter import ADAPTER_NAME


@pytest.fixture
def folder(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder, tmp_path / "copy")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def test_an_export_works_without_the_project(tiny_folder, tmp_path):
    script = os.path.join(os.path.dirname(__file__), "..", "without_project.py")
    environment = {**os.environ, "HF_MODULES_CACHE": str(tmp_path / "modules")}
    subprocess.run([sys.executable, script, tiny_folder], cwd=tmp_path, env=environment, check=True)


def test_a_thin_export_holds_no_base_weights_and_no_pickle(tiny_folder):
    names = {path.name for path in tiny_folder.iterdir()}
    assert {name for name in names if name.endswith(".safetensors")} == {ADAPTER_NAME}
    assert {name.rsplit(".")[-1] for name in names} == {"py", "json", "jinja", "md", "safetensors"}
    card = ModelCard.load(tiny_folder / "README.md")
    assert card.data.pipeline_tag == "text-generation"
    assert "| all       |        | 72       | 72  |" in card.text


def test_a_standalone_export_needs_no_base(tiny_run, tokenizer, tmp_path):
    export(str(tiny_run), tmp_path, standalone=True)
    edit_config(tmp_path, base_model=str(tmp_path / "gone"))
    output = AutoModelForCausalLM.from_pretrained(tmp_path).generate(
        **tokenizer("6*7=", return_tensors="pt"), max_new_tokens=2
    )
    assert tokenizer.decode(output[0]) == "6*7=42"


def test_saving_keeps_changed_base_weights(model, tmp_path):
    model.model.layers[0].mlp.up_proj.weight.data.mul_(2)
    model.save_pretrained(tmp_path / "saved")
    export(str(tmp_path / "saved"), tmp_path / "exported")
    loaded, info = ArbForCausalLM.from_pretrained(tmp_path / "exported", output_loading_info=True)
    assert not any(info.values())
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)


def test_a_subfolder_is_not_looked_for_in_the_base(folder):
    assert AutoModelForCausalLM.from_pretrained(folder.parent, subfolder=folder.name).arb is not None


def test_export_replaces_nothing_unasked(tiny_run, folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    (folder / "README.md").write_text("edited")
    with pytest.raises(ValueError, match="--overwrite"):
        export(str(tiny_run), folder)
    with pytest.raises(ValueError, match="not an earlier export"):
        export(str(tiny_run), tmp_path, overwrite=True)
    assert (folder / "README.md").read_text() == "edited"
    export(str(tiny_run), folder, overwrite=True)
    assert (folder / "README.md").read_text() != "edited"
    assert (folder / "notes.txt").read_text() == "mine"


def test_an_uncertified_run_is_not_exported(train_tiny, tmp_path):
    with pytest.raises(ValueError, match="not certified"):
        export(str(train_tiny(steps=1)), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"primes": [7, 9]}, "9 is not"),
        ({"primes": 7}, "primes must be a list"),
        ({"decimals": -1}, "decimals must be"),
        ({"inject_layers": [2]}, "inject_layers must be"),
        ({"lora_rank": "8"}, "lora_rank must be"),
        ({"formulas": [{"name": "f"}]}, "formulas is malformed"),
        ({"injector_width": 16}, "does not fit the settings"),
        ({"lora_rank": 2}, "does not fit the settings"),
        ({"format_version": 2}, "Upgrade arb-lm"),
        ({"base_model": None}, "names no base_model"),
    ],
)
def test_a_wrong_config_names_the_cause(folder, changes, cause):
    edit_config(folder, **changes)
    with pytest.raises(ValueError, match=cause):
        AutoModelForCausalLM.from_pretrained(folder)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_bytes(path.read_bytes()[:-4] + b"\1\2\3\4"),
        lambda path: path.write_bytes(b""),
        lambda path: save_file({name: tensor * 0 for name, tensor in load_file(path).items()}, path),
    ],
)
def test_a_damaged_adapter_names_the_cause(folder, damage):
    damage(folder / ADAPTER_NAME)
    with pytest.raises(ValueError, match=f"{ADAPTER_NAME} is damaged"):
        AutoModelForCausalLM.from_pretrained(folder)


def test_a_missing_adapter_names_the_cause(folder):
    (folder / ADAPTER_NAME).unlink()
    with pytest.raises(OSError, match=f"has no {ADAPTER_NAME}"):
        AutoModelForCausalLM.from_pretrained(folder)


def test_an_adapter_for_another_base_names_the_cause(folder, make_base):
    edit_config(folder, base_model=str(make_base(seed=1)))
    with pytest.raises(ValueError, match="another base model"):
        AutoModelForCausalLM.from_pretrained(folder)


def test_a_tokenizer_that_merges_digits_names_the_cause(make_base):
    with pytest.raises(ValueError, match="single-digit tokens"):
        ArbForCausalLM.from_base(str(make_base(split_digits=False)))
