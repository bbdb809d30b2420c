import json

import pytest


@pytest.fixture(scope="session")
def own_problems(tmp_path_factory):
    path = tmp_path_factory.mktemp("problems") / "own.jsonl"
    question = "Ann has {} pens and buys {} more. How many pens does she have?"
    records = [{"question": question.format(a, b), "answer": f"{a} + {b} = {a + b}"} for a, b in [(12, 30), (7, 81)]]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(scope="session")
def solver_settings(tiny_run, own_problems):
    return {
        "recipe": "solver",
        "base_model": str(tiny_run),
        "steps": 12,
        "batch_size": 4,
        "learning_rate": 0.01,
        "options": {"problems": str(own_problems), "rank": 4},
    }


@pytest.fixture(scope="session")
def solver_run(train_tiny, solver_settings):
    return train_tiny(**solver_settings)


@pytest.fixture
def solver(solver_run):
    from modeling_arb import ArbForCausalLM

    return ArbForCausalLM.from_pretrained(solver_run)
