"""The two changes that the block makes to logits. Neither has parameters."""

import torch

from .vocabulary import Vocabulary

GUARD_GAP = 60.0
# How far below a written symbol the other tokens lie at most. It bounds what a false equation costs a score.
LINE_BREAK_FLOOR, OTHER_FLOOR, LAST_RESORT_FLOOR = -60.0, -75.0, -90.0


def written_floor(vocabulary: Vocabulary, size: int) -> torch.Tensor:
    """The least logit of each token at a position where the block writes.

    It decides who wins if the caller bans the right symbol: a line break, never another digit. End-of-text
    comes last too, or beam search would collect cut-off answers as finished ones.
    """
    floor = torch.full((size,), OTHER_FLOOR)
    floor[vocabulary.newline_id] = LINE_BREAK_FLOOR
    floor[[*vocabulary.symbol_ids, *vocabulary.special_ids]] = LAST_RESORT_FLOOR
    return floor


def settle(logits: torch.Tensor, top: torch.Tensor, floor: torch.Tensor) -> torch.Tensor:
    """Shift `top` to 0, where a repetition penalty cannot lower it, and raise the rest to `floor`."""
    return torch.maximum(logits - top, floor)


def cap_banned(logits: torch.Tensor, banned: torch.Tensor) -> torch.Tensor:
    """Hold the banned tokens `GUARD_GAP` below the best allowed one, and touch nothing else."""
    cap = logits.masked_fill(banned, -torch.inf).amax(-1, keepdim=True) - GUARD_GAP
    return torch.where(banned, torch.minimum(logits, cap), logits)
