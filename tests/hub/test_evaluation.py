import random
from decimal import Decimal
from fractions import Fraction

import pytest
import torch

from hub_card.evaluation import suites, word_problems
from hub_card.evaluation.answers import final_number, is_right
from hub_card.evaluation.problem_files import read_word_problems
from hub_card.evaluation.replies import complete_ids
from hub_card.evaluation.suites import leading_number
from hub_card.evaluation.tables import Table
from hub_card.evaluation.tool import calculate, tool_turns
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


def test_a_long_tail_is_expected_rounded():
    long_tail = next(each for each in suites.compound(1000, random.Random("compound/0")) if "585 / 16^4" in each.prompt)
    assert long_tail.answer == solve(long_tail.prompt) == f"{-655 + 585 / 16**4:.6f}"


def test_users_text_in_a_table_stays_text():
    row = Table("t", ["name"], [["a|b\n<script> [x](y) **z**"]]).markdown().splitlines()[-1]
    assert row == r"| a\|b \<script\> \[x\](y) \*\*z\*\* |"


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("3 + 4 = 7.", "7"),
        ("The answer is $1,250.50, for 3 days.", "1250.5"),
        ("5-8 = -3", "-3"),
        ("from 5-8", "8"),
        ("#### 72", "72"),
        ("1e-05", "1/100000"),
        ("2.5E3", "2500"),
        ("3/4", "3/4"),
        ("1 1/2 cups", "3/2"),
        (r"\boxed{-\frac{3}{4}}", "-3/4"),
        (r"\$1{,}234", "1234"),
        ("−7", "-7"),
        ("$-7", "-7"),
        ("minus 7", "-7"),
        ("2.5 million", "2500000"),
        ("45k", "45000"),
        ("45km", "45"),
        ("1, 2 and .5", "1/2"),
    ],
)
def test_a_final_number(text, number):
    assert final_number(text) == Fraction(number)


@pytest.mark.parametrize(
    "answer", ["2,5", "1.234,56", "0,125", "1 234", "1'234", "10^3", "10³", "3:30", "2½", "2π", "√2", "1/0", "1e9999"]
)
def test_an_answer_that_is_not_read_whole_is_refused(tmp_path, answer):
    (tmp_path / "p.jsonl").write_text(f'{{"question": "?", "answer": "It is {answer} m."}}', encoding="utf-8")
    with pytest.raises(ValueError, match=r"line 1: the answer .* is not a number"):
        read_word_problems(tmp_path / "p.jsonl")


def test_only_rounding_is_forgiven():
    assert is_right("0.3333", "1/3") and is_right("0.00001", "1e-05") and is_right("0", "0.0")
    assert not any(is_right(reply, "1e-05") for reply in ("0", "0.00002", "5"))


def test_a_json_list_with_bodies_is_read(tmp_path):
    (tmp_path / "p.json").write_text('[{"Body": "Ann has 3.", "Question": "How many?", "Answer": 3.0}]')
    assert [problem[1:] for problem in read_word_problems(tmp_path / "p.json")] == [("Ann has 3. How many?", "3.0")]


def test_dropping_finished_rows_changes_no_reply(solver, tokenizer):
    turns = ["Tom had 17 cups and broke 5. How many cups are left?", "Name a river", "6*7", f"{3**40} * {7**20}"]
    chats = [[{"role": "user", "content": turn}] for turn in turns]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=False)
    solver.generation_config.eos_token_id = [tokenizer.eos_token_id, tokenizer.encode("42")[-1]]
    alone = [solver.generate(torch.tensor([ids]), max_new_tokens=40)[0, len(ids) :].tolist() for ids in prompts]
    assert min(map(len, alone)) < 16 < 32 < max(map(len, alone))
    assert complete_ids(solver, tokenizer, prompts, 40, 4) == alone


@pytest.mark.parametrize(
    "reply",
    [
        '<tool_call>\n{"name": "calculator", "arguments": {"expression": "$1,200 × 3"}}\n</tool_call>',
        '{"name": "calculator", "arguments": "{\\"expression\\": \\"1200*3\\"}"}',
        "[calculator(expression='60^2')]",
        "<function=calculator>\n<parameter=expression>\n7200 / 2\n</parameter>",
        "calculator\n<arg_key>expression</arg_key>\n<arg_value>3601 + -1</arg_value>",
    ],
)
def test_a_tool_call_in_any_wrapping_gets_its_result(reply):
    assert [turn["content"] for turn in tool_turns(reply)] == ["", "3600"]


@pytest.mark.parametrize("expression", ["1/0", "9**9**9", "print(1)", "(-8)**0.5", "2 +"])
def test_the_tool_reports_what_it_cannot_evaluate(expression):
    assert calculate(expression).startswith("Error")


def test_the_tools_result_goes_back_to_the_model(model, tokenizer, monkeypatch):
    def reply(model, tokenizer, prompts, *args, **options):
        texts = tokenizer.batch_decode(prompts) if prompts else []
        call = 'calculator(expression="6*7")'
        return [
            tokenizer.encode("It is 42." if "tool\n42" in text else call if "6*7" in text else "No.") for text in texts
        ]

    monkeypatch.setattr(word_problems, "complete_ids", reply)
    assert "tool" not in word_problems.systems_of(model, tokenizer)
    tokenizer.chat_template = "{{ tools | tojson }}" + tokenizer.chat_template
    assert "tool" in word_problems.systems_of(model, tokenizer)
    called, direct = word_problems.ask(model, tokenizer, ["6*7", "Hello"], "tool")
    assert (called.text, direct.text) == ("It is 42.", "No.")
    assert called.tokens == len(tokenizer.encode('calculator(expression="6*7")') + tokenizer.encode("It is 42."))
