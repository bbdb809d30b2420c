"""A formula as a scikit-learn regressor. This module needs scikit-learn."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_data, as_target, is_masked
from .columns import parse_against
from .evaluation import predict
from .fitting import Bounds, FitWarning, fit, fit_report
from .nodes import Node, constants, with_constants
from .search import discover_report

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("the regressor needs scikit-learn: pip install 'arb-lm[sklearn]'") from error


class FormulaRegressor(RegressorMixin, BaseEstimator):
    """Fits the constants of `formula`, a tree or text over a DataFrame's column names or x0, x1, …

    Without a formula it discovers one, with `seconds`, `evaluations`, `operators` and `max_size` as in `discover`.
    Constants start at their values in `start`, or else at 1. The other parameters are those of `fit`.
    Fitting sets `tree_`, `constants_`, and `report_` or `discovery_`.
    """

    def __init__(
        self,
        formula: str | Node | None = None,
        *,
        start: Mapping[str, float] | None = None,
        bounds: Bounds | None = None,
        fixed: Collection[str] = (),
        loss: str = "linear",
        f_scale: float | None = None,
        steps: int | None = None,
        restarts: int = 20,
        seconds: float | None = None,
        evaluations: int | None = None,
        operators: Collection[str] | None = None,
        max_size: int | None = None,
        seed: int = 0,
    ) -> None:
        self.formula = formula
        self.start = start
        self.bounds = bounds
        self.fixed = fixed
        self.loss = loss
        self.f_scale = f_scale
        self.steps = steps
        self.restarts = restarts
        self.seconds = seconds
        self.evaluations = evaluations
        self.operators = operators
        self.max_size = max_size
        self.seed = seed

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """`sample_weight` is 1/σ²; rows of weight 0 are left out."""
        if is_masked(X) or is_masked(y) or is_masked(sample_weight):  # scikit-learn would drop the masks
            X, y, sample_weight = as_data(X, y, sigma=sample_weight)
        inputs, target = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        sigma = None
        if sample_weight is not None:
            weights = as_target(sample_weight, len(target), "sample_weight")
            if weights.min() < 0 or not weights.any():
                raise ValueError("sample_weight must not be negative or all zero")
            kept = weights > 0
            inputs, target, sigma = inputs[kept], target[kept], weights[kept] ** -0.5
        if self.formula is None:
            return self._discover(inputs, target, sigma)
        self.report_ = fit_report(
            self._starting_tree(self.formula),
            inputs,
            target,
            self.steps,
            sigma=sigma,
            bounds=self.bounds,
            fixed=self.fixed,
            loss=self.loss,
            f_scale=self.f_scale,
            given=list(self.start or ()) if isinstance(self.formula, str) else None,
            restarts=self.restarts,
            seed=self.seed,
        )
        if not self.report_.converged:
            warnings.warn(f"the fit did not converge: {self.report_.stop.value}", ConvergenceWarning, 2)
        if self.report_.better is not None or self.report_.pole is not None:
            warnings.warn(" ".join(self.report_.cautions()), FitWarning, 2)
        self.tree_, self.constants_ = self.report_.tree, self.report_.constants
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        inputs = validate_data(self, np.ma.filled(X, 1) if is_masked(X) else X, reset=False)
        return predict(self.tree_, X if is_masked(X) else inputs)

    def _discover(self, inputs: Array, target: Array, sigma: Array | None) -> Self:
        if self.start or self.bounds or self.fixed:
            raise ValueError("start, bounds and fixed name the constants of a formula, and none is given")
        self.discovery_ = discover_report(
            inputs,
            target,
            self.seconds,
            evaluations=self.evaluations,
            operators=self.operators,
            max_size=self.max_size,
            sigma=sigma,
            seed=self.seed,
        )
        self.tree_ = self.discovery_.tree
        # The search knows least squares alone, so a robust loss acts on the constants afterwards.
        if constants(self.tree_) and self.loss != "linear":
            self.tree_ = fit(self.tree_, inputs, target, sigma=sigma, loss=self.loss, f_scale=self.f_scale, restarts=0)
        self.constants_ = constants(self.tree_)
        return self

    def _starting_tree(self, formula: str | Node) -> Node:
        if isinstance(formula, Node):
            return with_constants(formula, self.start or {})
        names = list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        return parse_against(formula, names, self.start or {})
