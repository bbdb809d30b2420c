"""Files that commit 4e85595 wrote, without the exports' code and cards. They must open in every later release."""

import json
import shutil
from pathlib import Path

import pytest
from accelerate.state import AcceleratorState

import eml_trees
from arb_cli.main import main
from arb_train.checkpoint import Checkpoint
from hub_card.evaluation.replies import complete_ids
from hub_card.files import read_training_report
from hub_card.releases import load

FILES = Path(__file__).with_name("version_1")
REPLIES = json.loads((FILES / "replies.json").read_bytes())


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    """The files name their base tiny/base, which is a folder from here."""
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))
    AcceleratorState._reset_state(reset_partial_state=True)


def assert_replies(folder, replies):
    model, tokenizer = load(folder, "cpu")
    for prompt, ids in replies.items():
        assert complete_ids(model, tokenizer, [tokenizer.encode(prompt)], len(ids), 1) == [ids], prompt


@pytest.mark.parametrize("folder", REPLIES)
def test_a_model_gives_the_same_replies_also_when_exported_again(folder):
    assert_replies(folder, REPLIES[folder])
    assert main(["export", folder, "again"]) == 0
    assert_replies("again", REPLIES[folder])


def test_a_formula_predicts_and_mounts():
    assert eml_trees.load("formula.json").inputs == ("v", "c")
    assert main(["mount", "export", "drag", "formula.json"]) == 0
    assert_replies("export", REPLIES["mounted-export"])


@pytest.mark.parametrize(
    ("config", "folder", "last_step"),
    [("interface.yaml", "interrupted-run", 120), ("solver.yaml", "interrupted-solver-run", 8)],
)
def test_a_checkpoint_resumes(config, folder, last_step, monkeypatch):
    # The upgrade step for a config. The checkpoint still names both options.
    lines = Path(config).read_text().splitlines(keepends=True)
    Path(config).write_text("".join(line for line in lines if not line.endswith(": false\n")))
    saved, save = [], Checkpoint.save
    monkeypatch.setattr(Checkpoint, "save", lambda self, step: (saved.append(step), save(self, step)))
    assert main(["train", config, "--output-dir", folder]) == 0
    assert saved == [last_step]
    assert read_training_report(folder).get("certified", True)
    assert_replies(folder, {"347 * 291 =": REPLIES["run"]["347 * 291 ="]})
