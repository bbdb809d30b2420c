"""Hand `generate` the known tokens of an answer without running the model, and run them later in one pass.

Nothing is guessed, so the cache is never cropped: it only lags behind until a step needs the model's own logits.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import torch
from transformers import DynamicCache

from arb_calculator.calculator import Action
from arb_calculator.logits import LogitShaper
from modeling_arb.block.plan import Plan

from .history import cached_length


def _takes_several_tokens(cache: DynamicCache) -> bool:
    """A recurrent state, in the cache or in the model, may go on by only one token at a time."""
    return all(not hasattr(layer, "conv_states") and getattr(layer, "is_initialized", True) for layer in cache.layers)


class LookAhead:
    """The state of one `generate` call. The stock loop still picks every token."""

    def __init__(
        self,
        read: Callable[[Sequence[int]], Action | None],
        shaper: Callable[[], LogitShaper],
        cache: DynamicCache,
        prompt_length: int,
        end_ids: list[int],
    ) -> None:
        self.read, self.shaper, self.cache = read, shaper, cache
        self.prompt_length, self.end_ids = prompt_length, set(end_ids)
        self.owed = 0  # how many tokens the cache lags behind
        self._is_first = False
        self._actions: list[Action | None] = []  # those of the step before
        # For each token that was written so, one place: its row, its position among the owed tokens, and the action.
        self._skipped: dict[int, tuple[int, int, Action]] = {}

    def actions(self, rows: list[Sequence[int]]) -> list[Action | None]:
        """Each row's action, once a step. A row that has followed its answer is not read again."""
        self._actions = [
            replace(last, tokens=last.tokens[1:], unspaced=None)
            if last and last.is_certain and last.tokens[1:] and last.tokens[0] == ids[-1]
            else self.read(ids)
            for ids, last in zip_longest(rows, self._actions)
        ]
        return self._actions

    def skip(
        self, rows: list[Sequence[int]], actions: list[Action | None], arguments: dict[str, Any]
    ) -> torch.Tensor | None:
        """The logits after `rows`, (batch, 1, size), if their `actions` make them known in every row."""
        known = []
        for ids, action in zip(rows, actions, strict=True):
            if not (action and action.is_certain):
                ended = self.end_ids.intersection(ids[self.prompt_length :]) if len(rows) > 1 else None
                if not ended:
                    return None
                action = Action((min(ended),))  # the loop pads this row, whatever its logits
            known.append(action)
        owed, cached = self.owed + (arguments.get("next_sequence_length") or len(rows[0])), cached_length(self.cache)
        if cached != len(rows[0]) - owed or (cached and not _takes_several_tokens(self.cache)):
            return None
        self.owed, self._is_first = owed, self._is_first or bool(arguments.get("is_first_iteration"))
        for row, action in enumerate(known):
            self._skipped.setdefault(action.tokens[0], (row, owed - 1, action))
        return self.shaper().written([action.tokens[0] for action in known])[:, None]

    def catch_up(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], Plan]:
        """A step's arguments with the owed tokens in, and one action for each token that was written among them."""
        if not self.owed:
            return arguments, {}
        length = self.owed + arguments["next_sequence_length"]
        arguments = {**arguments, "next_sequence_length": length, "is_first_iteration": self._is_first}
        skipped = {(row, position): action for row, position, action in self._skipped.values()}
        self.owed, self._is_first, self._skipped = 0, False, {}
        return arguments, skipped
