"""The solver's data and its recipe."""

import json
import random
import re
import zlib
from decimal import Decimal
from fractions import Fraction

import pytest
import torch
from torch.nn import functional as F

from arb_train.settings import Settings
from arb_train.solver.corpora import as_reply, read_gsm8k, read_mawps, unordered
from arb_train.solver.examples import IGNORED, Encoder
from arb_train.solver.recipe import SolverRecipe
from arb_train.solver.stories import SCENES, STORIES, Teller, plots
from arb_train.solver.templates import Template, Worked, redraw
from hub_card.evaluation.answers import final_number
from modeling_arb import ArbForCausalLM, solve
from modeling_arb.solver.word_problems import is_word_problem
from modeling_arb.storage.adapter import read_tensors
from modeling_arb.storage.loading import SOLVER_NAME


@pytest.mark.parametrize("files", [STORIES, SCENES])
def test_generated_problems_are_complete_and_true(files):
    rng, count, recognised = random.Random(0), 0, 0
    for plot in plots(files) * 4:
        for question, reply in redraw(Teller(rng).tell(plot), rng, long_share=0.5):
            assert not re.search(r"[][{}#@§|]", question + reply), question
            steps = re.findall(r": (.+) = (.+)\.$", reply.replace(",", ""), re.MULTILINE)
            for expression, result in steps:
                value = eval(re.sub(r"[\d.]+", r"Fraction('\g<0>')", expression), {"Fraction": Fraction})
                assert abs(value - Fraction(result)) < 1e-6, reply
            assert final_number(reply) == Decimal(steps[-1][1])
            count, recognised = count + 1, recognised + is_word_problem(question)
    assert count > 300
    assert recognised > 0.97 * count


def test_the_blocks_digits_carry_no_loss(model, tokenizer):
    example = Encoder(model, tokenizer).encode(Worked("How many?", "So 12 + 30 = 42 boxes.\nThe answer is 42."))
    scored = tokenizer.decode([label for label in example.labels if label != IGNORED])
    # In running text the model itself must choose to start a number, which it does with the space.
    assert scored == "So 12 + 30 =  boxes.\nThe answer is 42.<|im_end|>"


@pytest.mark.parametrize("result", ["52", "43", "420", "42.5", "-42", "4 boxes"])
def test_a_result_that_the_block_would_not_let_stand_is_refused(model, tokenizer, result):
    with pytest.raises(ValueError, match="the answer differs"):
        Encoder(model, tokenizer).encode(Worked("How many?", f"So 12 + 30 = {result}."))


@pytest.mark.parametrize("step", ["$187.45 / 4 = $46.86", "10 / 3 = €3.33", "$19.99 * 0.08 = $1.60", "¥100 / 3 = ¥33"])
def test_money_is_learned_as_the_block_rounds_it(model, tokenizer, step):
    encoder = Encoder(model, tokenizer)
    example = encoder.encode(Worked("How much?", f"So {step} each."))
    scored = tokenizer.decode([label for label in example.labels if label != IGNORED])
    assert scored.endswith(" each.<|im_end|>") and not re.search(r"=.*\d", scored)
    with pytest.raises(ValueError, match="the answer differs"):
        encoder.encode(Worked("How much?", f"So {step[:-1]}7 each."))


def test_the_packed_loss_equals_the_saved_models(solver_settings, tokenizer, tmp_path):
    recipe = SolverRecipe(Settings(**solver_settings, output_dir=tmp_path))
    torch.manual_seed(0)
    for parameter in recipe.parameters():
        if parameter.requires_grad:
            parameter.data = (0.05 * torch.randn_like(parameter)).bfloat16().float()
    examples = recipe.examples(0)
    recipe.finish(tmp_path)
    saved = ArbForCausalLM.from_pretrained(tmp_path)
    logits = [saved(torch.tensor([e.prompt + e.reply]), use_arb=False).logits[0, len(e.prompt) :] for e in examples]
    labels = torch.tensor([label for example in examples for label in example.labels])
    torch.testing.assert_close(recipe(examples)["loss"], F.cross_entropy(torch.cat(logits), labels))


def test_training_lowers_the_loss_of_a_users_problem(solver, tokenizer, own_problems):
    record = json.loads(own_problems.read_text().splitlines()[0])
    example = Encoder(solver, tokenizer).encode(Worked(record["question"], as_reply(record["answer"])))
    ids, labels = torch.tensor([example.prompt + example.reply]), torch.tensor(example.labels)
    ours, base = (
        F.cross_entropy(solver(ids, use_arb=False, use_solver=use).logits[0, len(example.prompt) :], labels)
        for use in (True, False)
    )
    assert ours < 0.8 * base


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"question": "How many?", "answer": "2 + 2 = 5"}', "line 1 cannot be learned"),
        ('{"question": "How many?"}', "line 1 needs text"),
        ("", "holds no problems"),
    ],
)
def test_a_bad_problem_names_its_place(train_tiny, solver_settings, tmp_path, line, cause):
    (tmp_path / "own.jsonl").write_text(line)
    with pytest.raises(ValueError, match=cause):
        train_tiny(**solver_settings | {"options": {"problems": str(tmp_path / "own.jsonl")}})


def test_a_problem_that_the_block_answers_is_left_out(solver_settings, own_problems, tmp_path):
    direct = '{"question": "How much is $19.99 + $4.50?", "answer": "Add them. #### 24.49"}\n'
    (tmp_path / "own.jsonl").write_text(direct + own_problems.read_text())
    settings = solver_settings | {"options": {"problems": str(tmp_path / "own.jsonl")}, "output_dir": tmp_path}
    assert len(SolverRecipe(Settings(**settings)).mixture.sources["problems"]) == 2


def test_the_splits_share_no_problem(tmp_path):
    lines = (json.dumps({"question": f"Problem {number}?", "answer": "#### 1"}) for number in range(600))
    (tmp_path / "train.jsonl").write_text("\n".join(lines))
    splits = read_gsm8k(tmp_path)
    assert {name: len(each) for name, each in splits.items()} == {"train": 100, "development": 200, "held_out": 300}
    assert len({problem for each in splits.values() for problem in each}) == 600


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Question;Numbers;Equation;Answer\n", "comma-separated columns"),
        ("Question,Numbers,Equation,Answer\nOf number0 ?,two,- number0 1,1\n", "line 2"),
    ],
)
def test_a_bad_mawps_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=cause):
        read_mawps(tmp_path)


def test_worked_steps_replace_a_bare_equation(tmp_path, monkeypatch):
    rows = [
        " Of\u00a0number0 pens number1 broke ?,20 7,- number0 number1,13",
        "Add number0 number1 ?,1 2,+ number0 number1,3",
    ]
    (tmp_path / "a.csv").write_text("\n".join(["Question,Numbers,Equation,Answer", *rows]))
    key = zlib.crc32(b"Of #n0 pens #n1 broke?")
    (tmp_path / "steps.txt").write_text(f"{key:08x} pens left = all pens#n0 - broken pens#n1\n")
    monkeypatch.setattr("arb_train.solver.corpora._MAWPS_STEPS", tmp_path / "steps.txt")
    (template,) = read_mawps(tmp_path)["train"]
    assert template.original.reply == "Pens left = all pens - broken pens: 20 - 7 = 13.\nThe answer is 13."


@pytest.mark.parametrize(
    ("answer", "number"), [("2 - 9 = −7", "-7"), ("So 3/4 of it", "3/4"), ("$1,250.50", "$1,250.50")]
)
def test_a_worked_answer_concludes_with_its_whole_number(answer, number):
    assert as_reply(answer) == f"{answer}\nThe answer is {number}."


def test_a_comparison_is_right_in_either_order():
    reply = unordered(Worked("", "Difference = pens - cups: 55 - 14 = 41.\nLeft = a - b: 41 - 1 = 40.")).reply
    assert reply == "Compare pens with cups: the difference between 55 and 14 is 41.\nLeft = a - b: 41 - 1 = 40."
    assert solve("Compare cups with pens: the difference between 14 and 55 is ") == "41"


def test_training_goes_on_from_a_solver(train_tiny, solver_run):
    settings = {"recipe": "solver", "base_model": str(solver_run), "steps": 0}
    folder = train_tiny(**settings, options={"rank": 4})
    assert read_tensors(folder / SOLVER_NAME)[1] == read_tensors(solver_run / SOLVER_NAME)[1]
    assert json.loads((folder / "training.json").read_text())["problems"] == {"own.jsonl": 2}
    with pytest.raises(ValueError, match="keep its rank 4"):
        train_tiny(**settings)


def test_a_step_that_names_a_later_result_is_not_redrawn():
    assert redraw([Template("#a?", "", {"x": "#a / #y", "y": "#x + 1"})], random.Random(0), 0) == []
