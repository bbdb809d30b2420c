"""Greedy completions of many prompts at once."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from tqdm.auto import tqdm
from transformers import StoppingCriteria

from modeling_arb.internals import CACHE_ARGUMENT

# `generate` keeps a finished row in the batch, which on a CPU costs as much as a running one. So it is called for
# this many tokens at a time, and the finished rows are dropped in between.
_ROUND_TOKENS = 16

IsDone = Callable[[str], bool]


class _StopWhen(StoppingCriteria):
    def __init__(self, is_done: IsDone, tokenizer: Any, prompt_length: int) -> None:
        self.is_done, self.tokenizer, self.prompt_length = is_done, tokenizer, prompt_length

    def __call__(self, input_ids: torch.Tensor, scores: Any, **kwargs: Any) -> torch.Tensor:
        texts = self.tokenizer.batch_decode(input_ids[:, self.prompt_length :])
        return torch.tensor([self.is_done(text) for text in texts], device=input_ids.device)


def room_after(model: Any, prompt_length: int, wanted: int) -> int:
    """How many of the `wanted` tokens fit after a prompt. A recurrent model has no limit."""
    limit = getattr(model.config.get_text_config(), "max_position_embeddings", None) or prompt_length + wanted
    if prompt_length >= limit:
        raise ValueError(f"The prompt has {prompt_length:,} tokens, and the model reads at most {limit:,}.")
    return min(wanted, limit - prompt_length)


def complete(
    model: Any, tokenizer: Any, prompts: Sequence[str], max_new_tokens: int, batch_size: int, **options: Any
) -> list[str]:
    """The text that follows each prompt. `options` are those of `complete_ids`."""
    encoded = [tokenizer.encode(prompt) for prompt in prompts]
    completions = complete_ids(model, tokenizer, encoded, max_new_tokens, batch_size, **options)
    return [tokenizer.decode(ids, skip_special_tokens=True) for ids in completions]


def complete_ids(
    model: Any,
    tokenizer: Any,
    prompts: Sequence[Sequence[int]],
    max_new_tokens: int,
    batch_size: int,
    is_done: IsDone | None = None,
    **generate_kwargs: Any,
) -> list[list[int]]:
    """The tokens that follow each prompt, up to its end token or to where `is_done` accepts their text.

    Prompts of like length share a batch, and a repeated one runs once.
    """
    distinct = sorted(dict.fromkeys(map(tuple, prompts)), key=len)
    completions: dict[tuple[int, ...], list[int]] = {}
    for start in tqdm(range(0, len(distinct), batch_size), leave=False, disable=None):
        batch = distinct[start : start + batch_size]
        replies = _complete_batch(model, tokenizer, batch, max_new_tokens, is_done, generate_kwargs)
        completions.update(zip(batch, replies, strict=True))
    return [completions[tuple(prompt)] for prompt in prompts]


def _complete_batch(
    model: Any,
    tokenizer: Any,
    prompts: Sequence[Sequence[int]],
    max_new_tokens: int,
    is_done: IsDone | None,
    options: dict[str, Any],
) -> list[list[int]]:
    inputs = tokenizer.pad({"input_ids": list(map(list, prompts))}, padding_side="left", return_tensors="pt")
    ids, mask = inputs.input_ids.to(model.device), inputs.attention_mask.to(model.device)
    prompt_length = ids.shape[1]
    max_new_tokens = room_after(model, prompt_length, max_new_tokens)
    ends = model.generation_config.eos_token_id
    ends = list({*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None})
    options = {**options, "do_sample": False, "eos_token_id": ends, "pad_token_id": tokenizer.pad_token_id}
    if is_done is not None:
        options["stopping_criteria"] = [_StopWhen(is_done, tokenizer, prompt_length)]

    replies: list[list[int]] = [[] for _ in prompts]
    rows = list(range(len(prompts)))
    for written in range(0, max_new_tokens, _ROUND_TOKENS):
        count = min(_ROUND_TOKENS, max_new_tokens - written)
        output = model.generate(ids, attention_mask=mask, max_new_tokens=count, return_dict_in_generate=True, **options)
        going = []
        for index, reply in enumerate(output.sequences[:, prompt_length:].tolist()):
            end = next((position for position, id_ in enumerate(reply) if id_ in ends), None)
            replies[rows[index]] = reply if end is None else reply[: end + 1]
            if end is None and not (is_done and is_done(tokenizer.decode(reply))):
                going.append(index)
        if not going:
            break
        rows, ids = [rows[index] for index in going], output.sequences[going]
        mask = torch.cat([mask[going], mask.new_ones(len(going), count)], dim=1)
        if (cache := output.get(CACHE_ARGUMENT)) is not None:
            cache.reorder_cache(torch.tensor(going, device=ids.device))
            options[CACHE_ARGUMENT] = cache
    return replies
