"""A worked problem as tokens, with a loss wherever the model, and not the block, chooses the next one."""

from typing import Any, NamedTuple

import numpy as np

from arb_calculator.calculator import Action
from arb_calculator.logits import LogitShaper
from modeling_arb.solver.turns import SolverTurns

from .templates import CONCLUSION, Worked

IGNORED = -100
MAX_TOKENS = 2048


class Example(NamedTuple):
    prompt: list[int]  # runs without the LoRA
    reply: list[int]  # runs with it, and starts inside the assistant's header
    labels: list[int]  # what follows each token of `reply`


class Encoder:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise ValueError("base_model has no chat template. A solver needs an -Instruct model.")
        self.calculator, self.rules, self.tokenizer = model.calculator, model.config.rules(), tokenizer
        self.turns = SolverTurns(self.calculator.vocabulary)
        self.size = model.config.vocab_size
        self.shaper = LogitShaper(self.calculator.vocabulary, self.size, np)

    def encode(self, problem: Worked, concludes: bool = True) -> Example:
        """The example, or a `ValueError` if the model could never write this reply.

        Without `concludes`, it stops once the reply turns to stating the answer, which is soon learned.
        """
        chat = [{"role": "user", "content": problem.question}]
        prompt = self.tokenizer.encode(
            self.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True),
            add_special_tokens=False,
        )
        steps, conclusion, _ = problem.reply.rpartition(CONCLUSION)
        if concludes or not conclusion:
            ids = [*prompt, *self.tokenizer.encode(problem.reply, add_special_tokens=False), self.turns.end_id]
        else:
            ids = [*prompt, *self.tokenizer.encode(steps + conclusion, add_special_tokens=False)[:-1]]
        if len(ids) > MAX_TOKENS:
            raise ValueError(f"it has {len(ids)} tokens, and the limit is {MAX_TOKENS}")

        labels = [IGNORED] * len(ids)
        positions, vocabulary = range(len(prompt) - 1, len(ids) - 1), self.calculator.vocabulary
        for position, action in zip(positions, self.calculator.actions(ids, positions, self.rules), strict=True):
            token = ids[position + 1]
            is_digit, writes = vocabulary.decode([token]).isdigit(), bool(action and action.reading)
            # Words that a guard would ban do no harm here: the model then only says them otherwise.
            if action and (writes or is_digit) and not self._may_follow(action, token):
                line = vocabulary.decode(ids[len(prompt) : position + 1]).rpartition("\n")[2]
                due = f"writes {vocabulary.decode(action.tokens)!r}" if writes else "ends the number"
                raise ValueError(f"after {line!r} the block {due}, and the answer differs")
            if not (action and writes and (action.forced or is_digit)):
                labels[position] = token
        header = max(position for position, id_ in enumerate(prompt) if id_ == self.turns.start_id)
        start = self.turns.reply_start(prompt, header)
        return Example(ids[:start], ids[start:-1], labels[start:-1])

    def _may_follow(self, action: Action, token: int) -> bool:
        """Whether `token` is written if it is the model's first choice."""
        logits = np.zeros((1, self.size), dtype=np.float32)
        logits[0, token] = 1
        self.shaper.apply(logits, [action])
        return bool(logits.argmax() == token)
