"""Score a model on word problems: alone, with a calculator tool, with the block, and with a solver's LoRA."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .answers import is_right
from .problem_files import WordProblem
from .replies import complete_ids
from .tables import Table
from .tool import SCHEMA, takes_tools, tool_turns

MAX_REPLY_TOKENS = 512
MAX_TOOL_TURNS = 4


class System(NamedTuple):
    use_arb: bool = False
    use_solver: bool = False
    use_tool: bool = False


BASE, SOLVER = "base", "LoRA with the block"
SYSTEMS = {
    BASE: System(),
    "base with a calculator tool": System(use_tool=True),
    "base with the block": System(use_arb=True),
    "LoRA without the block": System(use_solver=True),
    SOLVER: System(use_arb=True, use_solver=True),
}


class Reply(NamedTuple):
    text: str  # of the model's last turn
    tokens: int  # generated, in all its turns
    seconds: float  # an equal share of the time that all the replies took


def systems_of(model: Any, tokenizer: Any) -> list[str]:
    """The names of the systems that this model can run."""
    has_solver = getattr(model, "solver", None) is not None
    has_tools = bool(tokenizer.chat_template) and takes_tools(tokenizer)
    return [name for name, each in SYSTEMS.items() if each.use_solver <= has_solver and each.use_tool <= has_tools]


def ask(model: Any, tokenizer: Any, questions: Sequence[str], batch_size: int, system: str) -> list[Reply]:
    """The greedy reply of one of `SYSTEMS` to each question."""
    use_arb, use_solver, use_tool = SYSTEMS[system]
    options: dict[str, Any] = {"use_arb": use_arb, "use_solver": use_solver}
    if not tokenizer.chat_template:  # such a model has no end token for its answer, and goes on to other questions
        options["is_done"] = lambda text: "\nQuestion" in text

    started = time.perf_counter()
    chats: list[list[dict[str, Any]]] = [[{"role": "user", "content": question}] for question in questions]
    texts, tokens, going = [""] * len(chats), [0] * len(chats), list(range(len(chats)))
    for _ in range(1 + MAX_TOOL_TURNS):
        prompts = [_prompt(tokenizer, chats[index], use_tool) for index in going]
        replies = complete_ids(model, tokenizer, prompts, MAX_REPLY_TOKENS, batch_size, **options)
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


def compare(title: str, problems: Sequence[WordProblem], replies: Mapping[str, Sequence[Reply]]) -> Table:
    """Each system's right answers, the ones that it lost against the base, and the cost of a reply."""
    marks = {
        system: [is_right(reply.text, problem.answer) for reply, problem in zip(each, problems, strict=True)]
        for system, each in replies.items()
    }
    rows, count = [], len(problems)
    for system, each in replies.items():
        right = sum(marks[system])
        lost = sum(base > own for base, own in zip(marks[BASE], marks[system], strict=True)) if BASE in marks else ""
        tokens, seconds = sum(reply.tokens for reply in each) / count, sum(reply.seconds for reply in each) / count
        rows.append([system, count, right, f"{right / count:.1%}", lost, round(tokens), round(seconds, 2)])
    note = (
        f"Greedy replies of up to {MAX_REPLY_TOKENS} tokens, scored by their stated answer or last number. "
        "Lost: right for the base alone. Generated tokens and seconds are means over the replies."
    )
    return Table(title, ["system", "problems", "right", "accuracy", "lost", "tokens", "seconds"], rows, note)
