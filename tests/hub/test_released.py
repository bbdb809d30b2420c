"""The released adapters, and the real SmolLM2-135M-Instruct."""

import json
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from arb_train.settings import load_stages
from hub_card.evaluation.replies import complete
from hub_card.evaluation.word_problems import ask
from hub_card.export import export
from hub_card.files import read_training_report
from hub_card.releases import RELEASED, load, released_names
from modeling_arb import certify, solve
from modeling_arb.storage.adapter import ADAPTER_NAME, read_tensors

NAME = "smollm2-135m-instruct"
CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "calculator/equations.jsonl").open(encoding="utf-8")]


@pytest.fixture(scope="module")
def released():
    return load(NAME, "cpu", "float32")


@pytest.mark.parametrize("name", released_names())
def test_each_adapter_is_small_and_comes_from_its_config(name):
    settings = read_training_report(RELEASED / name)["settings"]
    settings["options"].pop("mawps_worked", None)
    assert settings == load_stages(name)[-1].identity()
    tensors, _ = read_tensors(RELEASED / name / ADAPTER_NAME)
    assert sum(tensor.numel() for tensor in tensors.values()) <= 100_000
    assert sum(path.stat().st_size for path in (RELEASED / name).iterdir()) <= 20e6


def test_the_solver_works_a_word_problem():
    model, tokenizer = load("smollm2-135m-solver", "cpu")
    question = "A farm has 3,482 hens and sells 917 of them. How many hens are left?"
    (reply,) = ask(model, tokenizer, [question], "solver")
    assert reply.text.endswith("The answer is 2,565.")


def test_it_is_certified(released):
    assert certify(released[0]).holds


def test_it_writes_what_solve_says_and_nothing_where_that_is_none(released):
    model, tokenizer = released
    answers = {case["text"]: solve(case["text"]) for case in CASES}
    prompts = [text for text, answer in answers.items() if answer]
    for prompt, text in zip(prompts, complete(model, tokenizer, prompts, 13, 64), strict=True):
        # Where the text has used a currency, the base may bring its sign in.
        assert text.lstrip(" $").startswith(answers[prompt].lstrip("$")), prompt

    inputs = tokenizer([text for text, answer in answers.items() if not answer], return_tensors="pt", padding=True)
    with torch.no_grad():
        ours, base = (model(**inputs, logits_to_keep=1, use_arb=use).logits for use in (True, False))
    assert torch.equal(ours, base)


def test_a_chat_turn_that_is_only_a_calculation(released):
    model, tokenizer = released
    turns = {"347*291": "100977", "What is 347 times 291?": "100977", "how much is 15% of 2480": "372"}
    chats = [[{"role": "user", "content": turn}] for turn in turns]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
    for reply, answer in zip(complete(model, tokenizer, prompts, 7, 8), turns.values(), strict=True):
        assert reply.startswith(answer)


def test_an_export_tokenizes_and_scores_as_its_base(tmp_path):
    export(NAME, tmp_path)
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    base_name = model.config.base_model
    text = "In  1969, 12 + 30 was a sum that cost $4.50 ÷ nothing.\n\n  7 more"
    ids = AutoTokenizer.from_pretrained(tmp_path)(text, return_tensors="pt").input_ids
    assert ids[0].tolist() == AutoTokenizer.from_pretrained(base_name).encode(text)
    with torch.no_grad():
        assert torch.equal(model(ids).logits, AutoModelForCausalLM.from_pretrained(base_name)(ids).logits)

    (tmp_path / ADAPTER_NAME).write_bytes((RELEASED / "smollm2-135m" / ADAPTER_NAME).read_bytes())
    with pytest.raises(ValueError, match="another base model"):
        AutoModelForCausalLM.from_pretrained(tmp_path)
