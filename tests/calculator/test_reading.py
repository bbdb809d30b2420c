"""What is read and what is left alone, through `solve`."""

import json
import random
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

from arb_calculator.explaining import explain, solve
from arb_calculator.reading.english.language import ENGLISH
from arb_calculator.rules import SOURCE_PRIMES

HERE = Path(__file__).parent


def lines(name):
    return (HERE / name).read_text(encoding="utf-8").splitlines()


CASES = [
    json.loads(line)
    for name in ("equations.jsonl", "misreadings.jsonl", "everyday.jsonl", "requests.jsonl")
    for line in lines(name)
]


def table(name):
    return [line.replace("⏎", "\n").replace("␣", " ") for line in lines(name) if not line.startswith("# ")]


def by_value(answer):
    if answer is None or re.search("[0-9][-:]|[a-z]", answer):
        return answer
    return Fraction(re.sub("[$€£¥%,]", "", answer)), answer.endswith("%")


def chat(turn):
    return f"<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\n{turn}<|im_end|>\n<|im_start|>assistant\n"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"])
def test_equations(case):
    assert by_value(solve(case["text"])) in map(by_value, case["accept"])


@pytest.mark.parametrize("row", table("accepted.txt"))
def test_accepted(row):
    text, answer = row.rsplit(" → ", 1)
    assert solve(text) == answer, explain(text).reason


@pytest.mark.parametrize("row", table("refused.txt"))
def test_refused(row):
    text, reason = row.rsplit(" ⇒ ", 1)
    explanation = explain(text)
    assert (explanation.text, explanation.reason) == (None, reason)


@pytest.mark.parametrize("rule", [*ENGLISH.boundaries, *ENGLISH.phrases], ids=lambda rule: rule.name)
def test_each_rule_reads_its_examples(rule):
    assert rule.examples
    for text, answer in rule.examples.items():
        explanation = explain(text if text[-1] in "= :$" else chat(text))
        assert explanation.text == answer, explanation.reason
        assert rule.name in explanation.reading.rule.split("; ")


@pytest.mark.parametrize("context", ENGLISH.contexts, ids=lambda context: context.name)
def test_each_context_refuses_its_examples(context):
    assert {explain(text).reason for text in context.examples} == {f"the context is {context.name}"}


def test_an_unknown_word_or_symbol_changes_no_value():
    """A symbol or variable keeps the block out. A word may also be a unit or a lead-in, which leaves the value."""
    rng, tried = random.Random(0), 0
    texts = [row.rsplit(" → ", 1)[0] for row in table("accepted.txt")]
    for text in rng.choices(texts, k=4000):
        reading = explain(text).reading
        start = text.rindex(reading.expression)
        end = start + len(reading.expression)
        place = rng.choice([start, end, *(index for index in range(start, end) if text[index] == " ")])
        word = "".join(rng.choices("bdfgklmnprstvz")[0] + rng.choice("aiou") for _ in range(3))
        word = rng.choice([word, word + "s", word + "ed", word.title()])
        symbol = rng.choice(["§", "⊕", "~", "¬", "∂", "\\oplus", "q", "Z", "θ", "kq", "\ufffd"])
        with_symbol, with_word = (explain(f"{text[:place]} {new} {text[place:]}") for new in (symbol, word))
        assert with_symbol.text is None, (text, place, symbol)
        assert with_word.text is None or with_word.reading.value == reading.value, (text, place, word)
        tried += with_word.text is not None
    assert tried  # some words were read as units or verbs


@pytest.mark.parametrize(
    ("said", "turn", "answer"),
    [
        ("Sure. Which date?", "3/14", None),
        ("Please enter the size.", "8*10", None),
        ("And your blood pressure", "120/80", None),
        ("Which date?", "What is 3/12?", "0.25"),
        ("How can I help you today?", "347*291", "100977"),
        ("4", "84/7", "12"),
        ("Great!", "1,250 * 2", "2,500"),
    ],
)
def test_a_turn_may_answer_the_assistant(said, turn, answer):
    assert (
        solve(f"{chat('2+2')}{said}<|im_end|>\n<|im_start|>user\n{turn}<|im_end|>\n<|im_start|>assistant\n") == answer
    )


def test_solve_needs_no_model():
    code = "import sys, arb_calculator as a; print(a.solve('19.99 * 3 ='), {'torch', 'transformers'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "59.97 set()\n"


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
        ("log_ " * 390 + "2(8)=", "account"),
        ("sqrt(2)+" * 60 + "1=", "real numbers"),
        ("9" * 500 + "+1=", "range"),
        ("exp(-1700) =", "digits"),
    ],
    ids=lambda value: value[:24],
)
def test_reasons(text, cause):
    assert cause in explain(text).reason


def test_the_limits_leave_room():
    assert solve("(" * 45 + "1+1" + ")" * 45 + "=") == "2"
    assert solve("1+" * 999 + "1=") == "1000"
    assert solve("word " * 2000 + "so 1+1=") == "2"


def test_shuffled_requests_raise_nothing():
    rng = random.Random(1)
    texts = [re.split(r"(<\|.*?\|>(?:\w+\n)?|\W)", case["text"]) for case in CASES]
    answered = 0
    for _ in range(3000):
        pieces = list(rng.choice(texts))
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(pieces))
            pieces[place : place + rng.randint(0, 2)] = rng.choices([*rng.choice(texts), "0", "9" * 400], k=1)
        answered += solve("".join(pieces), decimal_comma=rng.random() < 0.1) is not None
    assert 0 < answered < 3000
