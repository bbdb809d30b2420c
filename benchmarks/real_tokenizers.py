"""Attach a tiny random model to real vocabularies and chat templates: those in llama.cpp's source tree.

python benchmarks/real_tokenizers.py llama.cpp/models   # needs the package gguf
"""

import argparse
import copy
import random
import re
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from jinja2 import TemplateError
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from hub_card.evaluation.tables import Table
from modeling_arb import attach

QUESTION, ANSWER = {"role": "user", "content": "What is 347 times 291?"}, "100977"
THOUGHT, INSIDE_TOOL = "Let me see.", "12 + 30 = "
PARAMETERS = {"type": "object", "properties": {"query": {"type": "string", "description": "What to look for."}}}
TOOLS = [{"type": "function", "function": {"name": "search", "description": "Search.", "parameters": PARAMETERS}}]
OPEN_THINKING = re.compile(r"<(?!/)[^<>]*think>\s*$|START_THINKING\|>$|reasoning steps:\n$")
TAG = re.compile(r"<[^<>\s{}]{2,40}>|\[/?[A-Z_]{3,}\]")


def tiny_model(tokenizer: Any) -> Any:
    shape: dict[str, Any] = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    torch.manual_seed(0)
    config = LlamaConfig(vocab_size=len(tokenizer), eos_token_id=None, pad_token_id=0, **shape)
    return attach(LlamaForCausalLM(config).eval(), tokenizer)


def continuation(model: Any, tokenizer: Any, ids: list[int], count: int) -> list[int]:
    inputs = torch.tensor([ids])
    return model.generate(inputs, attention_mask=torch.ones_like(inputs), max_new_tokens=count)[0, len(ids) :].tolist()


def check_vocabulary(tokenizer: Any) -> list[Any]:
    """Seconds to attach, answers that are exact, and answers in the very tokens that the tokenizer gives them."""
    began = time.process_time()
    model = tiny_model(tokenizer)
    seconds, rng, exact, canonical = time.process_time() - began, random.Random(0), 0, 0
    cases = [("19.99 * 3 =", " 59.97"), ("3 - 10 =", " -7"), ("€1,850 * 12 =", " €22,200"), ("12*12=", "144")]
    for digits in range(2, 18):
        left, right = (rng.randrange(10 ** (digits - 1), 10**digits) for _ in range(2))
        cases.append((f"{left} * {right} =", f" {left * right}"))
    for prompt, answer in cases:
        ids, whole = tokenizer.encode(prompt), tokenizer.encode(prompt + answer)
        ids += continuation(model, tokenizer, ids, len(answer.encode()) + 1)
        text = tokenizer.decode(ids, skip_special_tokens=True).lstrip()
        exact += bool(re.match(rf"{re.escape(prompt + answer)}(?!\d)", text))
        canonical += ids[: len(whole)] == whole
    return [len(tokenizer), f"{seconds:.2f}", f"{exact} of {len(cases)}", canonical]


def render(tokenizer: Any, messages: list[dict[str, Any]], **variables: Any) -> str:
    try:
        return tokenizer.apply_chat_template(messages, tokenize=False, **variables)
    except (TemplateError, TypeError):
        return ""


def check_template(tokenizer: Any) -> tuple[str, list[str]]:
    """Whether it answers where a finished reply has its content, and where else it forces a token."""
    tools = {} if render(tokenizer, [QUESTION]) else {"tools": TOOLS}
    reply = {"role": "assistant", "content": ANSWER}
    finished = render(tokenizer, [QUESTION, reply], **tools)
    finished = finished or render(tokenizer, [QUESTION, reply | {"reasoning_content": ""}], **tools)
    if ANSWER not in finished:
        return "no text chat", []
    model, faults = tiny_model(tokenizer), []

    def as_read(text: str) -> str:
        return tokenizer.decode(tokenizer.encode(text, add_special_tokens=False))

    def forced(text: str) -> list[str]:
        """The text before each answer that the block would force."""
        ids = tokenizer.encode(text, add_special_tokens=False)
        return [tokenizer.decode(ids[: step.position + 1]) for step in model.trace(ids) if step.forced]

    thinking = dict.fromkeys(("reasoning_content", "reasoning", "thinking"), THOUGHT)
    reasoned = render(tokenizer, [QUESTION, reply | thinking], **tools)
    verdict = "answers"
    for text in (finished, reasoned) if THOUGHT in reasoned else (finished,):
        header = text[: text.index(ANSWER)].rstrip(" ")
        ids = tokenizer.encode(header, add_special_tokens=False)
        if not tokenizer.decode(continuation(model, tokenizer, ids, 8)).removeprefix(" ").startswith(ANSWER):
            verdict = "stays out"
    header = finished[: finished.index(ANSWER)].rstrip()
    if any(len(each.rstrip()) < len(as_read(header).rstrip()) for each in forced(header)):
        faults.append("before the content")
    prompt = render(tokenizer, [QUESTION], add_generation_prompt=True, **tools)
    open_thoughts = [reasoned.partition(THOUGHT)[0]] * (THOUGHT in reasoned)
    open_thoughts += [prompt] * bool(OPEN_THINKING.search(prompt))
    if any(as_read(text) in forced(text) for text in open_thoughts):
        faults.append("in the thinking")

    call = {"type": "function", "id": "abcdefghi", "function": {"name": "search", "arguments": {"query": INSIDE_TOOL}}}
    result = {"role": "tool", "name": "search", "tool_call_id": "abcdefghi", "content": f"So\n{INSIDE_TOOL}"}
    messages = [{"role": "user", "content": "Look it up."}, reply | {"content": "", "tool_calls": [call]}, result]
    ids = tokenizer.encode(render(tokenizer, messages, tools=TOOLS), add_special_tokens=False)
    if any(step.symbol for step in model.trace(ids)):
        faults.append("in a tool's turn")
    return verdict, faults


def with_template(tokenizer: Any, template: str, add_tags: bool) -> Any:
    """A model has its template's tags as special tokens. With a foreign vocabulary they are plain text."""
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.chat_template = template
    if add_tags:
        tokenizer.add_tokens(sorted(set(TAG.findall(template))), special_tokens=True)
    return tokenizer


def load(path: Path, cache: Path | None) -> Any:
    if cache and (cache / path.stem).exists():
        return AutoTokenizer.from_pretrained(cache / path.stem)
    tokenizer = AutoTokenizer.from_pretrained(path.parent, gguf_file=path.name)
    if cache:
        tokenizer.save_pretrained(cache / path.stem)
    return tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="llama.cpp's folder `models`")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the converted vocabularies")
    parser.add_argument("--only", choices=["vocabularies", "templates"])
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()

    rows = []
    for path in sorted(args.models.glob("ggml-vocab-*.gguf")) if args.only != "templates" else ():
        name = path.stem.removeprefix("ggml-vocab-")
        try:
            tokenizer = load(path, args.cache)
        except Exception as error:
            rows.append([name, "", "", f"transformers does not load it ({type(error).__name__})", ""])
        else:
            rows.append([name, *check_vocabulary(tokenizer)])
    if rows:
        print(Table("Vocabularies", ["name", "tokens", "CPU s to attach", "exact", "canonical"], rows).markdown())

    for name, add_tags in (("llama-spm", True), ("gpt-2", False)) if args.only != "vocabularies" else ():
        tokenizer = load(args.models / f"ggml-vocab-{name}.gguf", args.cache)
        results = {
            path.stem: check_template(with_template(tokenizer, path.read_text(encoding="utf-8"), add_tags))
            for path in sorted(args.models.glob("templates/*.jinja"))
        }
        rows = [[key, verdict, ", ".join(faults)] for key, (verdict, faults) in results.items()]
        chats = [row for row in rows if row[1] != "no text chat"]
        title = f"Templates on {name}: {sum(row[1] == 'answers' for row in chats)} of {len(chats)} answer"
        title += f", and {sum(bool(row[2]) for row in chats)} force a token elsewhere"
        odd = [row for row in rows if row[1:] != ["answers", ""]]
        print(Table(title, ["template", "verdict", "forces a token"], odd).markdown(), flush=True)


if __name__ == "__main__":
    main()
