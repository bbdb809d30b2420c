"""Word problems in a user's file, and the number that a worked answer or a reply ends in."""

import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from .problem_files import read_field, read_records

NUMBER = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+")

_SIGNED_NUMBER = re.compile(rf"((?<![\w)])-)?[$€£]?({NUMBER.pattern})")
_STATED = re.compile(r"####|\\boxed\{|\banswer(?: is|:)", re.IGNORECASE)
_QUESTION_KEYS = ("question", "problem", "prompt")
_ANSWER_KEYS = ("answer", "solution", "completion")


class WordProblem(NamedTuple):
    place: str  # in its file, for messages
    question: str
    answer: str  # a number, or a worked answer that ends in one


def read_questions(path: Path) -> list[WordProblem]:
    """The problems of a file. A "body", as SVAMP has, comes before its question."""
    problems = []
    for place, record in read_records(path):
        question, answer = (
            read_field(record, keys, place).replace("\r\n", "\n").strip() for keys in (_QUESTION_KEYS, _ANSWER_KEYS)
        )
        problems.append(WordProblem(place, f"{record.get('body') or ''} {question}".strip(), answer))
    if not problems:
        raise ValueError(f"{path} holds no problems.")
    return problems


def read_word_problems(path: Path) -> list[WordProblem]:
    """As `read_questions`, for scoring: each answer must hold a number."""
    problems = read_questions(path)
    for problem in problems:
        if final_number(problem.answer) is None:
            raise ValueError(f"{problem.place} has no number in its answer.")
    return problems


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
