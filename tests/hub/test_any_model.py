"""The commands on a model that has no adapter."""

import json
import shutil

import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModelForCausalLM, AutoTokenizer

from arb_cli.main import main
from hub_card.evaluation import word_problems
from hub_card.evaluation.replies import complete
from hub_card.export import export
from hub_card.releases import load
from modeling_arb import detach


def answer(model, folder, prompt="2000 / 3 =", **options):
    (text,) = complete(model, AutoTokenizer.from_pretrained(folder), [prompt], 8, 1, **options)
    return text


@pytest.mark.parametrize("standalone", [False, True])
def test_an_export_is_its_base_with_the_block(plain_model, tmp_path, standalone):
    source = shutil.copytree(plain_model, tmp_path / "source")
    export(str(source), tmp_path / "out", standalone)
    assert (tmp_path / "out" / "model.safetensors").exists() == standalone
    assert ModelCard.load(tmp_path / "out" / "README.md").data.license is None  # it is the base's
    if standalone:
        shutil.rmtree(source)
    arguments = {"attn_implementation": "eager", "dtype": torch.float64}
    model = AutoModelForCausalLM.from_pretrained(tmp_path / "out", decimals=2, **arguments)
    base = AutoModelForCausalLM.from_pretrained(plain_model, **arguments)
    assert answer(model, tmp_path / "out").startswith(" 666.67")
    ours, theirs = (each(torch.tensor([[5, 80, 90]]), output_attentions=True) for each in (model, base))
    assert torch.equal(ours.logits, theirs.logits) and ours.attentions


def test_saving_a_loaded_export_keeps_the_block_and_changed_weights(plain_model, tmp_path):
    export(str(plain_model), tmp_path / "thin")
    model = AutoModelForCausalLM.from_pretrained(tmp_path / "thin")
    model.lm_head.weight.data.mul_(2)
    model.save_pretrained(tmp_path / "saved")
    export(str(tmp_path / "saved"), tmp_path / "again")
    again = AutoModelForCausalLM.from_pretrained(tmp_path / "again")
    assert again.lm_head.weight.equal(model.lm_head.weight)
    assert answer(again, tmp_path / "again").startswith(" 666.666")
    detach(again).save_pretrained(tmp_path / "plain")
    assert json.loads((tmp_path / "plain" / "config.json").read_text())["model_type"] == "gpt2"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "Upgrade arb-lm"),
        ({"standalone": True}, "base_config must be"),
        ({"decimal_comma": "no"}, "decimal_comma"),
    ],
)
def test_a_wrong_config_names_the_cause(plain_model, tmp_path, changes, cause):
    export(str(plain_model), tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tmp_path / "config.json").read_text()) | changes))
    with pytest.raises(ValueError, match=cause):
        load(str(tmp_path))


@pytest.mark.parametrize(("config", "cause"), [("[]", "config"), ('{"model_type": "t5"}', "causal language model")])
def test_another_kind_of_folder_names_the_cause(tmp_path, config, cause):
    (tmp_path / "config.json").write_text(config)
    with pytest.raises(ValueError, match=cause):
        load(str(tmp_path))


def test_explain_uses_an_exports_settings(plain_model, tmp_path, capsys):
    export(str(plain_model), tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"decimals": 3}))
    for model, answer in {tmp_path: "0.667", plain_model: "0.666667", "smollm2-135m": "0.666667"}.items():
        assert main(["explain", "2 / 3 =", "--model", str(model)]) == 0
        assert capsys.readouterr().out.endswith(f"writes: {answer}\n")


@pytest.mark.parametrize("kind", ["plain_model", "tiny_run"])
def test_a_decimal_comma_is_saved_and_a_flag_overrides_it(kind, request, tmp_path, capsys):
    export(str(request.getfixturevalue(kind)), tmp_path / "point")
    AutoModelForCausalLM.from_pretrained(tmp_path / "point", decimal_comma=True).save_pretrained(tmp_path / "saved")
    export(str(tmp_path / "saved"), tmp_path / "comma")
    assert "| 3 × $4,75 =" in (tmp_path / "comma" / "README.md").read_text("utf-8")
    cases = {"point": "0.375", "point --decimal-comma": "375", "comma": "375", "comma --no-decimal-comma": "0.375"}
    for case, value in cases.items():
        folder, *flags = case.split()
        arguments = ["1.500 / 4 =", "--model", str(tmp_path / folder), *flags]
        assert main(["explain", *arguments]) == 0
        assert capsys.readouterr().out.endswith(f"writes: {value}\n")
        assert main(["run", *arguments, "--raw", "--max-new-tokens", "6"]) == 0
        assert capsys.readouterr().out.startswith(f"1.500 / 4 = {value}")


def test_eval_keeps_replies_and_asks_only_for_the_missing(plain_model, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(word_problems, "MAX_REPLY_TOKENS", 6)
    monkeypatch.chdir(tmp_path)
    asked, ask = [], word_problems.ask
    monkeypatch.setattr(word_problems, "ask", lambda *args: (asked.append(args[2:]), ask(*args))[1])
    (tmp_path / "p.jsonl").write_text('{"question": "347*291", "answer": 100977}\n{"question": "6*7", "answer": 42}')
    command = ["eval", str(plain_model), "--word-problems", "p.jsonl", "--replies", "replies.json"]
    assert main([*command, "--systems", "block", "--count", "1"]) == main(command) == 0
    assert asked == [(["347*291"], "block"), (["6*7", "347*291"], "base"), (["6*7"], "block")]
    assert json.loads((tmp_path / "replies.json").read_text())["replies"]["347*291"]["block"]["text"] == "100977"

    (tmp_path / "other.json").write_text('{"format_version": 1, "tables": []}')
    causes = {
        "--dtype bfloat16": "holds the replies of",
        "--systems solver": "needs a solver's LoRA",
        "--replies other.json": "not a file of replies",
        "--replies p.jsonl": "is damaged",
        "--json replies.json --overwrite": "a file each",
    }
    for arguments, cause in causes.items():
        assert main([*command, *arguments.split()]) == 1
        assert cause in capsys.readouterr().err


def test_run_eval_and_certify(plain_model, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("hub_card.evaluation.word_problems.MAX_REPLY_TOKENS", 6)
    monkeypatch.chdir(tmp_path)
    assert main(["run", "-m", str(plain_model), "--max-new-tokens", "7", "What is 8123 times 977?"]) == 0
    assert capsys.readouterr().out.startswith("7936171")

    (tmp_path / "p.jsonl").write_text('{"question": "347*291", "answer": 100977}\n')
    (tmp_path / "text.txt").write_text("So 6 * 7 = 42.\n")
    arguments = "--suite compound strict --count 2 --word-problems p.jsonl --containment text.txt"
    assert main(["eval", str(plain_model), *arguments.split(), "--json", str(tmp_path / "out.json")]) == 0
    compound, strict, words, _, logits = (t["rows"] for t in json.loads((tmp_path / "out.json").read_text())["tables"])
    assert (compound[-1][2:], strict[-1], logits[0][-1]) == ([2, 2, 0], ["all", 14, 14], 0)
    assert [(row[0], row[2]) for row in words] == [("base", 0), ("base with the block", 1)]

    assert main(["certify", str(plain_model)]) == 1
    assert "no adapter" in capsys.readouterr().err
