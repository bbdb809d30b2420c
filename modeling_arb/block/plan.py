"""What the block does in one pass of a batch, and the change that this makes to the logits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import torch

from arb_calculator.calculator import Action, Calculator
from arb_calculator.logits import LogitShaper
from arb_calculator.rules import ArithmeticRules
from arb_calculator.writing.vocabulary import Vocabulary

# A place in the batch: the row, and the position among the tokens of this pass.
Place = tuple[int, int]
Plan = dict[Place, Action]

_shapers: WeakKeyDictionary[Vocabulary, dict[tuple[int, torch.device], LogitShaper]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Tokens:
    """Every token so far.

    Attributes:
        ids: (batch, total), with `PADDING` wherever the mask hides a token.
        new: How many of them, at the end, this pass runs.
        starts: For each packed row, where its examples after the first start.
    """

    ids: torch.Tensor
    new: int
    starts: dict[int, list[int]] = field(default_factory=dict)

    def examples(self, row: int) -> Iterable[tuple[int, int]]:
        """The start and end of each text in a row."""
        starts = self.starts.get(row, [])
        return zip([0, *starts], [*starts, self.ids.shape[1]], strict=True)


def rows_of(ids: torch.Tensor) -> list[Sequence[int]]:
    """The rows of `ids` as views. Lists would cost time for each token of a long text, at every step."""
    return [row.data for row in ids.numpy(force=True)]


def make_plan(calculator: Calculator, tokens: Tokens, places: Iterable[Place], rules: ArithmeticRules) -> Plan:
    """The action at each of `places` that has one."""
    rows, past = rows_of(tokens.ids), tokens.ids.shape[1] - tokens.new
    wanted: dict[int, set[int]] = {}
    for row, position in places:
        wanted.setdefault(row, set()).add(past + position)
    plan: Plan = {}
    for row, positions in wanted.items():
        for start, end in tokens.examples(row):
            ids, own = rows[row][start:end], sorted(place - start for place in positions if start <= place < end)
            actions = calculator.actions(ids, own, rules)
            plan |= {(row, start + place - past): action for place, action in zip(own, actions, strict=True) if action}
    return plan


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
    if isinstance(logits_to_keep, int):
        return [(row, position) for row in range(batch_size) for position in range(length)[-logits_to_keep:]]
    numbered = torch.arange(batch_size * length, device="cpu").view(batch_size, length, 1)
    return [divmod(number, length) for number in keep_positions(numbered, logits_to_keep).flatten().tolist()]


def shaper_for(vocabulary: Vocabulary, size: int, device: torch.device) -> LogitShaper:
    shapers = _shapers.setdefault(vocabulary, {})
    if (size, device) not in shapers:
        shapers[size, device] = LogitShaper(vocabulary, size, torch, device)
    return shapers[size, device]


def shape_logits(logits: torch.Tensor, actions: Sequence[Action | None], vocabulary: Vocabulary) -> None:
    """Apply one action to each row of contiguous `logits`, (..., vocabulary), in place."""
    size = logits.shape[-1]
    shaper_for(vocabulary, size, logits.device).apply(logits.view(-1, size), actions)
