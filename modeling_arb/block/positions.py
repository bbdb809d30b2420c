"""The positions that `logits_to_keep` selects."""

import torch

from .residual_block import Place


def keep_positions(states: torch.Tensor, logits_to_keep: int | torch.Tensor) -> torch.Tensor:
    """Select from (batch, length, width): the last few, the same positions in each row, or some per row."""
    if isinstance(logits_to_keep, int):
        return states[:, -logits_to_keep:]
    logits_to_keep = logits_to_keep.to(states.device)
    if logits_to_keep.ndim == 1:
        return states[:, logits_to_keep]
    if logits_to_keep.dtype == torch.bool:
        return states[logits_to_keep]
    return torch.take_along_dim(states, logits_to_keep[..., None], dim=1)


def kept_places(batch_size: int, length: int, logits_to_keep: int | torch.Tensor) -> list[Place]:
    """The place of each row of logits, in their order."""
    numbered = torch.arange(batch_size * length, device="cpu").view(batch_size, length, 1)
    return [divmod(number, length) for number in keep_positions(numbered, logits_to_keep).flatten().tolist()]
