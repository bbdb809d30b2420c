"""What is read and what is left alone, through `solve`."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

from arb_calculator.explaining import explain, solve
from arb_calculator.rules import SOURCE_PRIMES

HERE = Path(__file__).parent


def lines(name):
    return (HERE / name).read_text(encoding="utf-8").splitlines()


CASES = [json.loads(line) for line in lines("equations.jsonl")]


def table(name):
    return [line.replace("⏎", "\n").replace("␣", " ") for line in lines(name) if not line.startswith("# ")]


def by_value(answer):
    if answer is None:
        return None
    return Fraction(answer.strip("$€%").replace(",", "")), answer.endswith("%")


def chat(turn):
    return f"<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n{turn}<|im_end|>\n<|im_start|>assistant\n"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"])
def test_equations(case):
    assert by_value(solve(case["text"])) in map(by_value, case["accept"])


@pytest.mark.parametrize("row", table("accepted.txt"))
def test_accepted(row):
    text, answer = row.rsplit(" → ", 1)
    assert solve(text) == answer, explain(text).reason


@pytest.mark.parametrize("text", table("refused.txt"))
def test_refused(text):
    explanation = explain(text)
    assert explanation.text is None
    assert explanation.reason


@pytest.mark.parametrize(
    ("turn", "answer"),
    [
        ("347*291", "100977"),
        ("347 * 291 = ?", "100977"),
        ("347*291=", "100977"),
        ("84/7", "12"),
        ("3-10", "-7"),
        ("\n12 x 12\n", "144"),
        ("What is 347 times 291?", "100977"),
        ("how much is 15% of 2480", "372"),
        ("What's $19.99 * 3?", "$59.97"),
        ("Hi, can you please calculate 2^10 for me?", "1024"),
        ("Can you tell me what 6 times 7 is?", "42"),
        ("What does 6 * 7 equal?", "42"),
        ("Please multiply 12 by 11.", "132"),
        ("What is the sum of 1, 2, and 3?", "6"),
        ("What is the square root of 144?", "12"),
        ("What is $3 \\times 4$?", "12"),
        ("Solve: 100 - 58", "42"),
        ("What is 9/11?", None),
        ("2024-11-15", None),
        ("Is 347*291 even?", None),
        ("Write a poem about 2+2", None),
        ("Answer in words.\n2+2", None),
        ("What is 2+2? Explain why.", None),
        ("What is 5 + 3 in binary?", None),
        ("Solve 2x + 3 = 7", None),
        ("2+2=5", None),
        ("42", None),
        ("", None),
    ],
)
def test_a_turn_that_is_only_a_calculation(turn, answer):
    assert solve(chat(turn)) == answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("35+23=", "58"),
        ("so 347 * 291 =", "100977"),
        ("84/7=", "12"),
        ("5-5=", "0"),
        ("7436428-1=", "7436427"),
        ("3718214*2=", "7436428"),
        ("7436428+1=", None),
        ("3000*3000=", None),
        ("3-10=", None),
        ("10/3=", None),
        ("1/0=", None),
        ("-3+4=", None),
        ("1+2+3=", None),
        ("1.5*2=", None),
        ("2^3=", None),
        ("2×3=", None),
        ("2*3≈", None),
        ("$2*3=", None),
        ("2*3=$", None),
        ("2 times 3 is ", None),
        ("Q: What is 2*3?\nA:", None),
    ],
)
def test_strict_contract(text, answer):
    assert solve(text, strict=True, primes=SOURCE_PRIMES) == answer


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("5 / 0 =", "division by zero"),
        ("2 hours + 30 minutes = ", "units"),
        ("9^9^9^9 =", "exponent"),
        ("(" * 60 + "1+1" + ")" * 60 + "=", "nesting"),
        ("1+" * 1001 + "1=", "longer than"),
        ("1+" * 5000 + "1=", "longer than"),
        ("log_ " * 390 + "2(8)=", "fit"),
        ("sqrt(2)+" * 60 + "1=", "real numbers"),
        ("9" * 500 + "+1=", "range"),
        ("1/2^1000 =", "digits"),
    ],
    ids=lambda value: value[:24],
)
def test_reasons(text, cause):
    assert cause in explain(text).reason


def test_the_limits_leave_room():
    assert solve("(" * 45 + "1+1" + ")" * 45 + "=") == "2"
    assert solve("1+" * 999 + "1=") == "1000"
    assert solve("word " * 2000 + "so 1+1=") == "2"
