"""Choose where a model runs."""

import torch


def choose_device(name: str | None) -> str:
    """`name` if this machine has that device; without a name, its accelerator, or else the CPU."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    best = "cpu" if accelerator is None else accelerator.type
    if name not in (None, "cpu", best):
        raise ValueError(f"This machine has no {name} device.")
    return name or best
