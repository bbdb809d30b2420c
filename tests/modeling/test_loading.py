import json
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
import torch
import transformers
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM

from hub_card.export import export
from modeling_arb import ArbForCausalLM, certify
from modeling_arb.storage.adapter import ADAPTER_NAME
from modeling_arb.storage.remote_code import remote_code


@pytest.fixture
def folder(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder, tmp_path / "copy")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


@pytest.mark.parametrize("package", ["modeling_arb", "folder.arb_storage_auto_classes"])
def test_an_old_transformers_is_named_before_anything_is_imported_from_it(tiny_folder, tmp_path, package):
    (tmp_path / "folder").symlink_to(tiny_folder)
    code = f"""
import importlib.metadata as metadata, transformers
version, metadata.version = metadata.version, lambda name: "4.57.1" if name == "transformers" else version(name)
import {package}
"""
    error = subprocess.run([sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True).stderr
    assert "pip install --upgrade 'transformers>=5.17'" in error


def test_a_folders_code_imports_nothing_of_the_project_by_name():
    assert not re.findall(
        r"^ *(?:from|import) (?:arb_|\w+_arb\b|hub_card|eml_trees).*", "".join(remote_code().values()), re.M
    )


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


def test_export_replaces_no_weights_that_it_did_not_write(tiny_run, model, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    model.save_pretrained(tmp_path / "fine-tuned")
    for folder in (run, tmp_path / "fine-tuned"):
        with pytest.raises(ValueError, match="not an earlier export"):
            export(str(tiny_run), folder, overwrite=True)


def test_overwriting_leaves_nothing_of_the_earlier_model(tiny_run, tiny_folder, solver_run, tmp_path):
    export(str(solver_run), tmp_path, standalone=True)
    export(str(tiny_run), tmp_path, overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in tiny_folder.iterdir()}


@pytest.mark.parametrize(
    "change", [lambda model: model.resize_token_embeddings(400), lambda model: model.lm_head.weight.data.mul_(2)]
)
def test_a_thin_folder_that_would_not_load_is_not_written(model, change, tmp_path):
    change(model)
    with pytest.raises(ValueError, match="Use save_pretrained"):
        model.save_thin(tmp_path / "thin")
    assert not (tmp_path / "thin").exists()
    model.save_pretrained(tmp_path / "whole")
    assert ArbForCausalLM.from_pretrained(tmp_path / "whole").lm_head.weight.equal(model.lm_head.weight)


@pytest.mark.filterwarnings("ignore:.*(quantiz|TypedStorage)")
def test_a_quantised_model_saves_thin_and_names_what_it_cannot_do(model, tmp_path):
    torch.ao.quantization.quantize_dynamic(model, {"lm_head"}, inplace=True)
    model.config.quantization_config = {"quant_method": "bitsandbytes", "load_in_8bit": True}
    model.save_thin(tmp_path / "thin")
    assert certify(ArbForCausalLM.from_pretrained(tmp_path / "thin")).holds
    for action in (certify, lambda model: model.save_pretrained(tmp_path / "whole")):
        with pytest.raises(ValueError, match="quantised"):
            action(model)
    assert not (tmp_path / "whole").exists()


def test_a_token_in_an_older_config_is_not_saved_again(folder, tmp_path):
    edit_config(folder, token="hf_secret")
    export(str(folder), tmp_path / "again")
    assert "hf_secret" not in (tmp_path / "again" / "config.json").read_text()


def test_the_architecture_that_training_libraries_look_up_has_the_block(folder):
    (name,) = AutoConfig.from_pretrained(folder).architectures
    assert getattr(transformers, name).from_pretrained(folder).arb is not None


@pytest.mark.parametrize("value", [None, "x", -1, 0, 1.5, [], {"a": 1}])
def test_any_damaged_field_loads_or_is_a_clear_error(folder, value):
    whole = json.loads((folder / "config.json").read_text())
    for name in whole.keys() - {"model_type", "base_model"}:
        (folder / "config.json").write_text(json.dumps(whole | {name: value}))
        with suppress(ValueError, OSError):
            assert ArbForCausalLM.from_pretrained(folder).config.num_hidden_layers == 2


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
        ({"num_hidden_layers": 3}, "do not fit the config.json"),
        ({"num_hidden_layers": 1}, "do not fit the config.json"),
        ({"standalone": "no"}, "standalone"),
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
