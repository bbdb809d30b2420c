"""Which turns get the solver. The lists of prompts are model-written."""

from pathlib import Path

import pytest

from arb_calculator.rules import ArithmeticRules
from modeling_arb.solver.turns import needs_solver
from modeling_arb.solver.word_problems import is_word_problem


def prompts(pattern):
    return [line for path in Path(__file__).parent.glob(pattern) for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        "Tom had 17 cups and broke 5. How many cups are left?",
        "I have 12 apples and eat 3. How many apples do I have?",
        "My rent is $1,850 a month. How much do I pay in 12 months?",
        "How many seats are there if a bus has 14 rows with four seats each?",
        "A field is 12 m long and 7 m wide. Find its area.",
    ],
)
def test_a_word_problem_needs_it(text):
    assert needs_solver(text, ArithmeticRules())


def test_shop_questions_are_word_problems():
    assert len(questions := prompts("shop_questions.txt")) > 70
    assert [question for question in questions if not is_word_problem(question)] == []


def test_ordinary_prompts_are_not():
    assert len(ordinary := prompts("ordinary*.txt")) > 150
    assert list(filter(is_word_problem, ordinary)) == []


@pytest.mark.parametrize(
    "text", ["How much is $19.99 + $4.50?", "How much are 3 coffees at $4.75 and 2 bagels at $3.40?"]
)
def test_a_turn_that_the_block_answers_needs_none(text):
    assert not needs_solver(text, ArithmeticRules())
    assert needs_solver(text, ArithmeticRules(strict=True))
