"""What the block did in a text, worked out from the token ids without running the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from arb_calculator.calculator import Action
from arb_calculator.options import Options
from arb_calculator.spans import Span, find_spans_in_ids
from arb_calculator.steps import Reading

from .host import ArbHost


@dataclass(frozen=True)
class TraceStep:
    """What the block does after one token.

    Attributes:
        position, token: The token's index and text.
        reading: The expression, its residues and its answer, where the block writes.
        symbol: The text of the token that it writes next, or None.
        guarded: Whether it restricts the next token instead.
        forced: False where it writes the symbol only if the model would have written a number.
    """

    position: int
    token: str
    reading: Reading | None
    symbol: str | None
    guarded: bool
    forced: bool = False


class TracingMixin(ArbHost):
    def trace(self, input_ids: Sequence[int] | torch.Tensor, start: int = 0, **options: Any) -> list[TraceStep]:
        """The block's step after each token of one sequence, from position `start` on."""
        ids, decode, chosen = _one_sequence(input_ids), self.calculator.vocabulary.decode, self._arb_chosen(options)
        positions, steps = range(start, len(ids)), []
        for position, found in zip(positions, self.calculator.actions(ids, positions, chosen.rules), strict=True):
            action = found if found and chosen.use_arb else Action()
            symbol = decode(action.tokens[:1]) if action.reading else None
            guarded = action != Action() and symbol is None
            token = decode([ids[position]])
            steps.append(TraceStep(position, token, action.reading, symbol, guarded, bool(symbol) and action.forced))
        return steps

    def written_spans(self, input_ids: Sequence[int] | torch.Tensor, prompt_length: int, **options: Any) -> list[Span]:
        """The answers that the block wrote after the first `prompt_length` tokens of one sequence.

        Offsets count in `tokenizer.decode(input_ids[prompt_length:], skip_special_tokens=True)`. Pass the options
        that `generate` had.
        """
        ids, chosen = _one_sequence(input_ids), self._arb_chosen(options)
        return find_spans_in_ids(self.calculator, ids, prompt_length, chosen.rules) if chosen.use_arb else []

    def _arb_chosen(self: Any, options: dict[str, Any]) -> Options:
        return self.arb_options.updated(vars(self.generation_config)).with_keywords(**options)


def _one_sequence(input_ids: Sequence[int] | torch.Tensor) -> list[int]:
    ids = torch.as_tensor(input_ids)
    if ids.ndim > 2 or (ids.ndim == 2 and len(ids) != 1):
        raise ValueError(f"Pass one sequence of token ids, not a batch of shape {tuple(ids.shape)}.")
    return ids.flatten().tolist()
