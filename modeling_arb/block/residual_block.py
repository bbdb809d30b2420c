"""The Arithmetic Residual Block: it reads token ids, injects the next symbol and shapes the logits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import nn

from arb_calculator.rules import ArithmeticRules
from arb_calculator.steps import CONTEXT_CHARS, TAIL_CHARS, Guard, Write, may_act, next_step
from configuration_arb.config import ArbConfig

from .injector import HeadLora, Injector
from .logits import cap_banned, settle, written_floor
from .vocabulary import PADDING, SYMBOL_INDEX, SYMBOLS, Vocabulary, first_symbol

# A place in the batch: the row, and the position among the tokens of this call.
Place = tuple[int, int]


@dataclass(frozen=True)
class Plan:
    """What the block does in one pass."""

    writes: dict[Place, Write]
    guards: dict[Place, Guard]

    @property
    def symbols(self) -> list[int]:
        """The index of the symbol that each write starts with."""
        return [SYMBOL_INDEX[first_symbol(write.text)] for write in self.writes.values()]


def _as_index(places: Sequence[Place], device: torch.device) -> tuple[torch.Tensor, ...]:
    return torch.tensor(places, device=device).unbind(1)


class ArithmeticResidualBlock(nn.Module):
    """The frozen calculator and its learned interface. It knows nothing of the network around it."""

    def __init__(self, config: ArbConfig, vocabulary: Vocabulary, head: nn.Linear) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.guard, self.raw_logits = config.guard, config.raw_logits
        sites = len(config.inject_layers or ()) + 1  # the last site follows the final norm
        self.injector = Injector(len(SYMBOLS), config.injector_width, config.hidden_size, sites)
        self.head_lora = HeadLora(head, config.lora_rank) if config.lora_rank else None

    def is_idle(self, history: torch.Tensor) -> bool:
        """Whether the last few tokens alone show that the block stays out at the end of every row."""
        for tail in history[:, -TAIL_CHARS:].tolist():
            text = self.vocabulary.decode(tail)
            cut_short = history.shape[1] > TAIL_CHARS and (len(text) <= TAIL_CHARS or PADDING in tail)
            if cut_short or may_act(text[-TAIL_CHARS:]):
                return False
        return True

    def read(
        self, ids: Sequence[int], positions: Sequence[int], rules: ArithmeticRules
    ) -> Iterator[Write | Guard | None]:
        """The step after each of the rising `positions` of one row, from the tokens up to it alone."""
        if not positions:
            return
        # A character takes four tokens at most, so older tokens are out of the reader's sight.
        skipped = 0 if PADDING in ids else max(0, positions[0] - 4 * CONTEXT_CHARS)
        text, ends = self.vocabulary.prefixes(ids[skipped:], (position - skipped for position in positions))
        for end in ends:
            yield None if end is None else next_step(text, rules, end)

    def plan(self, history: torch.Tensor, length: int, wanted: Sequence[Sequence[int]], rules: ArithmeticRules) -> Plan:
        """Read each row of `history` at its `wanted` positions, which count within its last `length` tokens."""
        plan, past = Plan({}, {}), history.shape[1] - length
        for row, (ids, positions) in enumerate(zip(history.tolist(), wanted, strict=True)):
            steps = self.read(ids, [past + position for position in positions], rules)
            for position, step in zip(positions, steps, strict=True):
                if isinstance(step, Write):
                    plan.writes[row, position] = step
                elif step is not None and self.guard:
                    plan.guards[row, position] = step
        return plan

    def inject(self, hidden: torch.Tensor, plan: Plan, site: int = -1) -> torch.Tensor:
        """Add each written symbol's vector to `hidden` (batch, length, hidden), with one rounding."""
        if not plan.writes:
            return hidden
        index = _as_index(list(plan.writes), hidden.device)
        vectors = self.injector()[site, plan.symbols].to(hidden.device)
        return hidden.index_put(index, (hidden[index].float() + vectors).to(hidden.dtype))

    def shape_logits(
        self, logits: torch.Tensor, hidden: torch.Tensor, places: Sequence[Place], plan: Plan, verify: bool
    ) -> None:
        """Change in place the rows of `logits` (one for each of `places`) where the block writes or guards."""
        size = logits.shape[-1]
        written = [row for row, place in enumerate(places) if place in plan.writes]
        if written and self.head_lora is not None:
            logits[written] = self.head_lora(hidden[written]).to(logits)
        if written and not self.raw_logits:
            raw = logits[written]
            top = raw.amax(-1, keepdim=True)
            if verify:
                self._verify(raw, top, [plan.writes[places[row]] for row in written])
            logits[written] = settle(raw, top, written_floor(self.vocabulary, size).to(raw))
        guarded = [row for row, place in enumerate(places) if place in plan.guards]
        if guarded:
            banned = torch.stack([self.vocabulary.banned(plan.guards[places[row]], size) for row in guarded])
            logits[guarded] = cap_banned(logits[guarded], banned.to(logits.device))

    def _verify(self, raw: torch.Tensor, top: torch.Tensor, writes: Sequence[Write]) -> None:
        due = torch.tensor([[next(self.vocabulary.spell(write.text))] for write in writes], device=raw.device)
        if not torch.equal(raw.gather(1, due), top):
            raise ValueError(
                "The adapter did not make the next symbol of the answer win. It is untrained, or the LM head "
                "or final norm has changed since its training: see `arb certify`, or pass use_arb=False."
            )
