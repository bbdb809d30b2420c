"""Run the known tokens of an answer in one pass, and hand their logits to `generate` step by step."""

from collections import deque
from itertools import islice

import torch
from transformers import Cache

from modeling_arb.block.residual_block import Plan
from modeling_arb.block.vocabulary import Vocabulary

# Logits that wait their turn take memory: 2,048 rows of SmolLM2's are 200 MB in bfloat16.
MOST_STORED_ROWS = 2048


class LookAhead:
    """The state of one `generate` call. The stock loop still picks every token; a wrong guess is cropped."""

    def __init__(
        self, cache: Cache, vocabulary: Vocabulary, prompt_length: int, max_length: int, pad_token_id: int | None
    ) -> None:
        self.cache = cache
        self.vocabulary = vocabulary
        self.prompt_length = prompt_length
        self.max_length = max_length
        self.pad_token_id = pad_token_id
        # For each token that the cache holds early: its id in every row, and the logits that follow it.
        self._stored: deque[tuple[list[list[int]], torch.Tensor]] = deque()

    def replay(self, input_ids: torch.Tensor) -> torch.Tensor | None:
        """The stored logits after `input_ids`, or None if they were not foreseen."""
        if self._stored and input_ids.tolist() == self._stored[0][0]:
            return self._stored.popleft()[1]
        self.rewind()
        return None

    def rewind(self) -> None:
        """Take the tokens that the loop has not picked out of the cache."""
        if self._stored:
            self.cache.crop(-len(self._stored))
            self._stored.clear()

    def foresee(self, plan: Plan, input_ids: torch.Tensor, total_length: int) -> torch.Tensor | None:
        """The next tokens, (batch, count), as far as they are known in every row."""
        batch_size, length = input_ids.shape
        # The loop never asks for the logits after its last token.
        room = max(0, min(self.max_length - total_length - 1, MOST_STORED_ROWS // batch_size))
        rows = []
        for row, last_id in enumerate(input_ids[:, -1].tolist()):
            if last_id == self.pad_token_id and total_length > self.prompt_length:
                rows.append([last_id] * room)  # a finished row goes on with padding
            elif write := plan.writes.get((row, length - 1)):
                rows.append(list(islice(self.vocabulary.spell(write.text), room)))
            else:
                return None
        count = min(map(len, rows))
        return input_ids.new_tensor([ids[:count] for ids in rows]) if count else None

    def store(self, known: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        """Keep the logits that follow the `known` tokens, and return the ones before them."""
        first, *later = logits.split(1, dim=1)
        self._stored.extend(zip(known.T[..., None].tolist(), later, strict=True))
        return first


def lengthen(
    known: torch.Tensor, input_ids: torch.Tensor, attention_mask: torch.Tensor | None, position_ids: torch.Tensor | None
) -> tuple[torch.Tensor, torch.Tensor | None, torch.Tensor | None]:
    """A call's inputs with the `known` tokens appended."""
    if attention_mask is not None:
        attention_mask = torch.cat([attention_mask, attention_mask.new_ones(known.shape)], dim=1)
    if position_ids is not None:
        steps = torch.arange(1, known.shape[1] + 1, device=position_ids.device)
        position_ids = torch.cat([position_ids, position_ids[:, -1:] + steps], dim=1)
    return torch.cat([input_ids, known], dim=1), attention_mask, position_ids
