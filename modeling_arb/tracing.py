"""What the block did in a text, worked out from the token ids without running the network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from arb_calculator.steps import Guard, Reading, Write
from modeling_arb.block.vocabulary import first_symbol

from .host import ArbPreTrainedModel


@dataclass(frozen=True)
class TraceStep:
    """What the block does after one token.

    Attributes:
        position, token: The token's index and text.
        reading: The expression, its residues and its answer, where the block writes.
        symbol: What it writes next, or None.
        guarded: Whether it restricts the next token instead.
    """

    position: int
    token: str
    reading: Reading | None
    symbol: str | None
    guarded: bool


@dataclass(frozen=True)
class Span:
    """A stretch of a reply that the block wrote: `reply[start:end] == text`."""

    start: int
    end: int
    text: str
    expression: str


class TracingMixin(ArbPreTrainedModel):
    def trace(
        self,
        input_ids: Sequence[int] | torch.Tensor,
        start: int = 0,
        *,
        arb_decimals: int | None = None,
        arb_rounding: str | None = None,
    ) -> list[TraceStep]:
        """The block's step after each token of one sequence, from position `start` on."""
        ids = _one_sequence(input_ids)
        positions = range(start, len(ids))
        steps = self.block.read(ids, positions, self.config.rules(arb_decimals, arb_rounding))
        return [
            TraceStep(
                position=position,
                token=self.block.vocabulary.decode([ids[position]]),
                reading=step.reading if isinstance(step, Write) else None,
                symbol=first_symbol(step.text) if isinstance(step, Write) else None,
                guarded=isinstance(step, Guard),
            )
            for position, step in zip(positions, steps, strict=True)
        ]

    def written_spans(self, input_ids: Sequence[int] | torch.Tensor, prompt_length: int, **rules: Any) -> list[Span]:
        """The answers that the block wrote after the first `prompt_length` tokens of one sequence.

        Offsets count in `tokenizer.decode(input_ids[prompt_length:], skip_special_tokens=True)`. Pass the
        `arb_decimals` and `arb_rounding` that `generate` had.
        """
        ids, vocabulary = _one_sequence(input_ids), self.block.vocabulary
        visible = [
            position for position in range(prompt_length, len(ids)) if ids[position] not in vocabulary.special_ids
        ]
        _, ends = vocabulary.prefixes([ids[position] for position in visible], range(len(visible)))
        before = {step.position + 1: step for step in self.trace(ids, max(prompt_length - 1, 0), **rules)}
        spans: list[Span] = []
        for position, end in zip(visible, ends, strict=True):
            step = before.get(position)
            if end is None or step is None or step.reading is None or step.symbol != vocabulary.decode([ids[position]]):
                continue
            text = step.symbol.lstrip()
            if spans and spans[-1].end == end - len(text):
                spans[-1] = replace(spans[-1], end=end, text=spans[-1].text + text)
            elif text:
                spans.append(Span(end - len(text), end, text, step.reading.expression))
        return spans


def _one_sequence(input_ids: Sequence[int] | torch.Tensor) -> list[int]:
    ids = torch.as_tensor(input_ids)
    if ids.ndim > 2 or (ids.ndim == 2 and len(ids) != 1):
        raise ValueError(f"Pass one sequence of token ids, not a batch of shape {tuple(ids.shape)}.")
    return ids.flatten().tolist()
