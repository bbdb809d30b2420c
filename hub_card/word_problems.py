"""Score a solver model on word problems, beside the same model without its block, its LoRA or both."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm
from transformers import DynamicCache

from modeling_arb.generation import CACHE_ARGUMENT

from .problem_files import read_records, read_text
from .tables import Table

NUMBER = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+")
MAX_REPLY_TOKENS = 256
SCORE_COLUMNS = ("problems", "right", "accuracy")
# Each system's use_arb and use_solver.
SYSTEMS = {
    "base": (False, False),
    "base with the block": (True, False),
    "LoRA without the block": (False, True),
    "LoRA with the block": (True, True),
}

_SIGNED_NUMBER = re.compile(rf"((?<![\w)])-)?[$€£]?({NUMBER.pattern})")
_STATED = re.compile(r"####|\\boxed\{|\banswer(?: is|:)", re.IGNORECASE)
_QUESTION_KEYS = ("question", "problem", "prompt")
_ANSWER_KEYS = ("answer", "solution", "completion")


class WordProblem(NamedTuple):
    place: str  # in its file, for messages
    question: str
    answer: str  # a number, or a worked answer that ends in one


def read_questions(path: Path) -> list[WordProblem]:
    """The problems of a JSONL file or of a JSON list. A "body", as SVAMP has, comes before its question."""
    text = read_text(path)
    records = _read_list(path, text) if text.lstrip().startswith("[") else read_records(path)
    problems = []
    for place, record in records:
        question, answer = (_field(record, keys, place) for keys in (_QUESTION_KEYS, _ANSWER_KEYS))
        problems.append(WordProblem(place, f"{record.get('body') or ''} {question}".strip(), answer))
    if not problems:
        raise ValueError(f"{path} holds no problems.")
    return problems


def _read_list(path: Path, text: str) -> list[tuple[str, dict[str, Any]]]:
    try:
        items = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a JSON list of problems: {error}") from None
    records = []
    for number, item in enumerate(items, start=1):
        if not isinstance(item, dict):
            raise ValueError(f"{path}, item {number} is not a JSON object.")
        records.append((f"{path}, item {number}", {key.strip().lower(): value for key, value in item.items()}))
    return records


def _field(record: dict[str, Any], keys: tuple[str, ...], place: str) -> str:
    value = next((record[key] for key in keys if key in record), None)
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{place} needs text or a number under one of {', '.join(keys)}.")
    return value.replace("\r\n", "\n").strip()


def final_number(text: str) -> Decimal | None:
    """The number that `text` states as its answer, or else its last one."""
    *before, after = _STATED.split(text)
    stated = _SIGNED_NUMBER.findall(after)[:1] if before else []
    numbers = stated or _SIGNED_NUMBER.findall(text)
    return Decimal("".join(numbers[-1]).replace(",", "")) if numbers else None


def is_right(reply: str, answer: str) -> bool:
    """Whether the two end in the same number. Past four decimals, either may have been rounded."""
    given, due = final_number(reply), final_number(answer)
    return given is not None and due is not None and abs(given - due) < Decimal("0.0001")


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


def evaluate_word_problems(
    model: Any, tokenizer: Any, path: Path, limit: int | None = None, batch_size: int = 32
) -> Table:
    """How many of the file's first `limit` problems each system gets right. Without a solver there are two."""
    problems = read_questions(Path(path))[:limit]
    for problem in problems:
        if final_number(problem.answer) is None:
            raise ValueError(f"{problem.place} has no number in its answer.")
    rows = []
    for system, (_, use_solver) in SYSTEMS.items():
        if model.solver is not None or not use_solver:
            replies = ask(model, tokenizer, [problem.question for problem in problems], batch_size, system)
            rows.append([system, *score(replies, [problem.answer for problem in problems])])
    return Table(f"Word problems: {Path(path).name}", ["system", *SCORE_COLUMNS], rows)


def score(replies: Sequence[str], answers: Sequence[str]) -> list[Any]:
    """The cells under `SCORE_COLUMNS`."""
    right = sum(is_right(reply, answer) for reply, answer in zip(replies, answers, strict=True))
    return [len(answers), right, f"{right / len(answers):.1%}"]
