import copy
import dataclasses
import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

import eml_trees as T
from eml_trees import primitives as P
from eml_trees.nodes import apply, name_constants, walk
from eml_trees.parsing import free_names
from eml_trees.problem import Problem
from eml_trees.tape import compile_tape, to_steps

X = np.random.default_rng(0).uniform(0.1, 0.9, (20, 3))


def random_tree(seed):
    """A tree with shared subtrees and constants of either sign, finite and moderate on X."""
    rng = np.random.default_rng(seed)
    pool = [T.var(0), T.var(1), T.var(2), T.number(2), T.number(-1.5e-7), T.number(math.pi)]
    pool += [T.const(value) for value in rng.uniform(-1, 1, 4)]
    tree = pool[-1]
    while len(pool) < 17:
        op = rng.choice(list(T.OPERATORS))
        operands = [tree, pool[rng.integers(len(pool))]][: T.OPERATORS[op].arity]
        node = apply(str(op), *operands[:: rng.choice([1, -1])])
        with np.errstate(all="ignore"):
            sizes = np.abs(T.predict(node, X))
        if ((sizes > 0.02) & (sizes < 50) & (sizes != 1)).all():
            tree = T.tree_ref(node) if rng.random() < 0.2 else node
            pool.append(tree)
    return tree


def assert_derivatives_match_differences(tree):
    names, values = name_constants(walk(tree))
    tape = compile_tape(to_steps(walk(tree), names, list(values)), len(values))
    with np.errstate(all="ignore"):
        *derivatives, residual = Problem(tape, X, np.ones(len(X))).block(np.array(list(values.values())))
    np.testing.assert_allclose(residual, T.predict(tree, X) - 1, atol=1e-11)
    for derivative, (name, value) in zip(derivatives, values.items(), strict=True):
        above, below = (T.predict(T.with_constants(tree, {name: value + h}), X) for h in (1e-7, -1e-7))
        np.testing.assert_allclose(derivative, (above - below) / 2e-7, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("op", T.OPERATORS)
def test_each_operator_has_the_right_derivatives(op):
    operands = [T.const(0.8) * T.var(0), T.const(-1.3) * T.var(1)]
    assert_derivatives_match_differences(getattr(T, op)(*operands[: T.OPERATORS[op].arity]))


@pytest.mark.parametrize("text", ["a", "a + b", "a*a", "(a - x0)^3", "(a*x0)^1", "abs(a - x0)", "x0 + 0*a", "x0^a"])
def test_simplified_derivatives(text):
    assert_derivatives_match_differences(T.parse(text, **dict.fromkeys(free_names(text), 0.4)))


@pytest.mark.parametrize("seed", range(60))
def test_random_trees_have_the_right_derivatives(seed):
    assert_derivatives_match_differences(random_tree(seed))


@pytest.mark.parametrize("seed", range(60))
def test_every_export_reads_back_with_the_same_predictions(seed):
    tree = random_tree(seed)
    expected = T.predict(tree, X)
    headers = ["Time (s)", "a-b `c`", "pi"]
    for twin in (
        T.parse(T.to_text(tree)),
        T.parse(T.to_text(tree, headers), headers),
        T.parse(T.to_python(tree)),
        T.from_json(T.to_json(tree)).tree,
        pickle.loads(pickle.dumps(tree)),
    ):
        np.testing.assert_array_equal(T.predict(twin, X), expected)
    by_python = eval(T.to_python(tree), {"np": np, "x0": X[:, 0], "x1": X[:, 1], "x2": X[:, 2]})
    np.testing.assert_allclose(by_python, expected, rtol=1e-12)


@pytest.mark.parametrize("op", T.OPERATORS)
def test_sympy_agrees_on_each_operator(op):
    tree = apply(op, *[T.const(0.7) * T.var(0), T.var(1) - 2][: T.OPERATORS[op].arity])
    expression = T.to_sympy(tree, ["u", "v w"])
    point = {symbol: X[0, ["u", "v w"].index(symbol.name)] for symbol in expression.free_symbols}
    assert float(expression.subs(point)) == pytest.approx(T.predict(tree, X)[0], rel=1e-13)


def test_spellings():
    tree = T.parse("-a*eml(x0, x1)/(2 - -x0^2) + pi", a=1e-7 / 3)
    assert T.to_text(tree, names=True) == "-a * (exp(x0) - ln(abs(x1))) / (2 - (-(x0^2))) + pi"
    assert T.to_latex(T.parse("1e-7*sqrt(x0)/(x1 + 1)^k", k=2), ["x0", "5% $"], names=True) == (
        r"\frac{1 \times 10^{-7} \cdot \sqrt{x_{0}}}{\left(\text{5\% \$} + 1\right)^{k}}"
    )
    inner = T.eml(T.neg(T.var(0)), T.const(0.3))
    assert str(T.div(T.const(0.5), T.add(T.const(2.0), T.tree_ref(inner)))) == "(0.5 / (2 + <eml((-x0),0.3)>))"
    with pytest.raises(ValueError, match="cannot be a Python variable"):
        T.to_python(T.var(0), ["print(1)"])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1*4", 2),
        ("8/-2/2", -2),
        ("2*-3^2", -18),
        ("1 - 2 - 3", -4),
        ("+.5e1 × [3 − 1]²", 20),
        ("LN(e^2) + np.abs(-1) + pow(2, 3)", 11),
        ("atan(1)/pi", 0.25),
    ],
)
def test_grammar(text, value):
    assert T.predict(T.parse(text), X)[0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "character 1: expected a number"),
        ("x0 +", "character 5: expected a number"),
        ("2 x0", "character 3: expected an operator"),
        ("exp(x0", "character 1: this bracket is never closed"),
        ("x0)", "character 3: this bracket was never opened"),
        ("eml(x0)", "eml takes 2"),
        ("1,5*x0", "decimals with a point"),
        ("y = x0", "right-hand side"),
        ("t*x0", "'t' is neither a column nor a constant"),
        ("__import__('os')", "unknown function"),
        ("1e999", "too large"),
    ],
)
def test_a_bad_formula_is_refused_with_its_place(text, message):
    with pytest.raises(ValueError, match=message):
        T.parse(text)


def test_a_start_for_no_constant_is_refused():
    with pytest.raises(ValueError, match="no constant 'b'"):
        T.parse("a*x0", a=1, b=2)


def test_headers_stand_bare_unless_they_could_be_arithmetic():
    tree = T.parse("Speed (m/s) * a-b + `a-b`", ["Speed (m/s)", "a-b"], a=2, b=3)
    np.testing.assert_array_equal(T.predict(tree, X), X[:, 0] * 2 - 3 + X[:, 1])


def test_python_operators_take_numbers_as_fixed():
    x = T.var(0)
    tree = 1 - np.float64(2) * abs(-x) ** 2 / (3 + x) + 2**x + 1 / T.const(4)
    u = X[:, 0]
    np.testing.assert_allclose(T.predict(tree, X), 1 - 2 * u**2 / (3 + u) + 2**u + 0.25)
    assert T.constants(tree) == {"c0": 4}


def test_predict_has_no_guards():
    with pytest.warns(RuntimeWarning):
        values = T.predict(T.TreeList([T.log(T.var(0)), 1 / (T.var(0) + 1), T.exp(-800 * T.var(0))]), [-1.0])
    np.testing.assert_array_equal(values, [[np.nan, np.inf, np.inf]])


def test_trees_are_immutable_and_copies_keep_their_sharing():
    shared = T.const(2) * T.var(0)
    tree = shared + T.sin(shared) + T.const(2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        tree.op = "mul"
    for twin in (tree, copy.deepcopy(tree), T.from_json(T.to_json(tree)).tree):
        assert T.trainable_count(twin) == 2
    bundle = pickle.loads(pickle.dumps(T.TreeList([tree, shared])))
    assert isinstance(bundle, T.TreeList) and T.trainable_count(bundle) == 2


def test_one_name_is_one_constant():
    assert T.constants(T.const(1, "c0") + T.const(1, "c0") + T.const(5)) == {"c0": 1, "c1": 5}
    with pytest.raises(ValueError, match="two values"):
        T.constants(T.const(1, "a") + T.const(2, "a"))


def test_a_tree_5000_deep_works():
    tree = T.const(1, "a") * T.var(0)
    for _ in range(5000):
        tree = T.sin(tree)
    y = T.predict(T.with_constants(tree, {"a": 0.5}), X)
    assert T.constants(T.fit(tree, X, y))["a"] == pytest.approx(0.5)
    for twin in (T.parse(str(tree)), T.from_json(T.to_json(tree)).tree, pickle.loads(pickle.dumps(tree))):
        np.testing.assert_array_equal(T.predict(twin, X), T.predict(tree, X))


def test_text_that_would_not_fit_in_memory_is_refused():
    tree = T.var(0)
    for _ in range(100):
        tree = tree + tree
    assert T.predict(tree, [1.0]) == 2.0**100
    with pytest.raises(ValueError, match="save it as JSON"):
        T.to_text(tree)


def test_primitives_compute_and_read_back_by_name():
    u, v = X[:, 0], X[:, 1]
    for tree, expected in [
        (P.linear(0, 2, 3), 2 * u + 3),
        (P.sigmoid(0, 2), 1 / (1 + np.exp(-2 * u))),
        (P.interact(0, 1, 2), 2 * u * v),
        (P.saturate(0, 2, 3), np.exp(2 * u) - np.log(3)),
        (P.thresh_pos(1, 2), np.exp(2 * v)),
        (P.combine_add(T.var(0), T.var(1), 2), u + 2 * v),
        (P.combine_mul(T.var(0), T.var(1)), u * v),
    ]:
        np.testing.assert_allclose(T.predict(tree, X), expected)
    fitted = T.fit(P.combine_plain(P.linear(0), P.interact(0, 1)), X, 2 * u + 3 - 4 * u * v)
    text = "combine_plain(linear(x0, scale=2, offset=3), interact(x0, x1, scale=-4))"
    assert str(fitted) == str(T.from_json(T.to_json(fitted)).tree) == text


def test_save_keeps_names_and_never_overwrites_unasked(tmp_path):
    path = tmp_path / "law.json"
    T.save(T.Formula(T.parse("k*x1", k=0.1 + 0.2), ("é", "t"), "v"), path)
    with pytest.raises(FileExistsError):
        T.save(T.var(0), path)
    formula = T.load(path)
    assert (formula.inputs, formula.target, T.constants(formula.tree)) == (("é", "t"), "v", {"k": 0.1 + 0.2})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"format": None}, "not a saved formula"),
        ({"inputs": []}, "reads x0"),
        ({"inputs": [1]}, "column names"),
        ({"nodes": []}, "damaged"),
        ({"nodes": [3]}, "damaged"),
        ({"nodes": [{"op": "const"}]}, "'value' is missing"),
        ({"nodes": [{"op": "const", "value": math.nan}]}, "finite"),
        ({"nodes": [{"op": "exp", "children": [0]}]}, "does not come before"),
        ({"nodes": [{"op": "var", "index": 0}, {"op": "add", "children": [0]}]}, "no known operator"),
    ],
)
def test_a_damaged_formula_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        T.from_json(json.dumps(json.loads(T.to_json(T.var(0))) | change))


def test_the_import_loads_numpy_and_nothing_else():
    code = "import sys, numpy.random; old = set(sys.modules); import eml_trees; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {name.split(".")[0] for name in loaded.split()} - sys.stdlib_module_names - {"numpy"} == {"eml_trees"}
