"""What the training loop needs from a recipe."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from .settings import Settings


class Recipe(nn.Module, ABC):
    """A model, its data and its loss. The loop trains and checkpoints the parameters that require a gradient."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    @abstractmethod
    def examples(self, step: int) -> Sequence[Any]:
        """The `batch_size` examples of a step, for all processes together. They depend on seed and step alone."""

    @abstractmethod
    def forward(self, examples: Sequence[Any]) -> dict[str, torch.Tensor]:
        """The "loss" on one process's examples, and other scalars to log."""

    def measure(self) -> dict[str, float]:
        """Figures for the run's curve, which gets a point at each checkpoint."""
        return {}

    @abstractmethod
    def finish(self, folder: Path) -> dict[str, Any]:
        """Save what `arb export` reads, and return figures for the run's report."""
