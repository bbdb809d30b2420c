import json
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
from accelerate import tracking
from accelerate.state import AcceleratorState

from arb_train.checkpoint import Checkpoint
from arb_train.loop import train
from arb_train.settings import BUILT_IN, load_stages
from hub_card.files import CHECKPOINT_NAME
from hub_card.releases import released_names
from modeling_arb.storage.adapter import ADAPTER_NAME, read_tensors


def weights(folder):
    return read_tensors(folder / ADAPTER_NAME)[1]["sha256"]


def report(folder):
    return json.loads((folder / "training.json").read_text())


@pytest.fixture
def config(tiny_base, tmp_path):
    path = tmp_path / "tiny.yaml"
    path.write_text(f"base_model: {tiny_base}\nsteps: 120\ncheckpoint_every: 1\ndevice: cpu\n")
    return path


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_training_certifies(train_tiny, device, dtype):
    folder = train_tiny(device=device, dtype=dtype)
    assert report(folder)["certified"]
    assert json.loads((folder / "config.json").read_text())["dtype"] == "float32"  # the base's


def test_every_example_of_one_digit_numbers_has_a_symbol_to_learn(train_tiny):
    folder = train_tiny(steps=40, batch_size=1, options={"min_digits": 1, "max_digits": 1})
    assert (folder / ADAPTER_NAME).exists()


def test_a_killed_run_resumes_to_the_same_weights(config, tiny_run, train_tiny, tmp_path):
    folder = tmp_path / "runs" / "tiny"
    process = subprocess.Popen([sys.executable, "-m", "arb_train", config], cwd=tmp_path)
    checkpoint = folder / CHECKPOINT_NAME
    while process.poll() is None and not (checkpoint.exists() and b'"step":"0"' not in checkpoint.read_bytes()):
        time.sleep(0.002)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert 0 < int(read_tensors(checkpoint)[1]["step"]) < 120
    assert weights(train_tiny(output_dir=folder)) == weights(tiny_run)


def test_a_finished_run_takes_no_more_steps(train_tiny, monkeypatch):
    folder = train_tiny(steps=3)
    before = weights(folder)
    monkeypatch.setattr(Checkpoint, "save", lambda *_: pytest.fail("it trained again"))
    assert weights(train_tiny(steps=3, output_dir=folder)) == before


def test_two_processes_train_a_certified_adapter(config, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
    subprocess.run([*launch, f"--main_process_port={port}", "-m", "arb_train", config], cwd=tmp_path, check=True)
    assert report(tmp_path / "runs" / "tiny")["certified"]
    assert report(tmp_path / "runs" / "tiny")["processes"] == 2


def test_trackers_get_each_step(train_tiny, monkeypatch):
    logged = []

    class Tracker(tracking.GeneralTracker):
        name, requires_logging_directory, tracker = "wandb", False, None

        def __init__(self, run_name):
            super().__init__()

        def log(self, values, step=None):
            logged.append((step, sorted(values)))

    monkeypatch.setitem(tracking.LOGGER_TYPE_TO_CLASS, "wandb", Tracker)
    monkeypatch.setattr(tracking, "get_available_trackers", lambda: [tracking.LoggerType.WANDB])
    train_tiny(steps=2, log_with=["wandb"])
    assert logged == [(step, ["cross_entropy", "loss", "margin"]) for step in (0, 1)]


def test_no_folder_is_overwritten_unasked(train_tiny, tiny_run, tmp_path):
    (tmp_path / "config.json").write_text("mine")
    with pytest.raises(ValueError, match="holds no training run"):
        train_tiny(output_dir=tmp_path)
    with pytest.raises(ValueError, match="another seed"):
        train_tiny(output_dir=tiny_run, seed=1)
    assert (tmp_path / "config.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("base_model: x\nstpes: 3", "stpes"),
        ("base_model: x\nsteps: -3", "steps"),
        ("steps: 3", "base_model"),
        ("base_model: [", "not YAML"),
        ("base_model: x\nstages: 3", "stages must be a list"),
        ("", "name: value"),
    ],
)
def test_a_wrong_yaml_names_the_cause(tmp_path, text, cause):
    (tmp_path / "wrong.yaml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        load_stages(str(tmp_path / "wrong.yaml"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": {"lora_rnak": 2}}, "lora_rnak"),
        ({"options": {"digits": 2}}, "digits"),
        ({"recipe": "soup"}, "soup"),
        ({"model": {"strict": True, "primes": [2]}, "options": {"min_digits": 9, "max_digits": 9}}, "almost none"),
    ],
)
def test_wrong_settings_name_the_cause(train_tiny, settings, cause):
    with pytest.raises(ValueError, match=cause):
        train_tiny(**settings)


def test_built_in_configs_and_assignments():
    for path in BUILT_IN.glob("*.yaml"):
        stages = load_stages(path.stem, ["learning_rate=1e-3", "model.inject_layers=[20]"], steps=7, device=None)
        assert {(each.learning_rate, *each.model["inject_layers"], each.steps) for each in stages} == {(1e-3, 20, 7)}
        assert stages[0].base_model in released_names() or len(stages[0].base_revision) == 40


def test_each_stage_goes_on_from_the_one_before(tiny_run, own_problems, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shared = f"recipe: solver\nbase_model: {tiny_run}\ndevice: cpu\nlearning_rate: 0.01\noptions: {{rank: 2}}\n"
    (tmp_path / "mine.yaml").write_text(
        f"{shared}stages: [{{steps: 1, options: {{problems: {own_problems}}}}}, steps: 0]"
    )
    stages = load_stages("mine.yaml")
    AcceleratorState._reset_state(reset_partial_state=True)
    assert train(stages)["problems"] == {"own.jsonl": 2}
    first, last = (read_tensors(f"runs/{name}/arb_solver.safetensors")[1] for name in ("mine-stage1", "mine"))
    assert first["sha256"] == last["sha256"]
    shutil.rmtree("runs/mine-stage1")
    with pytest.raises(ValueError, match="went on from other weights"):
        train(stages)
