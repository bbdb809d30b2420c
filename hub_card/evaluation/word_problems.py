"""Score a solver model on word problems, beside the same model without its block, its LoRA or both."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import torch
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm
from transformers import DynamicCache

from modeling_arb.internals import CACHE_ARGUMENT

from .questions import WordProblem, is_right
from .tables import Table

MAX_REPLY_TOKENS = 256
# Each system's use_arb and use_solver.
SYSTEMS = {
    "base": (False, False),
    "base with the block": (True, False),
    "LoRA without the block": (False, True),
    "LoRA with the block": (True, True),
}


def ask(
    model: Any, tokenizer: Any, questions: Sequence[str], batch_size: int, system: str = "LoRA with the block"
) -> list[str]:
    """The greedy reply of one of `SYSTEMS` to each question, asked as the only turn of a chat."""
    if not tokenizer.chat_template:
        raise ValueError("Word problems are asked in a chat, and this model has no chat template.")
    chats = [[{"role": "user", "content": question}] for question in questions]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=False)
    use_arb, use_solver = SYSTEMS[system]
    forward = partial(model, use_arb=use_arb, use_solver=use_solver, logits_to_keep=1)
    order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
    replies: dict[int, list[int]] = {}
    for start in tqdm(range(0, len(order), batch_size), system, leave=False, disable=None):
        batch = order[start : start + batch_size]
        written = _decode(forward, [prompts[index] for index in batch], tokenizer.eos_token_id, model.device)
        replies.update(zip(batch, written, strict=True))
    return [tokenizer.decode(replies[index], skip_special_tokens=True) for index in range(len(prompts))]


@torch.inference_mode()
def _decode(forward: Any, prompts: Sequence[list[int]], end_id: int, device: torch.device) -> list[list[int]]:
    """Greedy decoding. Unlike `generate`, it runs the system prompt once and drops each row as it ends."""
    cache = DynamicCache()
    forward = partial(forward, **{CACHE_ARGUMENT: cache})
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    shared = [ids[0] for ids in takewhile(lambda ids: len(set(ids)) == 1, columns)]
    if shared:
        forward(torch.tensor([shared], device=device))
        cache.batch_repeat_interleave(len(prompts))
    rests = [torch.tensor(prompt[len(shared) :], device=device) for prompt in prompts]
    ids = pad_sequence(rests, batch_first=True, padding_value=-1, padding_side="left")
    mask, ids = F.pad((ids >= 0).long(), (len(shared), 0), value=1), ids.clamp(min=0)
    replies: list[list[int]] = [[] for _ in prompts]
    rows = torch.arange(len(prompts), device=device)
    for _ in range(MAX_REPLY_TOKENS):
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        ids = forward(ids, attention_mask=mask, position_ids=positions).logits.argmax(-1)
        for row, (id_,) in zip(rows.tolist(), ids.tolist(), strict=True):
            replies[row].append(id_)
        going = (ids[:, 0] != end_id).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(rows):
            cache.batch_select_indices(going)
        rows, ids, mask = rows[going], ids[going], F.pad(mask[going], (0, 1), value=1)
    return replies


def compare_systems(
    model: Any, tokenizer: Any, title: str, problems: Sequence[WordProblem], batch_size: int, with_base: bool = True
) -> Table:
    """How many problems each system gets right. A model without a solver has two systems."""
    systems = [name for name, (_, use_solver) in SYSTEMS.items() if model.solver is not None or not use_solver]
    rows = []
    for system in systems if with_base else systems[-1:]:
        replies = ask(model, tokenizer, [problem.question for problem in problems], batch_size, system)
        right = sum(is_right(reply, problem.answer) for reply, problem in zip(replies, problems, strict=True))
        rows.append([system, len(problems), right, f"{right / len(problems):.1%}"])
    note = f"Greedy chat replies of up to {MAX_REPLY_TOKENS} tokens, scored by their stated answer or last number."
    return Table(title, ["system", "problems", "right", "accuracy"], rows, note)
