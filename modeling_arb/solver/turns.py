"""Where the solver acts: in the assistant's turn that follows a word problem. The text and the rules decide."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import torch

from arb_calculator.calculator import CONTEXT_TOKENS
from arb_calculator.explaining import explain
from arb_calculator.rules import ArithmeticRules
from arb_calculator.writing.vocabulary import Vocabulary

from .word_problems import is_word_problem

_TURN_START, _TURN_END = "<|im_start|>", "<|im_end|>"
_USER_HEADER, _ASSISTANT_HEADER = f"{_TURN_START}user\n", f"{_TURN_START}assistant"


def is_answered_by_block(text: str, rules: ArithmeticRules, earlier: str = "") -> bool:
    """Whether the block itself writes the reply to a user's turn, which follows the `earlier` ones in ChatML."""
    return explain(f"{earlier}{_USER_HEADER}{text}{_TURN_END}\n{_ASSISTANT_HEADER}\n", rules).forced


@lru_cache(maxsize=256)
def needs_solver(text: str, rules: ArithmeticRules, earlier: str = "") -> bool:
    return is_word_problem(text) and not is_answered_by_block(text, rules, earlier)


class SolverTurns:
    """Finds the solver's positions in a ChatML conversation, each from the tokens up to it alone."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        ids = {vocabulary.decode([id_]): id_ for id_ in vocabulary.special_ids}
        if not {_TURN_START, _TURN_END} <= ids.keys():
            raise ValueError(f"a solver needs a tokenizer with the tokens {_TURN_START} and {_TURN_END}")
        self.start_id, self.end_id = ids[_TURN_START], ids[_TURN_END]

    def mask(self, history: torch.Tensor, length: int, rules: ArithmeticRules) -> torch.Tensor:
        """Whether the solver acts at each of the last `length` tokens of `history`: (batch, length), on the CPU."""
        mask = torch.zeros(history.shape, dtype=torch.bool, device="cpu")
        past = history.shape[1] - length
        for row, ids in enumerate(history.tolist()):
            for start, end in self._replies(ids, past, rules):
                mask[row, start:end] = True
        return mask[:, past:]

    def reply_start(self, ids: Sequence[int], turn: int) -> int | None:
        """The token that shows the turn opened at `turn` to be the assistant's, or None if there is none."""
        header = ""
        for position in range(turn, len(ids)):
            header += self.vocabulary.decode(ids[position : position + 1])
            if len(header) >= len(_ASSISTANT_HEADER):
                return position if header.startswith(_ASSISTANT_HEADER) else None
        return None

    def _replies(self, ids: list[int], past: int, rules: ArithmeticRules) -> Iterator[tuple[int, int]]:
        """The start and end of each reply to a word problem that reaches beyond the first `past` tokens."""
        turns = [position for position, id_ in enumerate(ids) if id_ == self.start_id]
        for previous, turn, end in zip(turns, turns[1:], [*turns[2:], len(ids)], strict=False):
            if end <= past or (start := self.reply_start(ids, turn)) is None:
                continue
            asked = self.vocabulary.decode(ids[previous:turn]).partition(_TURN_END)[0]
            earlier = self.vocabulary.decode(ids[max(0, previous - CONTEXT_TOKENS) : previous])
            if asked.startswith(_USER_HEADER) and needs_solver(asked.removeprefix(_USER_HEADER), rules, earlier):
                yield start, ids.index(self.end_id, start) if self.end_id in ids[start:end] else end
