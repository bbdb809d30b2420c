import tracemalloc

import numpy as np
import pytest
from scipy.optimize import curve_fit, least_squares

import eml_trees as T
from eml_trees.parsing import free_names

pytestmark = pytest.mark.filterwarnings("error")

DECAY = T.parse("a*exp(-b*x) + c", a=1, b=1, c=1)
TIGHT = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15}


def decay(x, a, b, c):
    return a * np.exp(-b * x) + c


def noisy_decay(rows=60):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, rows)
    return x, decay(x, 2.5, 1.3, 0.5) + rng.normal(0, 0.05, rows)


def values(tree):
    return list(T.constants(tree).values())


def from_ones(text):
    return T.parse(text, **dict.fromkeys(free_names(text), 1))


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("kind", ["none", "scalar", "rows", "matrix"])
def test_constants_and_covariance_are_those_of_curve_fit(kind, absolute):
    x, y = noisy_decay()
    matrix = 0.01 * 0.6 ** np.abs(np.subtract.outer(range(60), range(60)))
    sigma = {"none": None, "scalar": 0.1, "rows": 0.05 + 0.1 * x, "matrix": matrix}[kind]
    expected, covariance = curve_fit(decay, x, y, sigma=sigma, absolute_sigma=absolute, **TIGHT)
    report = T.fit_report(DECAY, x, y, sigma=sigma, absolute_sigma=absolute)
    assert report.converged and report.degrees_of_freedom == 57
    np.testing.assert_allclose(values(report.tree), expected, rtol=1e-6)
    np.testing.assert_allclose(report.covariance, covariance, rtol=1e-4)
    assert values(DECAY) == [1, 1, 1]


def test_large_data_gives_the_same_answer_in_little_memory():
    x, y = noisy_decay(200_003)
    sigma = 0.05 + 0.1 * x
    tracemalloc.start()
    fitted = T.fit(DECAY, x, y, sigma=sigma)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(values(fitted), curve_fit(decay, x, y, sigma=sigma, **TIGHT)[0], rtol=1e-6)
    assert peak < 3 * y.nbytes


def test_a_peak_too_narrow_for_the_warm_start_is_kept():
    x = np.linspace(0, 1, 50_000)
    y = 5 * np.exp(-(((x - 0.30001) / 5e-5) ** 2)) + np.random.default_rng(0).normal(0, 0.01, len(x))
    fitted = T.fit(T.parse("a*exp(-((x - b)/c)^2)", a=4, b=0.3, c=6e-5), x, y)
    np.testing.assert_allclose(values(fitted), [5, 0.30001, 5e-5], rtol=0.01)


@pytest.mark.parametrize("bounds", [([0, 0, 0.7], [9, 9, 9]), (0, [2, 1, 9]), (0, 0.2), (-9, 9), ([3, 2, -1], np.inf)])
def test_bounds_agree_with_scipy(bounds):
    x, y = noisy_decay()
    expected = curve_fit(decay, x, y, bounds=bounds, **TIGHT)[0]
    np.testing.assert_allclose(values(T.fit(DECAY, x, y, bounds=bounds)), expected, rtol=1e-6, atol=1e-12)


def test_named_bounds_and_fixed_constants():
    x, y = noisy_decay()
    report = T.fit_report(DECAY, x, y, bounds={"b": (None, 1.1)}, fixed=["c"])
    shape = np.exp(-1.1 * x)
    assert report.constants == pytest.approx({"a": shape @ (y - 1) / (shape @ shape), "b": 1.1, "c": 1})
    assert report.at_bounds == ("b",) and list(report.standard_errors) == ["a", "b"]


@pytest.mark.parametrize("loss", ["huber", "soft_l1", "cauchy"])
def test_robust_losses(loss):
    x, y = noisy_decay()
    y[::10] += 30
    expected = least_squares(lambda p: decay(x, *p) - y, [1, 1, 1], loss=loss, f_scale=0.1, **TIGHT).x
    np.testing.assert_allclose(values(T.fit(DECAY, x, y, loss=loss, f_scale=0.1)), expected, rtol=1e-5)
    for unit in (1e-6, 1, 1e6):  # the estimated scale follows the data
        found = values(T.fit(DECAY, x, y * unit, loss=loss))
        np.testing.assert_allclose(found, [2.5 * unit, 1.3, 0.5 * unit], rtol=0.1)


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_robust_standard_errors_match_the_scatter_of_repeated_fits(loss):
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 100)
    draws = 2 * x + rng.normal(size=(150, 100)) * rng.choice([0.1, 10], (150, 100), p=[0.9, 0.1])
    reports = [T.fit_report(from_ones("a*x"), x, y, loss=loss, f_scale=0.2) for y in draws]
    scatter = np.std([report.constants["a"] for report in reports])
    assert np.mean([report.standard_errors["a"] for report in reports]) == pytest.approx(scatter, rel=0.15)


@pytest.mark.parametrize(
    ("text", "truth", "span"),
    [
        ("a*(1 - exp(-b*x))", (200, 0.5), (1, 10)),
        ("a*exp(-b*x) + c", (5e4, 0.003, 200), (0, 2000)),
        ("a*exp(-b*x) + c", (2e-6, 4e4, 1e-7), (0, 1e-4)),
        ("a*exp(b*x)", (3, 0.005), (0, 1000)),  # overflows at the start
        ("a*exp(-((x - b)/c)^2) + d", (100, 550, 12, 5), (400, 700)),
        ("a*sin(b*x + c) + d", (2, 3.7, 0.4, 1), (0, 10)),
        ("a*log(x - b)", (2, -3), (0, 20)),  # starts outside its domain
        ("a*x^b", (2, 0.4), (0, 5)),  # has no derivative at x = 0
        ("sqrt(a*x)", (3,), (0, 5)),
        ("a + b*x + c*x^2 + d*x^3", (1, 2, 0.003, 1e-5), (1990, 2020)),  # too ill-conditioned for JᵀJ
    ],
)
def test_starts_of_one_reach_the_law(text, truth, span):
    x = np.linspace(*span, 100)
    y = T.predict(T.parse(text, **dict(zip(free_names(text), truth, strict=True))), x)
    assert T.r2_score(T.fit(from_ones(text), x, y), x, y) > 1 - 1e-14


@pytest.mark.parametrize("start", [0, 1e-30, 1e30])
@pytest.mark.parametrize("slope", [0, 1e-12, 1e12])
def test_a_line_is_found_from_any_start(start, slope):
    x = np.arange(10.0)
    fitted = T.fit(T.parse("a*x + b", a=start, b=start), x, slope * (x + 2))
    np.testing.assert_allclose(values(fitted), [slope, 2 * slope], rtol=1e-9, atol=1e-25)


@pytest.mark.parametrize("rows", [50, 20_000])
@pytest.mark.parametrize("degree", [1, 4, 7])
def test_polynomials_agree_with_a_direct_solve(degree, rows):
    x, y = noisy_decay(rows)
    tree = sum(T.const(1) * T.var(0) ** power for power in range(degree + 1))
    np.testing.assert_allclose(values(T.fit(tree, x, y)), np.polyfit(x, y, degree)[::-1], rtol=1e-6)


def test_a_long_curved_valley_takes_few_steps():
    x = np.linspace(1, 3, 40)
    report = T.fit_report(T.parse("a*(b + x)^c", a=5, b=30, c=-2), x, 900 * (20 + x) ** -1.5, restarts=0)
    assert report.constants == pytest.approx({"a": 900, "b": 20, "c": -1.5}) and report.steps < 100


def test_constants_that_the_data_cannot_tell_apart_are_named():
    x, y = noisy_decay()
    report = T.fit_report(from_ones("a*exp(d - b*x) + c"), x, y)
    plain = T.fit_report(DECAY, x, y)
    assert report.converged and report.unidentifiable == ("a", "d") and not plain.unidentifiable
    assert report.standard_errors["a"] == np.inf
    assert report.standard_errors["b"] == pytest.approx(plain.standard_errors["b"])
    assert "cannot determine a, d" in str(report)


def test_a_tree_without_constants_is_reported_on():
    report = T.fit_report(2 * T.var(0), [1, 2, 3], [2, 4, 7])
    assert (report.constants, report.reduced_chi2) == ({}, pytest.approx(1 / 3))


def test_a_fit_that_fails_says_so():
    x, y = noisy_decay()
    with pytest.warns(T.FitWarning, match="limit on steps"):
        T.fit(DECAY, x, y, steps=1)
    for options in ({}, {"lr": 0.1}, {"loss": "huber"}):
        with pytest.raises(T.FitError, match="row 1"):
            T.fit(from_ones("a*log(x)"), [1, -1, 2], [1, 2, 3], **options)


def test_adam_takes_adam_steps_and_converges(capsys):
    x, y = noisy_decay()
    assert np.abs(np.subtract(values(T.fit(DECAY, x, y, 1, 0.01)), 1)) == pytest.approx([0.01] * 3)
    fitted = T.fit(DECAY, x, y, method="adam", verbose=True)
    np.testing.assert_allclose(values(fitted), values(T.fit(DECAY, x, y)), rtol=1e-4)
    assert len(capsys.readouterr().out.splitlines()) == 10


def test_adam_stays_in_the_domain():
    x = np.linspace(0, 4, 50)
    fitted = T.fit(T.parse("sqrt(x + a)", a=1), x, np.sqrt(x + 0.01), lr=0.5)
    assert values(fitted) == pytest.approx([0.01], abs=1e-3)


def test_a_column_vector_does_not_broadcast():
    x, y = noisy_decay()
    assert values(T.fit(DECAY, x[:, None], y[:, None])) == values(T.fit(DECAY, x, y))
    assert T.r2_score(DECAY, x, y[:, None]) == pytest.approx(1 - np.mean((decay(x, 1, 1, 1) - y) ** 2) / y.var())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [1, 2, np.nan, 4]}, "column 0 of X has nan in row 2"),
        ({"y": [1, np.inf, 3, 4]}, "y has inf in row 1"),
        ({"y": [1, 2, 3]}, r"4 rows, so y must have the shape \(4,\), not \(3,\)"),
        ({"y": [1j, 2, 3, 4]}, "complex"),
        ({"X": ["a", "b", "c", "d"]}, "real numbers"),
        ({"X": [], "y": []}, "no rows"),
        ({"X": [1, 2], "y": [1, 2]}, "3 constants cannot be fitted to 2"),
        ({"tree": sum(map(T.const, range(1001)))}, "at most 1000 constants"),
        ({"tree": T.var(1)}, "reads column x1"),
        ({"sigma": [1, 0, 1, 1]}, "positive, but is 0.0 in row 1"),
        ({"sigma": -np.eye(4)}, "positive definite"),
        ({"bounds": {"k": (0, 1)}}, "no constant 'k'"),
        ({"bounds": {"a": (1, 0)}}, "lower bound of a"),
        ({"bounds": {"a": 1}}, "bounds of a"),
        ({"fixed": ["k"]}, "no constant 'k'"),
        ({"loss": "l1"}, "unknown loss"),
        ({"steps": -1}, "steps must be"),
        ({"lr": 0}, "lr must be"),
        ({"method": "bfgs"}, "method must be"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        T.fit(**{"tree": DECAY, "X": [1, 2, 3, 4], "y": [4, 2, 1, 1]} | change)


def test_the_sigmoid_emerges_from_eml():
    X = np.random.default_rng(0).uniform(-3, 3, (300, 1))
    y = 1 / (1 + np.exp(-X[:, 0]))
    inner = T.eml(T.neg(T.var(0)), T.const(0.3))
    model = T.div(T.const(0.5), T.add(T.const(2.0), T.tree_ref(inner)))
    assert T.r2_score(T.fit(model, X, y, steps=500), X, y) > 0.999999
