"""Worked problems from files: GSM8K or a user's JSONL, and MAWPS."""

import csv
import random
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from hub_card.evaluation.problem_files import read_text
from hub_card.evaluation.questions import NUMBER, read_questions

from .stories import work
from .templates import CONCLUSION, Template, Worked, evaluate, parse

HELD_OUT = 300  # GSM8K's last problems, for the final score
DEVELOPMENT = 200  # the ones before them, for choosing settings
BARE_LEAD_IN = "Calculate:"  # MAWPS has equations, and no words for them

_MAWPS_STEPS = Path(__file__).with_name("mawps_steps.txt")
_MAWPS_COLUMNS = ("Question", "Numbers", "Equation", "Answer")
_MARK = re.compile(r"<<([^<>=]*)=([^<>=]*)>>")
_SIGN = re.compile(r"(?<=[\d)%]) ?([-+*/x×–]) ?(?=[\d($.])")
_SUBTRACTION = r"([\d,.]+) - ([\d,.]+) ="
_NAMED_COMPARISON = re.compile(rf"^Difference = (.+) - (.+): {_SUBTRACTION}", re.MULTILINE)
_BARE_COMPARISON = re.compile(rf"^{BARE_LEAD_IN} {_SUBTRACTION}")
_ASKS_COMPARISON = re.compile(r"\bhow (?:many|much)\b[^.]*\bthan\b[^.]*$", re.IGNORECASE)
# Numbers that a solution may use without the problem's giving them, as in 60 minutes or 12 months.
_COMMON_KNOWLEDGE = {*map(str, range(13)), "16", "24", "25", "30", "31", "50", "52", "60", "100", "365", "1000"}


def _files(path: Path, pattern: str) -> list[Path]:
    files = sorted(path.glob(pattern)) if path.is_dir() else [path]
    if not files or not path.exists():
        raise ValueError(f"{path} is neither a file nor a folder with {pattern} files.")
    return files


def as_reply(answer: str) -> str:
    """A worked answer as the solver writes it: without GSM8K's marks, and ending with the answer stated."""
    steps, marked, final = _MARK.sub("", answer).rpartition("####")
    if not marked:
        if CONCLUSION.strip().lower() in final.lower() or not (numbers := NUMBER.findall(final)):
            return final.strip()
        steps, final = final, numbers[-1]
    return f"{steps.strip()}{CONCLUSION} {final.strip()}.".strip()


def read_gsm8k(path: Path) -> dict[str, list[Worked]]:
    """GSM8K's training problems, with their marks, in the splits "train", "development" and "held_out"."""
    problems = [Worked(*pair) for file in _files(path, "train.jsonl") for _, *pair in read_questions(file)]
    kept = HELD_OUT + DEVELOPMENT
    return {"train": problems[:-kept], "development": problems[-kept:-HELD_OUT], "held_out": problems[-HELD_OUT:]}


def gsm8k_template(problem: Worked) -> Template | None:
    """The problem in the solver's spelling, if each line shows one calculation and the last gives the answer.

    A number becomes a placeholder where its value alone tells which quantity it is.
    """
    *lines, final = problem.reply.split("\n")
    expressions, results, steps = [], [], []
    for line in lines:
        if len(marks := _MARK.findall(line)) != 1 or line.count("=") != 2:
            return None
        before, after = (" ".join(part.split()) for part in _MARK.split(line)[::3])
        before = _SIGN.sub(lambda sign: f" {sign[1].translate(str.maketrans('x×–', '**-'))} ", before)
        left, equals, currency = before.rpartition("=")
        if not equals or currency.strip() not in ("", "$") or not re.search(r"[-+*/]", marks[0][0]):
            return None
        steps.append(f"{left.rstrip()} = {currency.strip()}{after.rstrip('.')}.")
        expressions.append(marks[0][0])
        results.append(marks[0][1])
    if not results or results[-1] != final.removeprefix("####").strip().replace(",", "") or "#" in problem.question:
        return None

    question, text = " ".join(problem.question.split()), "\n".join(steps)
    given = [number for number in NUMBER.findall(question) if number.isdigit()]
    counts = Counter(given + results)
    free = [n for n in given if counts[n] == 1 and n not in _COMMON_KNOWLEDGE and f"{n}%" not in question]
    if any(counts[result] > 1 or result in _COMMON_KNOWLEDGE for result in results[:-1]) or counts[results[-1]] > 1:
        free = []
    original = Worked(question, as_reply(f"{text}\n{final}"))
    if not free:
        return Template(question, text, {}, original)
    names = {number: f"#n{index}" for index, number in enumerate(free + results)}

    def mark(text: str) -> str:
        return NUMBER.sub(lambda number: names.get(number[0], number[0]), text)

    computed = {names[result][1:]: mark(expression) for result, expression in zip(results, expressions, strict=True)}
    return Template(mark(question), mark(text), computed, original)


def read_mawps(path: Path, worked: bool = False) -> dict[str, list[Template]]:
    """MAWPS in the splits "train" and "development". Problems that differ only in numbers share a split.

    With `worked`, it has only the problems of mawps_steps.txt, with those steps in place of their bare equations.
    """
    steps = _read_mawps_steps() if worked else None
    splits: dict[str, list[Template]] = {"train": [], "development": []}
    for file in _files(path, "*.csv"):
        rows = csv.DictReader(read_text(file).splitlines())
        if not set(_MAWPS_COLUMNS) <= set(rows.fieldnames or ()):
            raise ValueError(f"{file} must start with the comma-separated columns {', '.join(_MAWPS_COLUMNS)}.")
        for line, row in enumerate(rows, start=2):
            try:
                template = _mawps_template(row, steps)
            except (SyntaxError, ValueError, StopIteration, AttributeError) as error:
                raise ValueError(f"{file}, line {line} is not a MAWPS problem: {error!r}") from None
            if template is not None:
                is_kept_out = zlib.crc32(template.question.encode()) % 8 == 0
                splits["development" if is_kept_out else "train"].append(template)
    return splits


def _read_mawps_steps() -> dict[str, str]:
    return dict(re.findall(r"^(\w{8}) (.+)", _MAWPS_STEPS.read_text(encoding="utf-8"), re.MULTILINE))


def _mawps_template(row: dict[str, str], steps: dict[str, str] | None) -> Template | None:
    values = [Fraction(number) for number in row["Numbers"].split()]
    expression = _infix(iter(row["Equation"].replace("number", "#n").split()))[0]
    try:
        value = evaluate(parse(expression), {f"n{index}": value for index, value in enumerate(values)})
    except ArithmeticError:
        return None
    # The equations name numbers by value, so they may point at the wrong one of two equal numbers.
    if len(set(values)) < len(values) or abs(value - Fraction(row["Answer"])) > 0.01:
        return None
    question = re.sub(r"number(\d+)", r"#n\1", " ".join(row["Question"].split()))
    question = question.replace(" ’ ", " '").replace("$ ", "$")
    question = re.sub(r" (?=[.,?!%;:]|'s\b|n't\b)", "", question)
    template = Template(question, f"{BARE_LEAD_IN} {expression} = #r.", {"r": expression})
    if steps is not None:
        if (key := f"{zlib.crc32(question.encode()):08x}") not in steps:
            return None
        template = Template(question, *work(steps[key]))
    if any(1000 % value.denominator for value in values):  # a fraction, written as 0.16666666666666666
        return template
    numbers = {f"n{index}": f"{float(value):.12g}" for index, value in enumerate(values)}
    return replace(template, original=template.fill(numbers))


def _infix(tokens: Iterator[str]) -> tuple[str, int]:
    """A prefix expression with the brackets that it needs in infix, and how tightly it binds."""
    token = next(tokens)
    if token not in ("+", "-", "*", "/"):
        return token.removesuffix(".0"), 3
    binding = 1 if token in "+-" else 2
    (left, left_binding), (right, right_binding) = _infix(tokens), _infix(tokens)
    if left_binding < binding:
        left = f"({left})"
    if right_binding < binding or (right_binding == binding and token in "-/"):
        right = f"({right})"
    return f"{left} {token} {right}", binding


def unordered(problem: Worked) -> Worked:
    """The problem with its comparisons in words for which order does not matter: small models often swap it."""
    reply = _NAMED_COMPARISON.sub(r"Compare \1 with \2: the difference between \3 and \4 is", problem.reply)
    if _ASKS_COMPARISON.search(problem.question):
        reply = _BARE_COMPARISON.sub(rf"{BARE_LEAD_IN} the difference between \1 and \2 is", reply)
    return Worked(problem.question, reply)


def vary(template: Template, aside: str, rng: random.Random) -> Template:
    """The problem with the irrelevant sentence `aside` put in, or with its question moved to the front."""
    *facts, question = re.split(r"(?<=[a-z\d]{2}\.) (?=[A-Z#])", template.question)
    if not facts:
        return template
    if rng.random() < 0.2 and question.startswith("How") and not re.search(r"\b(s?he|they|it)\b", question):
        sentences = [question, *facts]
    else:
        facts.insert(rng.randint(0, len(facts)), aside)
        sentences = [*facts, question]
    return Template(" ".join(sentences), template.steps, template.results)
