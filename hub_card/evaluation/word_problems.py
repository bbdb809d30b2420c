"""Score a model on word problems: alone, with a calculator tool, with the block, and with a solver's LoRA."""

import operator
import time
from collections.abc import Iterator, Sequence
from typing import Any

from tqdm.auto import tqdm

from .answers import is_right
from .problem_files import WordProblem
from .replies import complete_ids
from .reply_files import Replies, Reply
from .systems import SYSTEMS
from .tables import Table
from .tool import SCHEMA, takes_tools, tool_turns

MAX_REPLY_TOKENS = 512
MAX_TOOL_TURNS = 4


def systems_of(model: Any, tokenizer: Any) -> list[str]:
    """The names of the systems that this model can run."""
    has_solver = getattr(model, "solver", None) is not None
    has_tools = bool(tokenizer.chat_template) and takes_tools(tokenizer)
    return [name for name, each in SYSTEMS.items() if each.use_solver <= has_solver and each.use_tool <= has_tools]


def ask_missing(
    model: Any, tokenizer: Any, questions: Sequence[str], batch_size: int, systems: Sequence[str], replies: Replies
) -> Iterator[None]:
    """Add to `replies` the ones that it lacks. It yields after each batch, so that the caller can save them."""
    if unable := [system for system in systems if system not in systems_of(model, tokenizer)]:
        lack = "a chat template that takes tools" if SYSTEMS[unable[0]].use_tool else "a solver's LoRA"
        raise ValueError(f"The system {unable[0]!r} needs {lack}, which this model lacks.")
    for system in systems:
        missing = sorted({question for question in questions if system not in replies.get(question, {})})
        missing.sort(key=len)
        for start in tqdm(range(0, len(missing), batch_size), system, leave=False, disable=None):
            batch = missing[start : start + batch_size]
            for question, reply in zip(batch, ask(model, tokenizer, batch, system), strict=True):
                replies.setdefault(question, {})[system] = reply
            yield


def ask(model: Any, tokenizer: Any, questions: Sequence[str], system: str) -> list[Reply]:
    """The greedy reply of one of `SYSTEMS` to each question, in one batch."""
    _, use_arb, use_solver, use_tool = SYSTEMS[system]
    options: dict[str, Any] = {"use_arb": use_arb, "use_solver": use_solver}
    if not tokenizer.chat_template:  # such a model has no end token for its answer, and goes on to other questions
        options["is_done"] = lambda text: "\nQuestion" in text

    started = time.perf_counter()
    chats: list[list[dict[str, Any]]] = [[{"role": "user", "content": question}] for question in questions]
    texts, tokens, going = [""] * len(chats), [0] * len(chats), list(range(len(chats)))
    for _ in range(1 + MAX_TOOL_TURNS):
        prompts = [_prompt(tokenizer, chats[index], use_tool) for index in going]
        replies = complete_ids(model, tokenizer, prompts, MAX_REPLY_TOKENS, len(chats), **options)
        for index, ids in zip(going, replies, strict=True):
            texts[index] = tokenizer.decode(ids, skip_special_tokens=True)
            tokens[index] += len(ids)
            chats[index] += tool_turns(texts[index]) or [{"role": "assistant", "content": texts[index]}]
        going = [index for index in going if use_tool and chats[index][-1]["role"] == "tool"]
    seconds = (time.perf_counter() - started) / len(chats)
    return [Reply(text, count, seconds) for text, count in zip(texts, tokens, strict=True)]


def _prompt(tokenizer: Any, chat: list[dict[str, Any]], use_tool: bool) -> list[int]:
    if not tokenizer.chat_template:
        return tokenizer.encode(f"Question: {chat[0]['content']}\nAnswer:")
    tools = [SCHEMA] if use_tool else None
    return tokenizer.apply_chat_template(chat, tools=tools, add_generation_prompt=True, return_dict=False)


def compare(title: str, problems: Sequence[WordProblem], systems: Sequence[str], replies: Replies) -> Table:
    """Each system's right answers, the ones that it lost against the base, and the cost of a reply."""
    marks = {
        system: [is_right(replies[problem.question][system].text, problem.answer) for problem in problems]
        for system in systems
    }
    rows, count = [], len(problems)
    for system, own in marks.items():
        each, right = [replies[problem.question][system] for problem in problems], sum(own)
        lost = sum(map(operator.gt, marks["base"], own)) if "base" in marks else ""
        tokens, seconds = sum(reply.tokens for reply in each) / count, sum(reply.seconds for reply in each) / count
        name = SYSTEMS[system].title
        rows.append([name, count, right, f"{right / count:.1%}", lost, round(tokens), round(seconds, 2)])
    note = (
        f"Greedy replies of up to {MAX_REPLY_TOKENS} tokens, scored by their stated answer or last number. "
        "Lost: right for the base alone. Generated tokens and seconds are means over the replies."
    )
    return Table(title, ["system", "problems", "right", "accuracy", "lost", "tokens", "seconds"], rows, note)
