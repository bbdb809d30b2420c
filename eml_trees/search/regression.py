"""First guesses by linear algebra: power laws, and sparse sums, products and ratios of library terms."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations_with_replacement, compress

import numpy as np

from ..arrays import Array
from .forms import ONE, Factor, Form, Free, Term, call, multiply, power, scale
from .library import EVIDENCE_ROWS, Columns, Library, Pick, Residual, best_of, monomial, rounding_floor
from .numbers import FREE_COST
from .rounding import hold
from .sample import Sample
from .views import View

_MOST_TERMS = 10
_MOST_FACTORS = 9


def solve(basis: Array, target: Array) -> tuple[list[float], float]:
    """The least-squares coefficients of the rows of `basis`, and the squared error."""
    norms = np.linalg.norm(basis, axis=1) + 1e-300
    coefficients = np.linalg.lstsq((basis / norms[:, None]).T, target, rcond=1e-13)[0] / norms
    error = np.square(coefficients @ basis - target).sum()
    return coefficients.tolist(), float(error)


def _select(
    best: Callable[[Residual], list[Pick]], base: Array, view: View, chosen: list[Pick], most: int
) -> Iterator[tuple[list[Pick], list[float]]]:
    """The best few selections of terms, each with its coefficients, those of the rows of `base` first.

    A greedy choice takes wrong terms too. So it runs on to `most` terms, and is then pruned: once the right
    terms are all in, the wrong ones have nothing left to explain.
    """
    target = view.target * view.weights
    found: dict[int, tuple[float, float, list[Pick]]] = {}

    def basis(picks: list[Pick]) -> Array:
        return np.vstack([base, *(pick.values for pick in picks)]) * view.weights

    def record(picks: list[Pick], error: float) -> None:
        length = EVIDENCE_ROWS / 2 * math.log(error)
        length += sum(pick.cost + FREE_COST for pick in picks)
        if picks and length < found.get(len(picks), (math.inf,))[0]:
            found[len(picks)] = length, error, picks

    while True:
        residual = Residual(target, basis(chosen))
        record(chosen, residual.error)
        if len(chosen) >= min(most, len(target) // 3) or residual.error < 2 * residual.floor:
            break
        if not (picks := best(residual)) or (len(chosen) > 2 and picks[0].error > 0.9 * residual.error):
            break
        record([*chosen, picks[0]], picks[0].error)
        chosen = chosen + picks
    for picks, error in _pruned(chosen, basis(chosen), target):
        record(picks, error)
    # A long selection that more terms would still improve is only a series approximation.
    least_error = min((error for _, error, _ in found.values()), default=0.0)
    sizes = [size for size in found if size <= 3 or (size <= _MOST_TERMS and found[size][1] < 8 * least_error)]
    for size in dict.fromkeys([*sorted(sizes, key=lambda size: found[size][0])[:1], 2, 1]):
        if size in found:
            yield found[size][2], solve(basis(found[size][2]), target)[0]


def _pruned(picks: list[Pick], basis: Array, target: Array) -> Iterator[tuple[list[Pick], float]]:
    """Drop the term that is missed least for its cost, again and again. `basis` ends with the picks' rows."""
    left, sizes, right = np.linalg.svd(basis / (np.linalg.norm(basis, axis=1)[:, None] + 1e-300), False)
    spread = (left / np.maximum(sizes, 1e-11))[len(basis) - len(picks) :]  # as in `round_off`
    explained = right @ target * (sizes > 1e-11)
    values, error = spread @ explained, np.square(target - explained @ right).sum() + rounding_floor(target)
    costs = np.array([pick.cost for pick in picks])
    kept = np.ones(len(picks), dtype=bool)
    for _ in picks[1:]:
        variances = np.square(spread).sum(axis=1)
        added = np.square(values) / variances
        weakest = int(np.where(kept, EVIDENCE_ROWS * np.log1p(added / error) - 0.3 * costs, np.inf).argmin())
        values, spread = hold(values, spread, weakest, 0.0)
        error, kept[weakest] = error + added[weakest], False
        yield list(compress(picks, kept)), error


def sums(terms: Library | Columns, view: View, most: int) -> Iterator[Form]:
    """A constant plus a few of the terms, chosen from a greedy `most`."""
    best = partial(terms.best, view.weights, count=min(4, most // 2))
    for picks, (offset, *coefficients) in _select(best, np.ones((1, len(view.target))), view, [], most):
        scaled = (scale(pick.form, number) for pick, number in zip(picks, coefficients, strict=True))
        yield view.undo(sum(scaled, scale(ONE, offset)))


def singles(terms: Columns, sample: Sample) -> Iterator[Form]:
    """The best few terms alone, and beside a constant. Untrained, they lose to longer sums that merely come close."""
    for base in ((), ONE):
        residual = Residual(sample.target * sample.weights, sample.weights[None] * len(base))
        for pick in terms.best(sample.weights, residual, 3):
            yield scale(pick.form, pick.coefficient) + base


class LogFit:
    """Regression of log|y| on the logarithms of the variables, and on further terms."""

    def __init__(self, sample: Sample, columns: Sequence[int], view: View) -> None:
        self.sample, self.columns, self.view = sample, columns, view
        logs = np.log(np.abs(np.vstack([sample.inputs[:, columns].T, view.target])))
        weights = np.abs(view.target) * view.weights * np.isfinite(logs).all(axis=0)
        logs = np.nan_to_num(logs, neginf=0.0)
        self.base = np.vstack([np.ones(sample.rows), logs[:-1]])
        self.log_view = View(logs[-1], weights, view.undo)
        self.power_fit = solve(self.base * weights, logs[-1] * weights)[0]  # a constant, then the exponents
        self.errors = logs[-1] - self.power_fit @ self.base

    def power_law(self) -> Form:
        return self.product(self.power_fit, [])

    def prefactor(self, jitter: Array) -> Form:
        """The power law with round exponents. A variable that is only a factor of y is divided out exactly."""
        exponents = [
            round(2 * exponent) / 2
            if column in self.sample.positive and abs(exponent % 1 - 0.5) < 0.05
            else float(round(exponent + shift))
            for column, exponent, shift in zip(self.columns, self.power_fit[1:], jitter.tolist(), strict=True)
        ]
        return monomial(self.columns, exponents)

    def products(self, library: Library, starts: int, most: int = _MOST_FACTORS) -> Iterator[Form]:
        """A power law times a few powers and exponentials of library terms."""
        target, weights, _ = self.log_view

        def best(residual: Residual, count: int = 2) -> list[Pick]:
            picks = library.logs.best(weights, residual, count)
            for pick in library.best(weights, residual, count):
                picks.append(pick._replace(form=call("exp", pick.form), cost=pick.cost + 3))
            return best_of(picks, residual, count)

        for rank, first in enumerate(best(Residual(target * weights, self.base * weights), starts)):
            for picks, exponents in _select(best, self.base, self.log_view, [first], 1 if rank else most):
                yield self.product(exponents, [pick.form for pick in picks])

    def product(self, exponents: list[float], forms: list[Form]) -> Form:
        """The formula for these coefficients of the rows of `base`, and then of the forms' logarithms."""
        factors = ONE
        for form, exponent in zip(forms, exponents[len(self.base) :], strict=True):
            factors = multiply(factors, raised(form, exponent, self.sample))
        for column, exponent in zip(self.columns, exponents[1:], strict=False):
            factors = multiply(factors, (Term(1.0, (Factor(column, _near_exponent(column, exponent, self.sample)),)),))
        values = self.sample.values(factors) * self.view.weights
        size = np.abs(values).max()
        coefficient = (values / size) @ (self.view.target * self.view.weights) / np.square(values / size).sum() / size
        return self.view.undo(scale(factors, float(coefficient)))


def _near_exponent(column: int, exponent: float, sample: Sample) -> float:
    """A column with zeros takes any positive power, and one with negative values only whole powers."""
    if column in sample.positive:
        return Free(exponent)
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

    def polynomial(coefficients: Sequence[float]) -> Form:
        pairs = zip(coefficients, powers, strict=True)
        return tuple(Term(c, tuple(Factor(column, 1.0) for column in factors)) for c, factors in pairs if c)

    for degree in range(1, 10):
        powers += combinations_with_replacement(columns, degree)
        if len(powers) > 0.45 * sample.rows:
            return
        basis = np.array([sample.inputs[:, list(factors)].prod(axis=1) for factors in powers]) * weights
        both = np.vstack([basis, basis * view.target])
        norms = np.linalg.norm(both, axis=1)
        if not np.isfinite(norms / norms).all():
            return
        coefficients, error = solve(basis, target)
        if error < rounding_floor(target):
            needed = np.abs(coefficients) * norms[: len(basis)] > 1e-9 * np.linalg.norm(target)
            yield view.undo(polynomial(np.where(needed, coefficients, 0.0).tolist()))
            return
        # P - y*Q = 0 is linear in the coefficients of both polynomials.
        vectors, sizes, _ = np.linalg.svd(both / norms[:, None], full_matrices=False)
        if sizes[-1] < 1e-4 * sizes[-2] or (degree <= 2 and sizes[-1] < 0.3 * sizes[-2]):
            null = vectors[:, -1] * (np.abs(vectors[:, -1]) > max(3 * sizes[-1] / sizes[-2] / len(both), 1e-9))
            above, below = (polynomial(part.tolist()) for part in np.split(null / norms, 2))
            yield view.undo(multiply(above, power(scale(below, -1.0), -1.0)))
