"""Exact fits by two terms out of a million, found by sorting instead of by trying pairs.

If y = a*s + b*t, then s and t are parallel once y is projected out of both. So each term gets a key that
depends only on that direction, and the right two end up side by side. This needs data without noise.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from .forms import Form, call, multiply, scale
from .library import Library, Residual, rounding_floor
from .regression import LogFit, solve
from .views import View

ROWS = 48
_TOLERANCE = 1e-8
# A term is the product of two factors. The simpler one of them is, the less simple the other may be.
_BLOCKS = ((1, 60_000), (12, 12_000), (120, 1500), (700, 200), (2500, 60))


def _colliding(sketches: Array, costs: Array) -> Iterator[list[int]]:
    """The cheapest single terms and pairs whose sketches say that they fit."""
    first, second, third, along, size = sketches
    # What is left of a term that lies in the base is rounding error, and that collides by chance.
    least = 1e-11 * np.abs(size)
    alone = np.flatnonzero((np.abs(second) < _TOLERANCE * np.abs(along)) & (np.abs(along) > least))
    yield from ([term] for term in alone[np.argsort(costs[alone])[:2]].tolist())
    usable = np.flatnonzero(np.abs(second) > least)
    keys = first[usable] / second[usable]
    order = np.argsort(keys)
    keys = keys[order]
    close = np.flatnonzero(np.diff(keys) < _TOLERANCE * np.abs(keys[1:]))
    pairs = usable[np.array([order[close], order[close + 1]])]
    checks, slopes = third[pairs] / second[pairs], along[pairs] / second[pairs]
    # Two spellings of one term collide too, but they are parallel even with y left in.
    is_fit = np.isclose(checks[0], checks[1], 10 * _TOLERANCE, 0) & ~np.isclose(slopes[0], slopes[1], 1e-3, 0)
    pairs = pairs[:, is_fit]
    yield from pairs.T[np.argsort(costs[pairs].sum(axis=0))[:4]].tolist()


def _probes(view: View, base: Array, rng: np.random.Generator) -> Array:
    """Three random directions across the target and the base, one along the target, and any one."""
    target = view.target * view.weights
    across = Residual(target, np.vstack([base * view.weights, target]))
    along = Residual(target, base * view.weights).values
    probes = np.vstack([across.project(rng.normal(size=(3, len(target)))), along, rng.normal(size=len(target))])
    return probes / np.linalg.norm(probes, axis=1, keepdims=True) * view.weights


def _exact_coefficients(basis: Array, view: View) -> list[float] | None:
    target = view.target * view.weights
    coefficients, error = solve(basis * view.weights, target)
    return coefficients if error < 1e3 * rounding_floor(target) else None


class Collider:
    """Searches a library that was built on `ROWS` rows, with round scales only."""

    def __init__(self, library: Library, rng: np.random.Generator, disorder: float) -> None:
        self.library, self.rng = library, rng
        plain, curved = library.plain, library.curved
        costs = np.concatenate([plain.costs - 1, curved.costs])
        self.rows = np.argsort(costs + disorder * rng.random(len(costs)) * (costs > 3), kind="stable")
        self.values, self.costs = np.vstack([plain.values, curved.values])[self.rows], costs[self.rows]
        # Two monomials multiply to a monomial, so the first factor is curved, or else 1.
        self.firsts = np.concatenate([[0], np.flatnonzero(self.rows >= len(plain.costs))])
        starts = [0] + [stop for stop, _ in _BLOCKS]
        self.blocks = [(self.firsts[start:stop], count) for start, (stop, count) in zip(starts, _BLOCKS, strict=False)]
        grids = [np.meshgrid(firsts, np.arange(len(costs))[:count], indexing="ij") for firsts, count in self.blocks]
        self.factors = np.hstack([np.reshape(grid, (2, -1)) for grid in grids])
        self.product_costs = self.costs[self.factors[0]] + self.costs[self.factors[1]]

    def _form(self, place: int) -> Form:
        row, monomials = self.rows[place], len(self.library.plain.costs)
        return self.library.plain.form(row) if row < monomials else self.library.curved.form(row - monomials)

    def sums(self, view: View, simplest: int) -> Iterator[Form]:
        """Any sum of the `simplest` terms, plus two products of terms."""
        base = self.values[:simplest]
        probes = _probes(view, base, self.rng)
        sketches = np.hstack(
            [
                ((probes[:, None] * self.values[firsts]) @ self.values[:count].T).reshape(len(probes), -1)
                for firsts, count in self.blocks
            ]
        )
        for terms in _colliding(sketches, self.product_costs):
            pairs = self.factors[:, terms].T
            if coefficients := _exact_coefficients(np.vstack([base, self.values[pairs].prod(axis=1)]), view):
                forms = [*map(self._form, range(len(base))), *(multiply(*map(self._form, pair)) for pair in pairs)]
                yield view.undo(sum(map(scale, forms, coefficients), ()))

    def products(self, log_fit: LogFit) -> Iterator[Form]:
        """A power law times two powers or exponentials of library terms."""
        logs, view = self.library.logs, log_fit.log_view
        values = np.vstack([logs.values, self.values])
        costs = np.concatenate([logs.costs, self.costs + 4])
        for terms in _colliding(_probes(view, log_fit.base, self.rng) @ values.T, costs):
            if exponents := _exact_coefficients(np.vstack([log_fit.base, values[terms]]), view):
                count = len(logs.costs)
                forms = [logs.form(term) if term < count else call("exp", self._form(term - count)) for term in terms]
                yield log_fit.product(exponents, forms)
