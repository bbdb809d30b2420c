"""First guesses by linear algebra: power laws, and sparse sums, products and ratios of library terms."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .forms import ONE, Factor, Form, Free, Term, call, multiply, power, scale
from .library import Library, Pick, Residual, monomial
from .numbers import FREE_COST
from .sample import Sample

# Selection counts each fit as if on this many rows: a wrong formula's errors are not independent evidence.
_ROWS = 30
_MOST_TERMS = 10
_MOST_FACTORS = 4
_MOST_POLYNOMIAL_TERMS = 36


class View(NamedTuple):
    """A transform of y. `weights` make its errors those of y, and `undo` turns its formula into one for y."""

    target: Array
    weights: Array
    undo: Callable[[Form], Form]


def plain_view(sample: Sample) -> View:
    return View(sample.target, sample.weights, lambda form: form)


def power_views(sample: Sample, prefactor: Form) -> list[View]:
    """Powers of y / prefactor, whose formulas are often sums where that of y is not."""
    divisor = sample.values(prefactor)
    ratio = sample.target / divisor

    def view(exponent: float) -> View:
        target = np.abs(ratio) ** exponent if exponent == 0.5 else ratio**exponent
        weights = sample.weights * np.abs(sample.target / target)
        return View(target, weights, lambda form: multiply(prefactor, power(form, 1 / exponent)))

    return _usable([view(exponent) for exponent in (1.0, -1.0, 2.0, -2.0, 0.5)])


def function_views(sample: Sample) -> list[View]:
    """Views in which an outermost function of y's formula is undone."""
    y = sample.target
    quarter_turn = scale(ONE, math.pi / 2)
    inverses: list[tuple[Array, Array, Callable[[Form], Form]]] = [
        (np.log(y), y, lambda form: call("exp", form)),
        (np.exp(y), np.exp(-y), lambda form: call("log", form)),
        (np.arcsin(y), np.sqrt(1 - y * y), lambda form: call("sin", form)),
        (np.arctanh(y), 1 - y * y, lambda form: call("tanh", form)),
        (np.log(1 - y), 1 - y, lambda form: ONE + scale(call("exp", form), -1.0)),
        (np.log(1 / y - 1), y * (1 - y), lambda form: power(ONE + call("exp", form), -1.0)),
    ]
    if np.abs(y).max() <= math.pi / 2:
        inverses.append((np.sin(y), np.ones_like(y), lambda form: call("arcsin", form)))
        inverses.append((np.tan(y), np.cos(y) ** 2, lambda form: call("arctan", form)))
    if y.min() >= 0 and y.max() <= math.pi:
        inverses.append(
            (np.cos(y), np.ones_like(y), lambda form: quarter_turn + scale(call("arcsin", form), -1.0))
        )
    return _usable([View(target, sample.weights * slope, undo) for target, slope, undo in inverses])


def _usable(views: list[View]) -> list[View]:
    """Rows where a transform fails get no weight, and a view that fails in many rows is dropped."""
    usable = []
    for target, weights, undo in views:
        good = np.isfinite(np.square(target * weights) + np.square(target) + np.square(weights))
        if good.mean() > 0.9:
            usable.append(View(np.where(good, target, 0.0), np.where(good, weights, 0.0), undo))
    return usable


def _solve(basis: Array, target: Array) -> tuple[list[float], float]:
    """The least-squares coefficients of the rows of `basis`, and the squared error."""
    norms = np.linalg.norm(basis, axis=1) + 1e-300
    coefficients = np.linalg.lstsq((basis / norms[:, None]).T, target, rcond=1e-13)[0] / norms
    error = np.square(coefficients @ basis - target).sum() + 1e-13 * (target @ target) + 1e-300
    return coefficients.tolist(), float(error)


def _select(
    best: Callable[[Residual], list[Pick]], base: Array, view: View, chosen: list[Pick], most: int
) -> Iterator[tuple[list[Pick], list[float]]]:
    """Add the best term and drop any that others have replaced, by turns. Yields the best selections found.

    Each comes with its coefficients, those of the rows of `base` first.
    """
    target = view.target * view.weights
    found: dict[int, tuple[float, list[Pick], list[float]]] = {}

    def basis(picks: list[Pick]) -> Array:
        return np.vstack([base, *(pick.values for pick in picks)]) * view.weights

    def record(picks: list[Pick]) -> bool:
        coefficients, error = _solve(basis(picks), target)
        length = _ROWS / 2 * math.log(error) + sum(pick.cost + FREE_COST for pick in picks)
        is_better = length < found.get(len(picks), (math.inf,))[0] - 1e-6
        if is_better:
            found[len(picks)] = length, picks, coefficients
        return is_better

    if chosen:
        record(chosen)
    for _ in range(2 * most):
        residual = Residual(target, basis(chosen))
        if len(chosen) >= min(most, len(target) // 3) or residual.error < 1e-12 * (target @ target):
            break
        if not (picks := best(residual)) or (len(chosen) > 2 and picks[0].error > 0.85 * residual.error):
            break
        record(chosen := [*chosen, picks[0]])
        while len(chosen) > 2:
            columns = basis(chosen)
            weakest = _weakest(columns, target, len(base))
            if not record(fewer := chosen[:weakest] + chosen[weakest + 1 :]):
                break
            chosen = fewer
    if found:
        shortest = min(found, key=lambda size: found[size][0])
        for size in dict.fromkeys((shortest, 2, 1)):
            if size in found:
                yield found[size][1:]


def _weakest(basis: Array, target: Array, skipped: int) -> int:
    """Which row after the `skipped` ones the fit would miss least."""
    inverse = np.linalg.pinv(basis / (np.linalg.norm(basis, axis=1, keepdims=True) + 1e-300)).T
    return int((np.square(inverse @ target) / np.square(inverse).sum(axis=1))[skipped:].argmin())


def sums(library: Library, view: View) -> Iterator[Form]:
    """A constant plus a few library terms: first monomials alone, which curved terms would often upstage."""
    constant = np.ones((1, len(view.target)))
    for best in (library.plain.best, library.best):
        for picks, (offset, *coefficients) in _select(
            lambda residual, best=best: best(view.weights, residual, 1, _ROWS),
            constant,
            view,
            [],
            _MOST_TERMS,
        ):
            terms = (scale(pick.form, number) for pick, number in zip(picks, coefficients, strict=True))
            yield view.undo(sum(terms, scale(ONE, offset)))


class LogFit:
    """Regression of log|y| on the logarithms of the variables, and on further terms."""

    def __init__(self, sample: Sample, columns: Sequence[int], view: View) -> None:
        self.sample, self.columns, self.view = sample, columns, view
        logs = np.log(np.abs(np.vstack([sample.inputs[:, columns].T, view.target])))
        weights = np.abs(view.target) * view.weights * np.isfinite(logs).all(axis=0)
        logs = np.nan_to_num(logs, neginf=0.0)
        self.base = np.vstack([np.ones(sample.rows), logs[:-1]])
        self.log_view = View(logs[-1], weights, view.undo)

    def exponents(self) -> list[float]:
        target, weights, _ = self.log_view
        return _solve(self.base * weights, target * weights)[0][1:]

    def power_law(self) -> Form:
        return self._product(self.exponents(), ONE)

    def prefactor(self, jitter: Array) -> Form:
        """The power law with round exponents. A variable that is only a factor of y is divided out exactly."""
        exponents = [
            round(2 * exponent) / 2
            if column in self.sample.positive and abs(exponent % 1 - 0.5) < 0.05
            else float(round(exponent + shift))
            for column, exponent, shift in zip(self.columns, self.exponents(), jitter.tolist(), strict=True)
        ]
        return monomial(self.columns, exponents)

    def products(self, library: Library, starts: int) -> Iterator[Form]:
        """A power law times a few powers and exponentials of library terms."""
        target, weights, _ = self.log_view

        def best(residual: Residual, count: int = 1) -> list[Pick]:
            picks = library.logs.best(weights, residual, count, _ROWS)
            for pick in library.best(weights, residual, count, _ROWS):
                picks.append(pick._replace(form=call("exp", pick.form), cost=pick.cost + 3))
            return sorted(picks, key=lambda pick: pick.length(_ROWS))[:count]

        for rank, first in enumerate(best(Residual(target * weights, self.base * weights), starts)):
            most = _MOST_FACTORS if rank < 2 else 1
            for picks, (_, *exponents) in _select(best, self.base, self.log_view, [first], most):
                factors = ONE
                for pick, exponent in zip(picks, exponents[len(self.columns) :], strict=True):
                    factors = multiply(factors, raised(pick.form, exponent, self.sample))
                yield self._product(exponents[: len(self.columns)], factors)

    def _product(self, exponents: list[float], factors: Form) -> Form:
        for column, exponent in zip(self.columns, exponents, strict=True):
            exponent = (
                Free(exponent)
                if column in self.sample.positive
                else _near_exponent(column, exponent, self.sample)
            )
            factors = multiply(factors, (Term(1.0, (Factor(column, exponent),)),))
        values = self.sample.values(factors) * self.view.weights
        size = np.abs(values).max()
        coefficient = (
            (values / size) @ (self.view.target * self.view.weights) / np.square(values / size).sum() / size
        )
        return self.view.undo(scale(factors, float(coefficient)))


def _near_exponent(column: int, exponent: float, sample: Sample) -> float:
    """A column with zeros takes any positive power, and one with negative values only whole powers."""
    if sample.inputs[:, column].min() == 0:
        return Free(exponent) if exponent > 0.2 else 0.0
    return float(round(exponent))


def raised(form: Form, exponent: float, sample: Sample) -> Form:
    """The form to a free power if its sign allows that, and otherwise to the nearest whole power."""
    values = sample.values(form)
    if values.min() >= 0 or values.max() <= 0:
        return power(scale(form, math.copysign(1.0, values.sum())), Free(exponent))
    return power(form, math.copysign(max(round(abs(exponent)), 1), exponent))


def polynomials(sample: Sample, columns: Sequence[int], view: View) -> Iterator[Form]:
    """Full polynomials and their ratios, if they fit closely. Powers of one variable mislead a greedy choice."""
    powers: list[tuple[int, ...]] = [()]
    weights, target = view.weights, view.target * view.weights
    for degree in range(1, 10):
        powers += combinations_with_replacement(columns, degree)
        if len(powers) > min(_MOST_POLYNOMIAL_TERMS, sample.rows // 4):
            return
        basis = np.array([sample.inputs[:, list(factors)].prod(axis=1) for factors in powers]) * weights
        both = np.vstack([basis, basis * view.target])
        norms = np.linalg.norm(both, axis=1)
        if not np.isfinite(norms / norms).all():
            return

        def polynomial(coefficients: Sequence[float]) -> Form:
            pairs = zip(coefficients, powers, strict=True)
            return tuple(
                Term(c, tuple(Factor(column, 1.0) for column in factors)) for c, factors in pairs if c
            )

        coefficients, error = _solve(basis, target)
        if error < 1e-12 * (target @ target):
            yield view.undo(polynomial(coefficients))
            return
        # P - y*Q = 0 is linear in the coefficients of both polynomials.
        vectors, sizes, _ = np.linalg.svd(both / norms[:, None], full_matrices=False)
        if sizes[-1] < 1e-4 * sizes[-2] or (degree <= 2 and sizes[-1] < 0.3 * sizes[-2]):
            null = np.where(
                np.abs(vectors[:, -1]) > 3 * sizes[-1] / sizes[-2] / len(both), vectors[:, -1], 0.0
            )
            above, below = (polynomial(part.tolist()) for part in np.split(null / norms, 2))
            yield view.undo(multiply(above, power(scale(below, -1.0), -1.0)))
