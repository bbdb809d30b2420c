"""Worked problems from files: GSM8K or a user's JSONL, and MAWPS."""

import csv
import random
import re
import zlib
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from hub_card.evaluation.answers import NUMBER, final_text
from hub_card.evaluation.problem_files import read_questions, read_text

from .stories import work
from .templates import CONCLUSION, Template, Worked, evaluate, parse, substitute

HELD_OUT = 300  # GSM8K's last problems, for the final score
DEVELOPMENT = 200  # the ones before them, for choosing settings

_MAWPS_STEPS = Path(__file__).with_name("mawps_steps.txt")
_MAWPS_COLUMNS = ("Question", "Numbers", "Answer")
_MARK = re.compile(r"<<([^<>=]*)=([^<>=]*)>>")
_SIGN = re.compile(r"(?<=[\d)%]) ?([-+*/x×–]) ?(?=[\d($.])")
_COMPARISON = re.compile(r"^Difference = (.+) - (.+): ([\d,.]+) - ([\d,.]+) =", re.MULTILINE)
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
        if CONCLUSION.strip().lower() in final.lower() or not (number := final_text(final)):
            return final.strip()
        steps, final = final, number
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


def read_mawps(path: Path) -> dict[str, list[Template]]:
    """MAWPS in the splits "train" and "development". Problems that differ only in numbers share a split.

    MAWPS has equations and no words for them, so "train" has only the problems that mawps_steps.txt works out.
    """
    steps = dict(re.findall(r"^(\w{8}) (.+)", _MAWPS_STEPS.read_text(encoding="utf-8"), re.MULTILINE))
    splits: dict[str, list[Template]] = {"train": [], "development": []}
    for file in _files(path, "*.csv"):
        rows = csv.DictReader(read_text(file).splitlines())
        if not set(_MAWPS_COLUMNS) <= set(rows.fieldnames or ()):
            raise ValueError(f"{file} must start with the comma-separated columns {', '.join(_MAWPS_COLUMNS)}.")
        for line, row in enumerate(rows, start=2):
            try:
                question, values, answer = _mawps_problem(row)
            except (ValueError, ZeroDivisionError, TypeError, AttributeError) as error:
                raise ValueError(f"{file}, line {line} is not a MAWPS problem: {error!r}") from None
            key = zlib.crc32(question.encode())
            if key % 8 == 0:
                original = Worked(substitute(question, _spelled(values)), f"{float(answer):.12g}")
                splits["development"].append(Template(question, "", {}, original))
            elif (worked := steps.get(f"{key:08x}")) and (template := _checked(question, worked, values, answer)):
                splits["train"].append(template)
    return splits


def _mawps_problem(row: dict[str, str]) -> tuple[str, dict[str, Fraction], Fraction]:
    """The question with placeholders, their values and the answer."""
    question = re.sub(r"number(\d+)", r"#n\1", " ".join(row["Question"].split()))
    question = question.replace(" ’ ", " '").replace("$ ", "$")
    question = re.sub(r" (?=[.,?!%;:]|'s\b|n't\b)", "", question)
    values = {f"n{index}": Fraction(number) for index, number in enumerate(row["Numbers"].split())}
    if missing := set(re.findall(r"#(n\d+)", question)) - values.keys():
        raise ValueError(f"Numbers has no {min(missing)}")
    return question, values, Fraction(row["Answer"])


def _spelled(values: dict[str, Fraction]) -> dict[str, str]:
    return {name: f"{float(value):.12g}" for name, value in values.items()}


def _checked(question: str, steps: str, values: dict[str, Fraction], answer: Fraction) -> Template | None:
    """The problem with these steps, if they lead to its answer. Equal numbers would hide a step that swaps them."""
    template, known = Template(question, *work(steps)), dict(values)
    try:
        for name, expression in template.results.items():
            known[name] = evaluate(parse(expression), known)
    except ArithmeticError:
        return None
    if len(set(values.values())) < len(values) or abs(known[name] - answer) > 0.01:
        return None
    if any(1000 % value.denominator for value in values.values()):  # a fraction, written as 0.16666666666666666
        return template
    return replace(template, original=template.fill(_spelled(values)))


def unordered(problem: Worked) -> Worked:
    """The problem with its comparisons in words for which order does not matter: small models often swap it."""
    reply = _COMPARISON.sub(r"Compare \1 with \2: the difference between \3 and \4 is", problem.reply)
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
