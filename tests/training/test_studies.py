import json
import random
import shutil
import socket
import subprocess
import sys
from collections import Counter
from itertools import islice

import pytest
import torch
from accelerate.state import AcceleratorState
from accelerate.utils import set_seed

from arb_calculator.rules import ArithmeticRules
from arb_calculator.steps import next_step
from arb_train.interface import InterfaceRecipe
from arb_train.settings import Settings
from arb_train.studies.interface import CachedRecipe
from arb_train.studies.joint import (
    HELD_OUT_TEMPLATES,
    TRAINING_TEMPLATES,
    JointPlan,
    JointRecipe,
    JointStudy,
    read_prose,
)
from arb_train.studies.problems import held_out_problems, training_problems
from arb_train.studies.running import run_study
from arb_train.studies.tokenizer import train_tokenizer

STRICT = ArithmeticRules(strict=True)
WORDS = ["river", "mill", "the", "old", "ran", "past", "quiet", "valley", "and", "sea"]


def study(name, folder, *assignments, **overrides):
    AcceleratorState._reset_state(reset_partial_state=True)
    run_study(name, "tiny", folder, assignments, "cpu", **overrides)
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")
    return json.loads((folder / "results.json").read_text())


@pytest.fixture(scope="module")
def prose(tmp_path_factory):
    path, rng = tmp_path_factory.mktemp("prose") / "prose.txt", random.Random(0)
    path.write_text("".join(" ".join(rng.choices(WORDS, k=12)) + ".\n" for _ in range(400)))
    return str(path)


@pytest.fixture(scope="module")
def joint(prose, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    return folder, study("joint", folder, prose=prose)


def test_no_test_equation_is_trained_on():
    tests = held_out_problems(20, 3)
    assert set(Counter(problem.group for problem in tests).values()) == {20}
    training = {problem.prompt for problem in islice(training_problems(random.Random(0), 3), 20_000)}
    assert not training & {problem.prompt for problem in tests}
    assert not set(TRAINING_TEMPLATES) & set(HELD_OUT_TEMPLATES)


@pytest.mark.parametrize("template", [*TRAINING_TEMPLATES, *HELD_OUT_TEMPLATES])
def test_the_block_forces_the_answer_after_every_template(template):
    write = next_step("1 + 1 = 2\n" * (template in TRAINING_TEMPLATES) + template.format("12 * 3 ="), STRICT)
    assert (write.text, write.forced) == (" 36", True)


def test_the_tokenizer_keeps_digits_and_operators_apart():
    tokenizer = train_tokenizer(["the total 12+12=24 -12"] * 50, 400)
    tokens = [tokenizer.decode([id_]) for id_ in tokenizer.encode("the total 12+12=-24")]
    assert tokens == ["the", " total", " ", *"12+12=-24"]


def test_joint_arms_share_weights_and_tokens_in_the_exact_mixture(joint):
    folder, results = joint
    assert results["runs"].keys() == {"baseline", "ARB"}
    plan = JointPlan(seeds=[0], **{name: results[name] for name in JointPlan.model_fields if name != "seeds"})
    recipes = []
    for arm in JointStudy(plan, folder / "data").arms().values():
        set_seed(0)
        recipes.append(JointRecipe(Settings(**arm, batch_size=20, output_dir=folder)))
    baseline, ours = recipes
    torch.testing.assert_close(baseline.state_dict(), ours.state_dict(), rtol=0, atol=0)
    assert baseline.examples(3) == ours.examples(3)
    assert not ours.model.calculator.guards
    assert ours.model.config.raw_logits

    tokens = Counter()
    for example in ours.examples(3):
        text = ours.tokenizer.decode(example.ids)
        tokens["prose" if "=" not in text else "direct" if text[0].isdigit() else "after text"] += len(example.ids)
    assert {kind: count / tokens.total() for kind, count in tokens.items()} == {
        "prose": 0.75,
        "direct": 0.15,
        "after text": 0.1,
    }


def test_a_study_resumes_and_refuses_another_plan(prose, tmp_path):
    first = study("joint", tmp_path, prose=prose)
    kept = (tmp_path / "baseline-seed-0" / "training.json").stat().st_mtime_ns
    shutil.rmtree(tmp_path / "arb-seed-0")
    assert study("joint", tmp_path, prose=prose) == first
    assert (tmp_path / "baseline-seed-0" / "training.json").stat().st_mtime_ns == kept
    with pytest.raises(ValueError, match="another steps"):
        study("joint", tmp_path, "steps=6", prose=prose)


def test_a_users_folder_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="holds no study"):
        study("staged", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_prose_from_a_data_set(tmp_path):
    (tmp_path / "train.jsonl").write_text('{"text": "one"}\n{"text": "two\\n"}\n{"text": "three"}\n')
    assert read_prose(str(tmp_path), most_chars=8) == ["one\n", "two\n"]


def test_staged_under_accelerate_launch(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    command = [*launch, f"--main_process_port={port}", "-m", "arb_train.studies", "staged", "--size=tiny"]
    subprocess.run([*command, "--device=cpu"], cwd=tmp_path, check=True)
    runs = json.loads((tmp_path / "runs/staged-tiny/results.json").read_text())["runs"]
    for (run,) in runs.values():
        assert run["processes"] == 2
        assert run["learned_parameters"] == pytest.approx(437_000, rel=0.005)
        assert [point["step"] for point in run["curve"]] == [2, 4]


def test_interface(tiny_base, tmp_path):
    results = study("interface", tmp_path, f"base_model={tiny_base}", "layer=0", "ranks=[1, 2]")
    sizes = {arm: run["learned_parameters"] for arm, (run,) in results["runs"].items()}
    assert len(sizes) == 8
    assert sizes["rank 2"] - sizes["rank 1"] == sizes["rank 1"] - sizes["no LoRA"] > 0


def test_cached_activations_give_the_same_loss(tiny_base, tmp_path):
    options = {"train_count": 1, "test_count": 1, "min_digits": 1, "max_digits": 2, "margin_weight": 0}
    model = {"inject_layers": [0], "lora_rank": 2}
    recipe = CachedRecipe(Settings(base_model=str(tiny_base), model=model, options=options, output_dir=tmp_path))
    torch.nn.init.normal_(recipe.model.block.injector.projection)
    examples = recipe.pool[:5]
    first, again = (recipe(examples)["loss"] for _ in range(2))
    recipe.run_network = lambda plan, ids: InterfaceRecipe.run_network(recipe, plan, ids)
    torch.testing.assert_close([first, again], [recipe(examples)["loss"]] * 2)
