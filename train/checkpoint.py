"""A run's checkpoint: one safetensors file, replaced atomically, so that a kill at any moment loses only steps."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from hub_card.files import CHECKPOINT_NAME, holds_files
from modeling_arb.storage.adapter import read_tensors, write_tensors

from .settings import Settings

# Options that a checkpoint of version 1 may name. Its run goes on without them.
_RETIRED_OPTIONS = ("mawps_worked", "unordered_comparisons")


def check_folder(settings: Settings, restart: bool) -> int | None:
    """Refuse a folder that holds anything but this same run, or another run that may be restarted.

    Returns the steps that are done, or None if the run starts afresh.
    """
    folder, identity = settings.output_dir, settings.identity()
    if not (folder / CHECKPOINT_NAME).exists():
        if holds_files(folder):
            raise ValueError(f"{folder} is not empty and holds no training run. Choose another --output-dir.")
        return None
    if restart:
        return None
    _, metadata = read_tensors(folder / CHECKPOINT_NAME)
    saved = json.loads(metadata["settings"])
    saved["options"] = {name: value for name, value in saved["options"].items() if name not in _RETIRED_OPTIONS}
    if changed := sorted(name for name in identity if saved.get(name) != identity[name]):
        raise ValueError(
            f"{folder} holds a run with another {', '.join(changed)}. "
            "Choose another --output-dir, or pass --restart to replace that run."
        )
    return int(metadata["step"])


def check_stages(stages: Sequence[Settings], restart: bool) -> None:
    """Check every stage's folder before the first stage takes its hours."""
    unfinished = None
    for stage in stages:
        done = check_folder(stage, restart)
        if done is not None and unfinished is not None:
            raise ValueError(
                f"{stage.output_dir} went on from other weights than those that {unfinished} is still to get. "
                "Choose another --output-dir, or pass --restart to replace that run."
            )
        unfinished = unfinished or (stage.output_dir if done != stage.steps else None)


class Checkpoint:
    def __init__(
        self,
        folder: Path,
        identity: dict[str, Any],
        parameters: dict[str, nn.Parameter],
        optimizer: torch.optim.Optimizer,
    ) -> None:
        self.path = folder / CHECKPOINT_NAME
        self.identity, self.parameters, self.optimizer = identity, parameters, optimizer
        self.curve: list[dict[str, float]] = []

    def save(self, step: int) -> None:
        tensors: dict[str, torch.Tensor] = dict(self.parameters)
        for index, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        settings, curve = json.dumps(self.identity), json.dumps(self.curve)
        write_tensors(self.path, tensors, step=str(step), settings=settings, curve=curve)

    def load(self) -> int:
        """Restore the parameters and the optimizer, and return the number of steps done."""
        tensors, metadata = read_tensors(self.path)
        with torch.no_grad():
            for name, parameter in self.parameters.items():
                parameter.copy_(tensors.pop(name))
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in tensors.items():
            _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = tensor
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})
        self.curve = json.loads(metadata["curve"])
        return int(metadata["step"])
