"""Which minimum a fit returns, and what it says about it."""

from pathlib import Path

import numpy as np
import pytest

import eml_trees as T
from eml_trees.parsing import free_names
from eml_trees.poles import find_pole, is_wild

pytestmark = pytest.mark.filterwarnings("error")

PEAK = "a*exp(-(x - m)^2/(2*s^2))"


def case(name):
    return np.loadtxt(Path(__file__).parent / "cases" / f"{name}.csv", delimiter=",", skiprows=1).T


def tree(text, **starts):
    return T.parse(text, **dict.fromkeys(free_names(text), 1) | starts)


@pytest.mark.parametrize("options", [{}, {"loss": "soft_l1"}, {"bounds": {"s": (0, 50)}}])
@pytest.mark.parametrize("starts", [{"m": 30}, {"a": 4, "m": 29, "s": 2}])
def test_a_chosen_start_is_kept_and_a_better_minimum_is_reported(starts, options):
    report = T.fit_report(tree(PEAK, **starts), *case("two_peaks"), **options)
    assert report.constants == pytest.approx({"a": 4, "m": 30, "s": 2}, rel=0.01) and not report.restarted
    assert T.constants(report.better) == pytest.approx({"a": 10, "m": 10, "s": 2}, rel=0.01)
    assert "m=10" in str(report)
    with pytest.warns(T.FitWarning, match="better fit lies away"):
        assert T.constants(T.fit(tree(PEAK, **starts), *case("two_peaks"), **options)) == report.constants


@pytest.mark.parametrize("width", [2, 0.002])
def test_a_chosen_start_is_kept_on_large_data(width):
    x = np.linspace(0, 40, 60_000)
    y = 10 * np.exp(-((x - 10) ** 2) / 8) + 4 * np.exp(-((x - 30) ** 2) / (2 * width**2))
    report = T.fit_report(tree(PEAK, a=3, m=30, s=1.2 * width), x, y)
    assert report.constants == pytest.approx({"a": 4, "m": 30, "s": width}, rel=0.01)
    assert T.constants(report.better)["m"] == pytest.approx(10, rel=0.01)


def test_a_start_of_one_counts_as_chosen_when_it_is_named():
    x, y = case("two_peaks")
    assert T.fit_report(tree(PEAK), x - 29, y, given=["m"]).constants["m"] == pytest.approx(1, abs=0.01)
    report = T.fit_report(tree(PEAK), x - 29, y)
    assert report.constants["m"] == pytest.approx(-19, abs=0.01) and "other starts" in str(report)


@pytest.mark.parametrize("text", ["a*sin(w*x)", "a*sin(w*x + p)", "a*sin(w*x + p) + c", "a*cos(w*(x - p))"])
def test_the_slow_sine_is_not_aliased(text):
    found = T.constants(T.fit(tree(text), *case("slow_sine")))
    assert (found["a"], found["w"]) == pytest.approx((3, 0.1), rel=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_a_period_comes_from_the_spectrum(seed):
    rng = np.random.default_rng(seed)
    years = np.arange(1821.0, 1935)
    x = (years, rng.choice(years, 70, replace=False), years + rng.normal(0, 1e-3, 114), rng.uniform(0, 99, 80))[
        seed % 4
    ]
    period = rng.uniform(2.5, 40)
    y = 1500 + 900 * np.sin(2 * np.pi * x / period + rng.uniform(0, 6)) + rng.normal(0, 400, len(x))
    found = T.constants(T.fit(tree("c + a*sin(2*pi*x/T + p)", c=1000, p=0), x, y))
    assert found["T"] == pytest.approx(period, rel=0.08)


@pytest.mark.parametrize(
    ("text", "truth", "rows"),
    [
        ("a*sin(v*x + p) + b*sin(w*x + q)", {"a": 5, "v": 0.31, "p": 1, "b": 0.5, "w": 2.2, "q": -1}, 200),
        ("a*exp(-k*x)*cos(w*x + p)", {"a": 2, "k": 0.03, "w": 0.7, "p": 0.4}, 100),
        ("a*sin(w*x)^2 + b*x", {"a": 2, "w": 0.45, "b": 0.1}, 100),
        ("a*sin(w*x + p)", {"a": 2, "w": 731.7, "p": 0.4}, 50_000),
    ],
)
def test_waves_are_found_from_starts_of_one(text, truth, rows):
    x = np.linspace(0, 99, rows)
    found = T.constants(T.fit(tree(text), x, T.predict(T.parse(text, **truth), x)))
    assert [found[name] for name in "vw" if name in truth] == pytest.approx([truth[n] for n in "vw" if n in truth])


def test_a_frequency_above_the_limit_stays_if_it_was_chosen():
    found = T.constants(T.fit(tree("a*sin(w*x)", a=2, w=0.73), *case("slow_sine")))
    assert found["w"] == pytest.approx(0.1 + 2 * np.pi / 10, rel=1e-3)


@pytest.mark.parametrize("text", [PEAK, "a/s*exp(-((x - m)/s)^2)", "a/(1 + ((x - m)/s)^2)", "a*exp(-abs((x - m)/s))"])
@pytest.mark.parametrize("seed", range(6))
def test_a_width_comes_back_positive(text, seed):
    x = np.linspace(-40, 40, 161)
    truth = {"a": 7, "m": np.random.default_rng(seed).uniform(-30, 30), "s": 3}
    assert T.constants(T.fit(tree(text), x, T.predict(T.parse(text, **truth), x), seed=seed)) == pytest.approx(truth)


@pytest.mark.parametrize("rows", [100, 20_000])
@pytest.mark.parametrize("starts", [{}, {"c": 1950}])
def test_a_step_is_placed_between_the_right_rows(rows, starts):
    x = np.linspace(1871, 1970, rows)
    y = 1100 - 250 * (x > 1898.5) + np.random.default_rng(0).normal(0, 30, rows)
    found = T.constants(T.fit(tree("a + b*step(x - c)", **starts), x, y))
    assert ((x >= found["c"]) == (x > 1898.5)).all() and found["b"] == pytest.approx(-250, rel=0.1)


def test_a_fit_with_a_pole_between_the_rows_says_so():
    x = np.arange(1.0, 9)
    with pytest.warns(T.FitWarning, match="pole or no value .* x0 = 3.4"):
        T.fit(tree("a/(x - b)", b=3.5), x, 2 / (x - 3.4))
    assert "near t = 3.4" in T.fit_report(tree("a/(x - b)", b=3.5), x, 2 / (x - 3.4)).describe(["t"])


@pytest.mark.parametrize(
    ("text", "pole"),
    [
        ("x + 1e-5/(x - 2.5)", 2.5),
        ("1/(x - 2.3)^2", 2.3),
        ("1/(x^2 - 4.6*x + 5.2899)", 2.3),
        ("log(abs(x - 4.2))", 4.2),
        ("sqrt((x - 2.5)^2 - 0.0001)", 2.5),
        ("tan(x/3)", 1.5 * np.pi),
        ("1/(1 + cos(x))", np.pi),
        ("(x - 1.7)^(-1)", 1.7),
        ("eml(1, x - 0.5)", 0.5),
        ("x/(x + 0.1)", None),
        ("sin(x - 2.5)/(x - 2.5)", None),
        ("1/(x^2 - 4.6*x + 5.3)", None),
        ("1/(1 + exp(2*log(x)))", None),
        ("1/(1 + exp(900*x))", None),
        ("sqrt(x) + arcsin(x/5) + arctan(1/(x - 2.5))", None),
    ],
)
def test_poles(text, pole):
    found = find_pole(T.parse(text), np.arange(6.0)[::-1, None])
    assert found is None if pole is None else found == pytest.approx([pole], abs=0.011)


@pytest.mark.parametrize("wave", ["cos(2*x^4)", "sin(900*x + 1)", "cos(exp(x))"])
def test_one_of_thousands_of_poles_is_found(wave):
    found = find_pole(T.parse(f"24*tanh(x/3) - 0.13/(x*{wave})"), np.linspace(0.5, 8, 6)[:, None])
    assert T.predict(T.parse(wave), found) == pytest.approx([0], abs=0.01)


def test_a_pole_away_from_all_rows_is_none_of_the_fits_business():
    cold = np.linspace(1, 10, 30)
    assert find_pole(T.parse("x0/(x0 - x1)"), np.column_stack([cold + 2, cold])) is None


@pytest.mark.parametrize(
    ("text", "expected"), [("x0/(x0 - x1)", True), ("sqrt(x0 - x1)*x0", True), ("(x0/x1)^4", True), ("x0*x1", False)]
)
def test_a_formula_is_wild_if_it_fails_where_the_extremes_of_its_columns_combine(text, expected):
    cold = np.linspace(1, 10, 30)
    rows, formula = np.column_stack([cold + 2, cold]), T.parse(text)
    assert is_wild(formula, rows, T.predict(formula, rows)) is expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("text", "expected"), [("x0/(x0^2 - 0.9)", True), ("x0/(x0^2 - 420)", True), ("1/x0", False)])
def test_a_pole_just_outside_the_rows_is_wild_unless_it_is_at_zero(text, expected, sign):
    rows, formula = sign * np.linspace(1, 20, 12)[:, None], T.parse(text)
    assert is_wild(formula, rows, T.predict(formula, rows)) is expected


@pytest.mark.parametrize("hidden", ["X", "y", "sigma"])
def test_masked_rows_are_left_out(hidden):
    x = np.arange(10.0)
    data = {"X": np.column_stack([x, x]), "y": 2 * x + 1, "sigma": np.ones(10)}
    data[hidden][3] = -999
    data[hidden] = np.ma.masked_equal(data[hidden], -999)
    report = T.fit_report(tree("a*x + b"), **data)
    assert report.constants == pytest.approx({"a": 2, "b": 1}) and report.degrees_of_freedom == 7
    assert T.r2_score(report.tree, data["X"], data["y"]) == pytest.approx(1)
    assert np.ma.getmaskarray(T.predict(report.tree, data["X"])).sum() == (hidden == "X")


def test_a_mask_in_a_column_that_is_not_read_hides_nothing():
    X = np.ma.masked_invalid([[1, np.nan], [2, 0], [3, 0]])
    assert T.fit_report(tree("a*x"), X, [2, 4, 6]).degrees_of_freedom == 2
