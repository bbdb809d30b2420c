import numpy as np
import pytest

import eml_trees as T
from eml_trees.latent import sigreg_with_gradient
from eml_trees.primitives import interact, linear

X = np.random.default_rng(0).uniform(-1, 1, (200, 4))
Y = 1 / (1 + np.exp(-X[:, 0] - X[:, 1] * X[:, 2])) + 0.5 * X[:, 3]
PREDICTOR = T.const(1) / (T.const(1) + T.tree_ref(T.eml(-T.var(0), T.const(1)))) + T.const(0.5) * T.var(1)
BY_HAND = T.TreeList([T.const(0.5) * T.var(0) + T.var(1) * T.var(2), T.const(1) * T.var(3)])
PRIMITIVES = T.TreeList([linear(0) + interact(1, 2), linear(3)])


def test_sigreg_follows_its_definition():
    z, t = X[:, 0], np.linspace(0, 3, 17)
    gap = np.abs(np.exp(1j * np.outer(z, t)).mean(axis=0) - np.exp(-(t**2) / 2)) ** 2
    assert T.sigreg(z[:, None]) == pytest.approx(np.trapezoid(gap * np.exp(-(t**2) / 2), t))
    normal = np.random.default_rng(0).normal(size=(2000, 2))
    assert T.sigreg(normal) < 0.002 < 0.02 < T.sigreg(normal[:, [0, 0]]) < T.sigreg(0 * normal)


@pytest.mark.parametrize("seed", range(5))
def test_the_gradient_of_sigreg_matches_finite_differences(seed):
    latent = np.random.default_rng(seed).normal(0.3, 0.6, (6, 1 + seed))
    gradient = sigreg_with_gradient(latent, 4, np.random.default_rng(seed))[1]
    for place in np.ndindex(latent.shape):
        nudge = np.zeros_like(latent)
        nudge[place] = 1e-6
        difference = T.sigreg(latent + nudge, 4, seed) - T.sigreg(latent - nudge, 4, seed)
        assert gradient[place] == pytest.approx(difference / 2e-6, abs=1e-8)


def test_fit_ep_ends_at_the_minimum_of_its_objective():
    encoder, predictor = T.fit_ep(T.TreeList([T.const(1) * T.var(0)]), T.var(0), X, 0.5 * X[:, 0], lambd=2)
    scales = np.linspace(0.5, 2, 301)
    objective = [np.mean(((scale - 0.5) * X[:, 0]) ** 2) + 2 * T.sigreg(scale * X[:, :1], 1) for scale in scales]
    assert T.predict_ep(encoder, predictor, [[1.0]]) == pytest.approx(scales[np.argmin(objective)], abs=0.005)


@pytest.mark.parametrize(("encoder", "options", "goal"), [(BY_HAND, {"lambd": 0.05}, 0.98), (PRIMITIVES, {}, 0.9997)])
def test_the_encoder_fits_without_collapsing(encoder, options, goal):
    trained, predictor = T.fit_ep(encoder, PREDICTOR, X, Y, **options)
    before, after = T.encode(encoder, X), T.encode(trained, X)
    np.testing.assert_array_equal(T.predict_ep(trained, predictor, X), T.predict(predictor, after))
    assert 1 - np.mean((T.predict(predictor, after) - Y) ** 2) / Y.var() > goal
    assert T.sigreg(after) < T.sigreg(before) / 3
    assert (after.var(axis=0) > before.var(axis=0)).all()


def test_bad_encoders_are_named():
    with pytest.raises(ValueError, match="reads latent 2"):
        T.fit_ep(BY_HAND, T.var(2), X, Y)
    with pytest.raises(T.FitError, match="no finite value in row"):
        T.fit_ep(T.TreeList([T.const(1) * T.log(T.var(0))]), T.var(0), X, Y, steps=3)
