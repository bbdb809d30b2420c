import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eml_trees as T
from eml_trees.regressor import FormulaRegressor

X = np.random.default_rng(0).uniform(0, 3, (60, 2))
Y = 2 * np.exp(-0.7 * X[:, 0]) + 0.3 * X[:, 1]
LAW = "a*exp(-b*x0) + c*x1 + d"


def test_it_works_in_a_pipeline_under_cross_validation():
    assert cross_val_score(make_pipeline(StandardScaler(), FormulaRegressor(LAW)), X, Y).min() > 1 - 1e-12


def test_a_grid_search_picks_the_true_formula():
    grid = {"formula": [T.const(1) * T.var(0), "a*x0 + b*x1", LAW]}
    best = pickle.loads(pickle.dumps(GridSearchCV(FormulaRegressor(), grid, cv=3).fit(X, Y).best_estimator_))
    assert best.constants_ == pytest.approx({"a": 2, "b": 0.7, "c": 0.3, "d": 0}, abs=1e-9)


def test_a_frame_lends_its_column_names_and_weights_count_as_repeats():
    frame, weights = pd.DataFrame(X, columns=["Time (s)", "load"]), np.arange(60) % 3
    weighted = FormulaRegressor("a*Time (s) + b*load").fit(frame, Y, sample_weight=weights)
    expected = np.linalg.lstsq(X.repeat(weights, axis=0), Y.repeat(weights))[0]
    np.testing.assert_allclose(weighted.predict(frame), X @ expected)
