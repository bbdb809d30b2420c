"""Greedy completions of many prompts at once."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from tqdm.auto import tqdm
from transformers import StoppingCriteria


class _StopWhen(StoppingCriteria):
    def __init__(self, is_done: Callable[[str], bool], tokenizer: Any, prompt_length: int) -> None:
        self.is_done, self.tokenizer, self.prompt_length = is_done, tokenizer, prompt_length

    def __call__(self, input_ids: torch.Tensor, scores: Any, **kwargs: Any) -> torch.Tensor:
        texts = self.tokenizer.batch_decode(input_ids[:, self.prompt_length :])
        return torch.tensor([self.is_done(text) for text in texts], device=input_ids.device)


def complete(
    model: Any,
    tokenizer: Any,
    prompts: Sequence[str],
    max_new_tokens: int,
    batch_size: int,
    is_done: Callable[[str], bool] | None = None,
    **generate_kwargs: Any,
) -> list[str]:
    """The text that follows each prompt, up to where `is_done` accepts it.

    Prompts of like length share a batch, and a repeated one runs once.
    """
    distinct = sorted(dict.fromkeys(prompts), key=lambda prompt: len(tokenizer.encode(prompt)))
    completions: dict[str, str] = {}
    for start in tqdm(range(0, len(distinct), batch_size), leave=False, disable=None):
        batch = distinct[start : start + batch_size]
        inputs = tokenizer(batch, return_tensors="pt", padding=True, padding_side="left").to(model.device)
        prompt_length = inputs.input_ids.shape[1]
        if is_done is not None:
            generate_kwargs["stopping_criteria"] = [_StopWhen(is_done, tokenizer, prompt_length)]
        output = model.generate(
            **inputs,
            max_new_tokens=max_new_tokens,
            do_sample=False,
            pad_token_id=tokenizer.pad_token_id,
            **generate_kwargs,
        )
        texts = tokenizer.batch_decode(output[:, prompt_length:], skip_special_tokens=True)
        completions.update(zip(batch, texts, strict=True))
    return [completions[prompt] for prompt in prompts]
