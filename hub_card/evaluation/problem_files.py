"""Read a user's problems from a JSONL file or a JSON list."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .answers import final_number, final_text
from .suites import Problem

MAX_FILE_BYTES = 200 * 2**20
# A comma only between thousands, so that 3,5 is refused and not read as 35.
_ANSWER = re.compile(r"-?[$€£]?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?")
_PROMPT_KEYS = ("prompt", "context", "question", "text")
_QUESTION_KEYS = ("question", "problem", "prompt")
_ANSWER_KEYS = ("answer", "solution", "completion")


class WordProblem(NamedTuple):
    place: str  # in its file, for messages
    question: str
    answer: str  # a number, or a worked answer that ends in one


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def read_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each record's place, for messages, and its object, with keys in lower case and numbers as written."""
    text = read_text(path)
    if text.lstrip().startswith("["):
        items = enumerate(_parse(text, f"{path} is not a JSON list"), start=1)
        records = ((f"{path}, item {number}", item) for number, item in items)
    else:
        lines = ((f"{path}, line {number}", line) for number, line in enumerate(text.split("\n"), start=1))
        records = ((place, _parse(line, f"{place} is not one JSON object")) for place, line in lines if line.strip())
    place = None
    for place, record in records:
        if not isinstance(record, dict):
            raise ValueError(f"{place} is not one JSON object.")
        yield place, {key.strip().lower(): value for key, value in record.items()}
    if place is None:
        raise ValueError(f"{path} holds no problems.")


def _parse(text: str, complaint: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{complaint}: {error}") from None


def read_problems(path: Path) -> list[Problem]:
    problems = []
    for place, record in read_records(path):
        prompt, answer = read_field(record, _PROMPT_KEYS, place), read_field(record, _ANSWER_KEYS, place).strip()
        if not _ANSWER.fullmatch(answer):
            raise ValueError(f"{place}: the answer {answer!r} is not a number such as -1234.5.")
        problems.append(Problem(prompt, answer, (path.name, "any")))
    return problems


def read_questions(path: Path) -> list[WordProblem]:
    """The word problems of a file. A "body", as SVAMP has, comes before its question."""
    problems = []
    for place, record in read_records(path):
        question, answer = (
            read_field(record, keys, place).replace("\r\n", "\n").strip() for keys in (_QUESTION_KEYS, _ANSWER_KEYS)
        )
        problems.append(WordProblem(place, f"{record.get('body') or ''} {question}".strip(), answer))
    return problems


def read_word_problems(path: Path) -> list[WordProblem]:
    """As `read_questions`, for scoring: each answer must end in a number that can mean only one thing."""
    problems = read_questions(path)
    for place, _, answer in problems:
        if (written := final_text(answer)) is None:
            raise ValueError(f"{place} has no number in its answer.")
        if final_number(answer) is None:
            raise ValueError(f"{place}: the answer {written!r} is not a number such as -1,234.5, 3/4 or 1e-05.")
    return problems


def read_field(record: dict[str, Any], keys: tuple[str, ...], place: str) -> str:
    value = next((record[key] for key in keys if key in record), None)
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{place} needs text or a number under one of {', '.join(keys)}.")
    return value
