"""Mounted formulas, and the commands `arb mount` and `arb explain`."""

import json
from itertools import product

import numpy as np
import pytest

import eml_trees as T
from arb_calculator.explaining import solve
from arb_calculator.reading.formulas import check_formula
from arb_calculator.rules import ArithmeticRules, Formula
from arb_cli.main import main
from eml_trees.nodes import Node
from hub_card.mounting import to_block_formula

DRAG = ArithmeticRules(formulas=(Formula("drag", ("v", "c"), "0.5 * c * v^2"),))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text(json.dumps({"model_type": "arb", "decimals": 3}))
    T.save(T.Formula(T.parse("0.5 * x1 * x0^2"), ("speed", "c")), tmp_path / "drag.json")
    (tmp_path / "damaged.json").write_text((tmp_path / "drag.json").read_text()[:-30])
    return tmp_path / "model"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def mount(folder, name, file="drag.json", *options):
    return main(["mount", str(folder), name, str(folder.parent / file), *options])


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("drag(12.5, 0.3) =", "23.4375"),
        ("drag(2,300)=", "600"),
        ("So 1 + 2 * drag(-2, 1/3) =", "2.333333"),
        ("drag(drag(2, 1), sqrt(2)) =", "2.828427"),
        ("drag(1, 0.30000000000000004) =", "0.150000"),
        ("Q: What is drag(2, 3)?\nA:", "6"),
        ("The drag is 2 * 3 =", "6"),
        ("drag(1) =", None),
        ("drag(1, 2, 3) =", None),
        ("drag(v, 2) =", None),
        ("lift(1, 2) =", None),
        ("air_drag(1, 2) =", None),
    ],
)
def test_calls(text, answer):
    assert solve(text, DRAG) == answer


def assert_block_agrees_with_predict(tree, rows):
    """The block gives predict's value, and stays out where that is not finite."""
    formula = to_block_formula("law", T.from_json(T.to_json(T.Formula(tree, ("a", "b")))))
    check_formula(formula)
    with np.errstate(all="ignore"):
        predicted = T.predict(tree, rows)
    for (a, b), expected in zip(rows, predicted, strict=True):
        answer = solve(f"law({a}, {b}) =", formulas=(formula,), decimals=12)
        if np.isfinite(expected):
            assert float(answer or "nan") == pytest.approx(expected, rel=1e-9, abs=1e-9), (formula.body, a, b)
        else:
            assert answer is None, (formula.body, a, b)


EDGES = (-2, -1, -0.5, 0, 0.5, 1, 3)
A, B = T.var(0), T.var(1)


@pytest.mark.parametrize("operator", T.OPERATORS)
@pytest.mark.parametrize("operand", [A, -A, 1 / A, T.log(abs(A))], ids=str)
def test_every_operator_agrees_with_predict_at_zero_infinity_and_the_ends_of_its_domain(operator, operand):
    if T.OPERATORS[operator].arity == 1:
        trees, rows = [Node(operator, (operand,))], list(product(EDGES, [0]))
    else:
        trees, rows = [Node(operator, (operand, B)), Node(operator, (B, operand))], list(product(EDGES, [-1, 0, 2]))
    for tree in trees:
        assert_block_agrees_with_predict(tree, rows)
        assert_block_agrees_with_predict(T.arctan(1 / tree), rows[len(rows) // 2 :][:1])  # shows the sign of a zero


@pytest.mark.parametrize("seed", range(40))
def test_random_formulas_agree_with_predict(seed):
    rng = np.random.default_rng(seed)
    pool = [A, B, T.const(0.7310585786300049), T.const(-0.15), T.number(np.e)]
    for operator in rng.choice(list(T.OPERATORS), 4):
        operands = [pool[-1] if len(pool) > 5 else A, pool[rng.integers(len(pool))]]
        pool.append(Node(str(operator), tuple(operands[: T.OPERATORS[operator].arity][:: rng.choice([1, -1])])))
    assert_block_agrees_with_predict(pool[-1], [(0, 0.3), (0.3, -0.4), (0.8, 2.5), (-0.6, 0.7)])


@pytest.mark.parametrize(
    "text",
    [
        "0.48 + (7.79 - 0.48)/(1 + exp(2.98*(ln(x0) - ln(3.06))))",
        "0.48 + (7.79 - 0.48)/(1 + (x0/3.06)^2.98)",
        "7.79 + (0.48 - 7.79)/(1 + (3.06/x0)^2.98)",
        "7.79 + (0.48 - 7.79)/(1 + (x0/3.06)^(-2.98))",
        "0.48 + (7.79 - 0.48)/(1 + 10^((log10(x0) - 0.49)*2.98))",
        "7.79/(1 + exp(5000*(x0 - 1))) - 1.5e-07",
    ],
)
def test_a_dose_response_has_its_top_value_at_dose_zero(text):
    formula = to_block_formula("response", T.Formula(T.parse(text), ("dose",)))
    assert float(solve("response(0) =", formulas=(formula,))) == pytest.approx(7.79)


def test_a_formula_may_outgrow_the_primes():
    formula = Formula("grow", ("n",), "1.0000000000000002^n")
    assert solve("grow(1000) =", formulas=(formula,), decimals=15) == "1.000000000000200"


@pytest.mark.parametrize(
    ("columns", "parameters"),
    [
        (("wind speed", "c"), ("wind_speed", "c")),
        (("Dose (mg/L)", "Solar.R"), ("Dose", "Solar_R")),
        (("e", "sin"), ("e_", "sin_")),
        (("t (s)", "t"), ("t_", "t")),
        (("Höhe", "λ"), ("Hohe", "x1")),
        (("λ", "x0"), ("x1", "x0")),
    ],
)
def test_parameters_are_named_after_their_columns(columns, parameters):
    formula = to_block_formula("law", T.Formula(T.parse("sin(x0) - x1"), columns))
    assert formula.parameters == parameters
    assert solve("law(0, 2) =", formulas=(formula,)) == "-2"


def test_a_column_for_which_no_name_is_free_is_refused(monkeypatch):
    monkeypatch.setattr("hub_card.mounting.is_free_name", lambda name: False)
    with pytest.raises(ValueError, match="'dose' gives no name"):
        to_block_formula("law", T.Formula(A, ("dose",)))


@pytest.mark.parametrize(
    ("name", "parameters", "body", "cause"),
    [
        ("sin", ("a",), "a", "clashes"),
        ("pi", ("a",), "a", "clashes"),
        ("log2", ("a",), "a", "clashes"),
        ("times", ("a",), "a", "clashes"),
        ("drag", ("a",), "a", "already mounted"),
        ("2fast", ("a",), "a", "not a name"),
        ("law", ("a", "a"), "a", "repeats"),
        ("law", ("e",), "e", "clashes"),
        ("law", ("a",), "a + b", "unknown name 'b'"),
        ("law", ("a",), "law(a)", "unknown name"),
        ("law", ("a",), "a + 2 meters", "unknown name 'meters'"),
        ("law", ("a",), "a +", "incomplete"),
        ("law", ("a",), "log(a)", "base"),
    ],
)
def test_formulas_that_cannot_be_mounted(name, parameters, body, cause):
    with pytest.raises(ValueError, match=cause):
        check_formula(Formula(name, parameters, body), DRAG.formulas)


def test_mount_then_explain(folder, capsys):
    assert mount(folder, "drag") == 0
    assert mount(folder, "drag(v, k)", "drag.json", "--replace") == 0
    assert json.loads((folder / "config.json").read_text()) == {
        "model_type": "arb",
        "decimals": 3,
        "formulas": [{"name": "drag", "parameters": ["v", "k"], "body": "0.5 * k * v^2"}],
    }
    capsys.readouterr()
    assert main(["explain", "drag(2, 1/3) =", "--model", str(folder)]) == 0
    assert (
        capsys.readouterr().out
        == "read:   drag(2, 1/3)\nrule:   arithmetic; start of the text or a paragraph\nvalue:  2/3\nwrites: 0.667\n"
    )


@pytest.mark.parametrize(
    ("name", "file", "cause"),
    [
        ("drag", "drag.json", "already mounted"),
        ("sqrt", "drag.json", "clashes"),
        ("lift(v)", "drag.json", "takes 2"),
        ("lift", "damaged.json", "damaged.json"),
        ("lift", "absent.json", "absent.json"),
    ],
)
def test_a_failed_mount_leaves_the_folder_as_it_was(folder, capsys, name, file, cause):
    mount(folder, "drag")
    before = contents(folder)
    assert mount(folder, name, file) == 1
    assert cause in capsys.readouterr().err
    assert contents(folder) == before


def test_only_an_arb_folder_takes_a_formula(folder, capsys):
    (folder / "config.json").write_text('{"model_type": "llama"}')
    assert mount(folder, "drag") == 1
    assert "not the config of an ARB model" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "last_line"),
    [
        (["2 / 3 =", "--decimals", "2", "--rounding", "down"], "writes: 0.66"),
        (["--chat", "What is 6 times 7?"], "writes: 42"),
        (["5 / 0 ="], "stays out: division by zero"),
    ],
)
def test_explain(capsys, arguments, last_line):
    assert main(["explain", *arguments]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == last_line
