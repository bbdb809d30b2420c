"""What an action does to the logits. It is written once for numpy and torch, and reads nothing back from a device."""

import re
from collections.abc import Callable, Hashable, Sequence
from math import inf
from typing import Any

from arb_calculator.writing.guard import WIDEST_ENDING, Choice
from arb_calculator.writing.vocabulary import Vocabulary

from .calculator import Action

GAP = 60.0
# A forced token's logit is 0, where a repetition penalty cannot lower it. The others' decide who wins if a later
# processor bans it: a line break, never what would change the value. Special tokens come last too, or beam search
# would collect cut-off answers as finished ones. They also bound what a false equation costs a score.
LINE_BREAK, OTHER, LAST_RESORT = -60.0, -75.0, -90.0
MASKED = -1e4  # a logit this low was put there by a grammar or another processor

# A lone space is left out: if it is not the token that is due, the block has its turn again after it.
_STARTS_NUMBER = re.compile(r" ?(?:[-−+]?[$€£]?\d|[-−]\$?\Z)").match
_GOES_ON_WITH_NUMBER = re.compile(r"\d").match
_MOST_MASKS = 256

Array = Any  # a numpy array or a torch tensor


class LogitShaper:
    """Applies actions to rows of `size` logits on one device.

    Args:
        xp: The module `numpy` or `torch`.
    """

    def __init__(self, vocabulary: Vocabulary, size: int, xp: Any, device: Any = "cpu") -> None:
        self.xp, self.device = xp, device
        self._texts = vocabulary.texts(size)
        self._masks: dict[Hashable, Array] = {}
        numbers = self._mask(_STARTS_NUMBER, _STARTS_NUMBER)
        self._gap_of_numbers = xp.asarray(numbers, dtype=xp.float32) * GAP
        self._keeps_value = self._mask(WIDEST_ENDING, WIDEST_ENDING.allows)
        floor = xp.full((size,), OTHER, dtype=xp.float32, device=device)
        floor[numbers | ~self._keeps_value] = LAST_RESORT
        floor[[id_ for id_ in vocabulary.special_ids if id_ < size]] = LAST_RESORT
        if (line_break := vocabulary.find("\n")) is not None:
            floor[line_break] = LINE_BREAK
        self._floor = floor

    def written(self, tokens: Sequence[int]) -> Array:
        """The logits that force each of `tokens`, (tokens, size). They are constants, in float32."""
        logits = self.xp.tile(self._floor, (len(tokens), 1))
        logits[self._places(tokens)] = 0
        return logits

    def apply(self, logits: Array, actions: Sequence[Action | None]) -> None:
        """Change in place each row of `logits`, (rows, size), that has an action. No masked token comes back."""
        kinds: dict[Any, dict[int, Action]] = {}
        for row, action in enumerate(actions):
            if action is not None:
                kinds.setdefault(self._kind(action), {})[row] = action
        for kind, chosen in kinds.items():
            rows = self._array(list(chosen))
            own, acting = logits[rows], list(chosen.values())
            shaped = kind(own, acting)
            if any(action.yields_to for action in acting):
                rivals = self._rivals(acting)
                shaped = self.xp.where(self._best(own, rivals) > self._best(own, ~rivals), own, shaped)
            logits[rows] = shaped

    def _kind(self, action: Action) -> Callable[[Array, list[Action]], Array]:
        if action.guard:
            return self._choose if isinstance(action.guard, Choice) else self._guard
        if not action.forced:
            return self._offer
        return self._force if action.reading else self._end

    def _choose(self, logits: Array, actions: list[Any]) -> Array:
        """A guard that allows few tokens. The best moves to 0, or a penalty on them all could outweigh the gap."""
        top = self._best(logits, self._allowed(actions))
        is_moved = (top > MASKED) & (logits > MASKED)
        return self._guard(logits - self.xp.where(is_moved, top, 0), actions)

    def _guard(self, logits: Array, actions: list[Any]) -> Array:
        """Hold the banned tokens `GAP` below the best allowed one, if there is one, and touch nothing else."""
        return self._cap(logits, self._allowed(actions))

    def _end(self, logits: Array, actions: list[Action]) -> Array:
        """Force the end of the reply. If that is masked, as by `min_new_tokens`, the answer still needs its guard."""
        return self._force(self._cap(logits, self._keeps_value), actions)

    def _cap(self, logits: Array, allowed: Array) -> Array:
        top = self._best(logits, allowed)
        return self.xp.where(allowed | (top <= MASKED), logits, self.xp.minimum(logits, top - GAP))

    def _offer(self, logits: Array, actions: list[Action]) -> Array:
        """Give the due token the best logit of any number, lower the other numbers, and touch nothing else."""
        xp, due = self.xp, self._due(logits, actions)
        tests = [_GOES_ON_WITH_NUMBER if action.continues else _STARTS_NUMBER for action in actions]
        numbers = xp.stack([self._mask(test, test) for test in tests])
        own, shaped = logits[due], xp.where(numbers, logits - GAP, logits)
        shaped[due] = xp.where(own > MASKED, xp.maximum(own, self._best(logits, numbers)[:, 0]), own)
        return shaped

    def _force(self, logits: Array, actions: list[Action]) -> Array:
        """Constants. Where the due token is masked, the model chooses, with the numbers last."""
        xp, due, is_open = self.xp, self._due(logits, actions), logits > MASKED
        floor, gaps = (xp.asarray(each, dtype=logits.dtype) for each in (self._floor, self._gap_of_numbers))
        shaped = xp.where(is_open & is_open[due][:, None], floor, logits - gaps)
        shaped[due] = xp.where(is_open[due], 0, logits[due])
        return shaped

    def _due(self, logits: Array, actions: list[Action]) -> tuple[Array, Array]:
        """The place of each row's due token."""
        firsts = [action.tokens[0] for action in actions]
        if all(action.unspaced is None for action in actions):
            return self._places(firsts)
        others = [action.tokens[0] if action.unspaced is None else action.unspaced for action in actions]
        rows, (first, other) = self.xp.arange(len(actions), device=self.device), self._array([firsts, others])
        return rows, self.xp.where(logits[rows, first] > MASKED, first, other)

    def _allowed(self, actions: list[Any]) -> Array:
        return self.xp.stack([self._mask(action.guard, action.guard.allows) for action in actions])

    def _best(self, logits: Array, among: Array) -> Array:
        return self.xp.amax(self.xp.where(among, logits, -inf), axis=-1, keepdims=True)

    def _array(self, numbers: Sequence[Any]) -> Array:
        return self.xp.asarray(numbers, dtype=self.xp.int64, device=self.device)

    def _places(self, tokens: Sequence[int]) -> tuple[Array, Array]:
        return self.xp.arange(len(tokens), device=self.device), self._array(tokens)

    def _rivals(self, actions: list[Action]) -> Array:
        """The tokens to which each action yields, (actions, size), made with one copy to the device."""
        size = len(self._texts)
        places = [row * size + id_ for row, action in enumerate(actions) for id_ in action.yields_to if id_ < size]
        rivals = self.xp.zeros(len(actions) * size, dtype=self.xp.bool, device=self.device)
        rivals[self._array(places)] = True
        return rivals.reshape(-1, size)

    def _mask(self, key: Hashable, test: Callable[[str], object]) -> Array:
        """Which tokens pass `test`."""
        if (mask := self._masks.get(key)) is None:
            if len(self._masks) >= _MOST_MASKS:
                self._masks.clear()
            passed = self.xp.frombuffer(bytearray(map(bool, map(test, self._texts))), dtype=self.xp.bool)
            mask = self._masks[key] = self.xp.asarray(passed, device=self.device)
        return mask
