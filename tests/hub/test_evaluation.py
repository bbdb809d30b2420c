import random
from decimal import Decimal

import pytest

from hub_card.evaluation import suites
from hub_card.evaluation.suites import leading_number
from hub_card.evaluation.tables import Table
from modeling_arb import solve


@pytest.mark.parametrize(
    ("text", "number"),
    [(" 12.\n", "12"), ("12.5 km", "12.5"), (" -$1,200", "-1200"), ("123", "123"), ("12, 3", "12"), ("so 12", None)],
)
def test_a_number_is_read_to_its_end(text, number):
    assert leading_number(text) == (number and Decimal(number))


@pytest.mark.parametrize(("suite", "count"), [(suites.direct, 20), (suites.compound, 1000), (suites.long_products, 20)])
def test_the_suites_and_the_block_agree(suite, count):
    for problem in suite(count, random.Random(0)):
        assert solve(problem.prompt) == problem.answer, problem.prompt


def test_users_text_in_a_table_stays_text():
    row = Table("t", ["name"], [["a|b\n<script> [x](y) **z**"]]).markdown().splitlines()[-1]
    assert row == r"| a\|b \<script\> \[x\](y) \*\*z\*\* |"
