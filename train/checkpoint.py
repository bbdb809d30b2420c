"""A run's checkpoint: one safetensors file, replaced atomically, so that a kill at any moment loses only steps."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import nn

from modeling_arb.storage.adapter import read_tensors, write_tensors

CHECKPOINT_NAME = "checkpoint.safetensors"


def check_folder(folder: Path, identity: dict[str, Any], restart: bool) -> None:
    """Refuse a folder that holds anything but this same run, or another run that may be restarted."""
    path = folder / CHECKPOINT_NAME
    if not path.exists():
        # A kill during the very first write leaves only a temporary file.
        if folder.exists() and any(entry.name != f"{CHECKPOINT_NAME}.tmp" for entry in folder.iterdir()):
            raise ValueError(f"{folder} is not empty and holds no training run. Choose another --output-dir.")
    elif not restart:
        saved = json.loads(read_tensors(path)[1]["settings"])
        if changed := sorted(name for name in identity if saved.get(name) != identity[name]):
            raise ValueError(
                f"{folder} holds a run with another {', '.join(changed)}. "
                "Choose another --output-dir, or pass --restart to replace that run."
            )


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
