import itertools

import numpy as np
import pytest
from sklearn.base import clone

import eml_trees as T
from arb_cli.main import main
from eml_trees.regressor import FormulaRegressor
from eml_trees.search import Ending
from eml_trees.search.sample import Sample

X, FRESH = np.random.default_rng(0).uniform(1, 3, (2, 200, 3))


@pytest.mark.parametrize(
    "law",
    [
        lambda a, b, c: 4.7 * a**2 / np.sqrt(b * c),
        lambda a, b, c: a**3 - 2 * a * b + 5,
        lambda a, b, c: 7 * a / (1.3 + a),
        lambda a, b, c: a * np.exp(-b / c),
        lambda a, b, c: np.sqrt(a**2 + b**2),
        lambda a, b, c: c * np.sin(a * b),
        lambda a, b, c: np.exp(np.exp(a) - np.log(b)) - np.log(np.abs(np.exp(c) - np.log(a))),
    ],
)
def test_it_finds_laws_that_hold_on_fresh_points(law):
    found = T.discover_report(X, law(*X.T), evaluations=3000)
    assert found.ending is Ending.EXACT
    np.testing.assert_allclose(T.predict(found.tree, FRESH), law(*FRESH.T), rtol=1e-7)


def test_constants_snap():
    assert T.to_text(T.discover(X, 2 * np.pi * X[:, 0] ** 2, evaluations=50)) == "2 * pi * x0^2"


def test_noise_hides_no_simple_law():
    y = 3 * X[:, 0] ** 2 / X[:, 1]
    tree = T.discover(X, y * np.random.default_rng(1).normal(1, 0.01, len(y)), evaluations=150)
    ratios = T.predict(tree, FRESH) / (FRESH[:, 0] ** 2 / FRESH[:, 1])
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-12)
    assert ratios[0] == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize(("seed", "rows"), list(itertools.product(range(2), (12, 200))))
def test_pure_noise_gives_a_constant(seed, rows):
    y = np.random.default_rng(seed).normal(5, 1, rows)
    assert np.ptp(T.predict(T.discover(X[:rows], y, evaluations=150), FRESH)) == 0


def test_a_limit_on_evaluations_is_kept_and_repeatable():
    y = np.sin(X[:, 0] ** X[:, 1]) + np.random.default_rng(2).normal(0, 0.1, len(X))
    first, second = (T.discover_report(X, y, evaluations=60, seed=3) for _ in range(2))
    assert (first.ending, first.evaluations) == (Ending.EVALUATIONS, 60)
    assert T.to_text(first.tree) == T.to_text(second.tree)
    sizes = [option.size for option in first.front]
    assert len(sizes) > 1 and sizes == sorted(sizes)
    for option in first.front:
        assert option.error == pytest.approx(1 - T.r2_score(option.tree, X, y))


def test_ctrl_c_returns_the_best_so_far(monkeypatch):
    calls, fit = itertools.count(), Sample.fit

    def interrupted(*arguments):
        if next(calls) == 20:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(Sample, "fit", interrupted)
    y = 5 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, len(X))
    found = T.discover_report(X, y, seconds=600)
    assert found.ending is Ending.INTERRUPTED
    assert T.r2_score(found.tree, X, y) > 0.99


@pytest.mark.parametrize(
    ("inputs", "target", "options", "cause"),
    [
        (X, np.where(np.arange(200) == 7, np.nan, 1.0), {}, "row 7"),
        (X, np.ones(5), {}, "200"),
        (np.ones((5, 101)), np.ones(5), {}, "1 to 100 input columns"),
        (X, X[:, 0], {"seconds": -1}, "seconds"),
    ],
)
def test_bad_input_names_the_cause(inputs, target, options, cause):
    with pytest.raises(ValueError, match=cause):
        T.discover(inputs, target, **options)


def test_the_regressor_discovers_without_a_formula():
    model = clone(FormulaRegressor(evaluations=100)).fit(X, 1.2345 * X[:, 0] / X[:, 2], np.arange(200))
    np.testing.assert_allclose(model.predict(FRESH), 1.2345 * FRESH[:, 0] / FRESH[:, 2])


def table(separator=","):
    rows = [["site", "Speed (m/s)", "unused", "c", "force"]]
    rows += [[f"s{index}", a, b, c, 0.5 * c * a**2] for index, (a, b, c) in enumerate(X.tolist())]
    return "\n".join(separator.join(map(str, row)) for row in rows)


@pytest.mark.parametrize("text", [table(), "Run 4\n\n" + table(";").replace(".", ",")])
def test_the_command(tmp_path, monkeypatch, capsys, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(text)
    assert main(["discover", "data.csv", "--target", "Force", "--front", "--out", "law.json", "--plot", "a.png"]) == 0
    out, error = capsys.readouterr()
    assert out.startswith("force = ") and "the fit is exact" in out and "nodes" in out
    assert "'site'" in error and "[discover]" in error
    formula = T.load("law.json")
    assert formula.inputs == ("Speed (m/s)", "c")
    assert T.predict(formula.tree, [[12.5, 0.3]]) == pytest.approx([23.4375])
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_on_a_target_that_nothing_explains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("x,y\n" + "".join(f"{x},7\n" for x in range(9)))
    assert main(["discover", "data.csv", "--target", "y", "--out", "law.json", "--plot", "a.png"]) == 0
    assert main(["predict", "law.json", "data.csv", "--out", "out.csv"]) == 0
    assert (tmp_path / "out.csv").read_text().endswith("8,7,7.0\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("x,z,y\n1,1,2\n2,<0.1,3\n3,4,5\n", "row 3, column 'z'"), ("name,y\na,1\nb,2\n", "no column of numbers")],
)
def test_a_bad_table_names_the_cause(tmp_path, capsys, text, cause):
    (tmp_path / "data.csv").write_text(text)
    assert main(["discover", str(tmp_path / "data.csv"), "--target", "y"]) == 1
    assert cause in capsys.readouterr().err
