import itertools
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

import eml_trees as T
from arb_cli.main import main
from eml_trees.nodes import walk
from eml_trees.regressor import FormulaRegressor
from eml_trees.search import Ending
from eml_trees.search.forms import ONE, Free, power, release, scale, simplify, variable
from eml_trees.search.pool import Pool
from eml_trees.search.sample import Sample
from eml_trees.search.trend import trends
from eml_trees.search.verdict import judged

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


@pytest.mark.parametrize("slope", [np.pi, 2 * np.pi, 1 / np.pi, np.sqrt(2)])
def test_a_noisy_constant_is_never_taken_for_pi_or_a_root(slope):
    y = slope * X[:, 0] * np.random.default_rng(0).normal(1, 0.01, len(X))
    tree = T.discover(X[:, :1], y, evaluations=20)
    assert T.predict(tree, [1]) == pytest.approx(slope, rel=0.005)
    assert "pi" not in T.to_text(tree) and "sqrt" not in T.to_text(tree)


def test_a_small_table_gives_a_curve_that_follows_its_law_between_the_rows():
    x, y = np.loadtxt(Path(__file__).parent / "cases/saturation_10_rows.csv", delimiter=",", skiprows=1).T
    grid = np.linspace(1, 10, 2000)
    tree = T.discover(x, y, evaluations=300)
    assert T.predict(tree, grid) == pytest.approx(10 * grid / (3 + grid), abs=0.3)  # the noise is 0.1


@pytest.mark.parametrize(
    ("text", "x", "noise"),
    [
        ("19*(1 - exp(-0.53*x))", [1, 2, 3, 4, 5, 7], 2.0),
        ("365.25*x^1.5", [0.39, 0.72, 1, 1.52, 5.2, 9.5], 10.0),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_six_noisy_rows_are_not_threaded(text, x, noise, seed):
    law, grid = T.parse(text), np.linspace(x[0], x[-1], 2000)
    found = T.discover_report(x, T.predict(law, x) + np.random.default_rng(seed).normal(0, noise, 6), evaluations=150)
    assert found.ending is Ending.EVALUATIONS
    assert T.predict(found.tree, grid) == pytest.approx(T.predict(law, grid), abs=4 * noise)


@pytest.mark.parametrize("seed", range(3))
def test_a_long_search_does_not_spend_its_rows_on_constants(seed):
    x = np.linspace(0, 8, 6)
    y = 80 * np.exp(-0.45 * x) + np.random.default_rng(seed).normal(0, 1, 6)
    found = T.discover_report(x, y, evaluations=600)
    assert T.trainable_count(found.front[-1].tree) > 3 >= T.trainable_count(found.tree)


def test_a_clear_law_is_kept_though_it_has_a_pole_where_no_row_is():
    cold = 3 * X[:, 0]
    inputs, y = np.column_stack([cold + X[:, 1], cold]), cold / X[:, 1]
    tree = T.discover(inputs, y * np.random.default_rng(0).normal(1, 0.002, len(y)), evaluations=300)
    assert T.predict(tree, [[20.5, 20]]) == pytest.approx([40], rel=0.05)


@pytest.mark.parametrize("y", [[3.1, 7.4], [3.1, 7.4, 4.9], [3.1, 7.4, 4.9, 9.3], [2, 9, 4, 7, 1]])
@pytest.mark.parametrize("repeats", [1, 5])
def test_a_curve_through_every_row_is_not_called_exact(y, repeats):
    x = np.arange(1.0, len(y) + 1)
    assert T.discover_report(x.repeat(repeats), np.repeat(y, repeats), evaluations=80).ending is Ending.EVALUATIONS


def test_only_an_exact_law_may_have_a_pole_and_then_it_says_so():
    x = np.linspace(1, 8, 15)
    y = 2 / (x - 3.3)
    exact = T.discover_report(x, y, evaluations=80)
    assert T.predict(exact.tree, [3.2, 9]) == pytest.approx([-20, 2 / 5.7])
    assert "pole or no value inside the range of the data, near t = 3.3" in exact.describe(["t"])
    noisy = T.discover_report(x, y + np.random.default_rng(0).normal(0, 0.05, len(x)), evaluations=80)
    assert noisy.pole is None and np.abs(T.predict(noisy.tree, np.linspace(1, 8, 70_001))).max() < 100


def test_the_held_out_error_of_a_line_is_that_of_refitting_without_each_row():
    x = np.linspace(-5, 5, 12)
    y = 2.37 * x + 41.3 + np.random.default_rng(0).normal(0, 0.3, len(x))
    found = T.discover_report(x, y, evaluations=20, sigma=np.ones(12), operators=["+", "*"], max_size=5)
    misses = [np.polyval(np.polyfit(np.delete(x, row), np.delete(y, row), 1), x[row]) - y[row] for row in range(12)]
    assert found.front[-1].held_out_error == pytest.approx(np.mean(np.square(misses)) / y.var(), rel=0.05)


@pytest.mark.parametrize(
    ("operators", "max_size"), [({"add", "mul"}, 9), ({"add", "sub", "mul", "div", "exp"}, 30), ({"mul", "power"}, 5)]
)
def test_every_formula_keeps_to_the_operators_and_the_size(operators, max_size):
    y = X[:, 0] ** 2.5 * np.sin(X[:, 1]) + np.log(X[:, 2])
    found = T.discover_report(X, y, evaluations=60, operators=operators, max_size=max_size)
    assert len(found.front) > 1
    for option in found.front:
        assert {node.op for node in walk(option.tree) if node.children} <= operators | {"neg"}
        assert option.size <= max_size


def test_a_function_outside_the_usual_ones_is_tried_when_it_is_named():
    tree = T.discover(X, 3 * T.predict(T.parse("erf(x0/2)"), X), evaluations=200, operators="* / erf")
    assert T.to_text(tree) == "3 * erf(x0 / 2)"


def test_doubtful_rows_count_for_little():
    is_wild = np.arange(len(X)) % 4 == 0
    sigma = np.where(is_wild, 50, 0.01)
    y = 1.2345 * X[:, 0] ** 2 + np.random.default_rng(0).normal(0, sigma)
    model = FormulaRegressor(evaluations=40, max_size=9).fit(X, y, sigma**-2)
    for predicted in (T.predict(T.discover(X, y, evaluations=40, sigma=sigma), FRESH), model.predict(FRESH)):
        assert predicted == pytest.approx(1.2345 * FRESH[:, 0] ** 2, rel=1e-3)


def test_many_weak_effects_predict_as_well_as_a_linear_model():
    rng = np.random.default_rng(0)
    inputs, slopes = rng.normal(0, 1, (460, 8)), rng.uniform(0.5, 1, 8)
    y = inputs @ slopes + rng.normal(0, 1, len(inputs))
    linear = LinearRegression().fit(inputs[:60], y[:60]).score(inputs[60:], y[60:])
    assert T.r2_score(T.discover(inputs[:60], y[:60], evaluations=40), inputs[60:], y[60:]) > linear - 0.02


def test_a_lucky_formula_on_a_small_table_does_not_displace_the_regression():
    rng = np.random.default_rng(2)
    inputs = rng.uniform(1, 5, (420, 3))
    y = inputs @ [2, 1, -1] + 6 + rng.normal(0, 1.5, len(inputs))
    linear = LinearRegression().fit(inputs[:20], y[:20]).score(inputs[20:], y[20:])
    assert T.r2_score(T.discover(inputs[:20], y[:20], evaluations=60), inputs[20:], y[20:]) > linear - 0.05


@np.errstate(all="ignore")
def verdict(inputs, y, *forms):
    """The tree chosen when the search has found only these forms."""
    pool = Pool(sample := Sample(inputs, y, None, None, np.inf), lambda: None)
    for form in forms:
        pool.record(sample.candidate(release(simplify(form)), sample.values(form)))
    return judged(pool, sample, lambda: False)[0].candidate.tree


def test_a_root_of_a_bracket_does_not_displace_a_plainer_curve_on_few_rows():
    x = np.array([[0, 3, 9.36, 16.08, 20.74, 25.24, 30]]).T
    y = np.array([81.98, 64.24, 39.69, 30.38, 25.52, 23.35, 22.4])
    hyperbola = scale(power(variable(0) + scale(ONE, 9.67), -1.0), 796)
    mimic = scale(power(power(variable(0), 2.0) + scale(ONE, 6.013), Free(-0.2653)), 131.94)
    assert T.predict(verdict(x, y, hyperbola, mimic), [1.0]) == pytest.approx(796 / 10.67, abs=1)


@pytest.mark.parametrize(("bend", "is_averaged"), [(0, True), (3, False)])
def test_a_regression_is_averaged_with_the_linear_fit_unless_it_is_clearly_better(bend, is_averaged):
    y = X[:25] @ [2, 1, -1] + 4 + bend * X[:25, 0] * X[:25, 1] + np.random.default_rng(0).normal(0, 0.3, 25)
    sample = Sample(X[:25], y, None, None, np.inf)
    fits = [sample.values(form) for form, *_ in trends(sample, lambda: False)]
    linear = LinearRegression().fit(X[:25], y).predict(X[:25])
    assert len(fits) == 1 + is_averaged
    assert fits[0] == pytest.approx((fits[-1] + linear) / 2 if is_averaged else y, abs=1e-3 if is_averaged else 1)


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

    def interrupted(*arguments, **options):
        if next(calls) == 20:
            raise KeyboardInterrupt
        return fit(*arguments, **options)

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


@pytest.mark.parametrize("name", ["rownames", "", "Unnamed: 0", "ID", "No."])
def test_a_column_that_numbers_the_rows_is_no_input(tmp_path, capsys, name):
    rows = [f"{row},{x},{3 * row}" for row, x in enumerate([1.1, 1.9, 3.2, 3.9, 5.1, 6.2, 6.8, 8.1], 1)]
    (tmp_path / "data.csv").write_text("\n".join([f"{name},x,y", *rows]))
    command = ["discover", str(tmp_path / "data.csv"), "--target", "y", "--evaluations", "9"]
    assert main([*command, "--out", str(tmp_path / "law.json")]) == 0
    assert T.load(tmp_path / "law.json").inputs == ("x",)
    assert not name or f"they number the rows: {name!r}" in capsys.readouterr().err


@pytest.mark.parametrize("label", ["2024-01-{}", "{}.01.2024", "{} Jan 2024", "{}. März 2024", "09:{}", "site-{}"])
def test_a_column_of_dates_or_labels_is_no_input(tmp_path, capsys, label):
    rows = [f"{label.format(10 + row)},{x},{3 * x}" for row, x in enumerate([1, 2, 4, 5, 7, 11])]
    (tmp_path / "data.csv").write_text("\n".join(["when,x,y", *rows]), encoding="utf-8")
    assert main(["discover", str(tmp_path / "data.csv"), "--target", "y"]) == 0
    out, error = capsys.readouterr()
    assert out.startswith("y = 3 * x\n") and "few numbers or none: 'when'" in error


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
