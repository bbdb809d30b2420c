import json

import numpy as np
import pytest
from scipy import stats

import eml_trees as T
from eml_trees.bands import critical_value

X = np.array([0.02, 0.06, 0.11, 0.22, 0.56, 1.1]).repeat(2)
LAW = T.parse("v*x/(k + x)", v=212, k=0.064)


@pytest.mark.parametrize("level", [0.01, 0.5, 0.95, 0.9999])
@pytest.mark.parametrize("freedom", [1, 2, 3, 10, 999, 10**6])
def test_critical_values_are_scipys(level, freedom):
    assert critical_value(level, freedom) == pytest.approx(stats.t.ppf((1 + level) / 2, freedom), rel=1e-6)


def test_a_line_has_the_textbook_bands():
    x = np.arange(1990.0, 2000)
    y, new = 0.3 * x + np.random.default_rng(0).normal(size=10), np.array([1995.0, 2020])
    line, t = stats.linregress(x, y), stats.t.ppf(0.95, 8)
    noise = np.std(y - line.slope * x - line.intercept, ddof=2)
    leverage = 1 / 10 + (new - x.mean()) ** 2 / (10 * x.var())
    report = T.fit_report(T.parse("a*x + b", a=1, b=1), x, y)
    predicted, (low, _), (_, high) = T.predict_bands(report, new, 0.9)
    np.testing.assert_allclose(predicted - low, t * noise * np.sqrt(leverage))
    np.testing.assert_allclose(high - predicted, t * noise * np.sqrt(1 + leverage))
    assert report.confidence_intervals(0.9)["a"] == pytest.approx(line.slope + np.array([-t, t]) * line.stderr)


@pytest.mark.parametrize(("weighted", "absolute"), [(False, False), (True, False), (True, True)])
def test_bands_and_intervals_cover_the_truth_95_times_in_100(weighted, absolute):
    rng, truth = np.random.default_rng(0), T.predict(LAW, X)
    noise = 0.05 * truth if weighted else np.full(len(X), 10.0)
    sigma, hits = noise if weighted else None, []
    for seen, new in truth + noise * rng.normal(size=(600, 2, len(X))):
        report = T.fit_report(LAW, X, seen, sigma=sigma, absolute_sigma=absolute, restarts=0)
        _, (low, high), (lowest, highest) = T.predict_bands(report, X, sigma=sigma)
        least, most = report.confidence_intervals()["k"]
        inside = [(low < truth) & (truth < high), (lowest < new) & (new < highest), least < 0.064 < most]
        hits.append(list(map(np.mean, inside)))
    assert np.mean(hits, axis=0) == pytest.approx([0.95] * 3, abs=0.02)


def test_a_redundant_constant_leaves_the_bands_alone_and_an_undetermined_one_does_not():
    y = T.predict(LAW, X) + np.random.default_rng(0).normal(0, 5, len(X))
    plain, redundant = (T.fit_report(tree, X, y) for tree in (LAW, LAW * T.const(1)))
    np.testing.assert_allclose(T.predict_bands(redundant, X).confidence, T.predict_bands(plain, X).confidence, 1e-5)
    report = T.fit_report(T.parse("a*x + b", a=1, b=1), [2, 2, 2], [1, 2, 3])
    widths = np.ptp(T.predict_bands(report, [2, 3]).confidence, axis=0)
    assert widths[0] < 10 and widths[1] > 1e6


def test_a_saved_formula_keeps_its_bands():
    report = T.fit_report(LAW, X, T.predict(LAW, X) + np.sin(np.arange(12)), sigma=1 + X)
    text = T.to_json(T.Formula(report.tree, ("conc",), "rate", report.uncertainty))
    np.testing.assert_array_equal(T.predict_bands(T.from_json(text), X).confidence, T.predict_bands(report, X)[1])
    assert T.predict_bands(T.from_json(text), X).prediction is None  # it needs the σ of the new rows
    damaged = json.loads(text)
    damaged["uncertainty"]["root"].pop()
    with pytest.raises(ValueError, match="damaged"):
        T.from_json(json.dumps(damaged))


def test_bands_say_what_they_lack():
    with pytest.raises(ValueError, match="more rows than constants"):
        T.predict_bands(T.fit_report(LAW, [1, 2], [200, 205]), X)
    with pytest.raises(ValueError, match="between 0 and 1"):
        T.predict_bands(T.fit_report(LAW, [1, 2, 3], [200, 205, 206]), X, 95)
