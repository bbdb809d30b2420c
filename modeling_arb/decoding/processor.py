"""The block as a logits processor, for a model that cannot be changed."""

from typing import Any

import torch
from transformers import LogitsProcessor

from arb_calculator.calculator import Calculator
from arb_calculator.options import Options
from arb_calculator.rules import ArithmeticRules
from modeling_arb.block.plan import rows_of, shape_logits


class ArbLogitsProcessor(LogitsProcessor):
    """Writes and guards as an attached model does, without look-ahead. It has no state, so any call may share it.

    A token that an earlier processor has masked stays masked. `rules` and `options` are those of `attach`.
    """

    supports_continuous_batching = False  # there a processor sees no earlier tokens

    def __init__(self, tokenizer: Any, rules: ArithmeticRules | None = None, **options: Any) -> None:
        self.options = Options(rules or ArithmeticRules()).with_keywords(**options)
        self.calculator = Calculator.from_tokenizer(tokenizer)

    def __call__(self, input_ids: torch.LongTensor, scores: Any) -> Any:
        if not self.options.use_arb:
            return scores
        actions = [self.calculator.action(ids, self.options.rules) for ids in rows_of(input_ids)]
        if any(actions):
            scores = scores.clone(memory_format=torch.contiguous_format)
            shape_logits(scores, actions, self.calculator.vocabulary)
        return scores
