"""A regression for noisy tables that follow no short law: shrunk effects of many columns, and a few products.

Each column, and y, may be taken as it is, as its root or as its logarithm. Bayesian evidence makes every choice.
"""

import math
from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .forms import ONE, Form, Free, Term, call, distribute, power, scale, simplify, variable
from .sample import Sample

# Prior costs in nats, by exponent, where 0 stands for the logarithm. The root of y extrapolates most safely.
_LINK_COSTS = {0.5: 0.0, 1.0: 4.0, 0.0: 5.0}
_BEND_COST, _PRODUCT_COST = 1.0, 2.5
_DROP_COST = 2.0  # A weak effect predicts better shrunk than dropped.
_LEAD = 9.0  # The nats, on rows left out, by which a regression is clearly better than a plain linear fit.
_ALONE_COST, _MEAN_COST = 7.0, 3.0  # A formula must clearly beat the mean, which owes less to luck.
_RIDGES = np.logspace(-6, 1, 22)[:, None]
_CHOOSING_ROWS, _PAIRED_COLUMNS = 2000, 10
_UNDO = {1.0: lambda form: form, 0.5: lambda form: power(form, 2.0), 0.0: lambda form: call("exp", form)}
_Term = tuple[int, ...]  # a column or two


class _Fit(NamedTuple):
    length: float
    exponents: dict[int, float]  # of the columns in use
    terms: list[_Term]
    coefficients: Array  # of the standardised terms
    fitted: Array
    leverages: Array


def _bent(values: Array, exponent: float) -> Array:
    return values**exponent if exponent else np.log(values)


class _Regression:
    def __init__(self, sample: Sample, link: float, rows: slice = slice(None)) -> None:
        y, self.sample, self.link = sample.target[rows], sample, link
        slopes = (link or 1) * y ** (link - 1)
        self.weights = np.ones(len(y)) if sample.sigma is None else sample.weights[rows] / slopes
        self.weights /= np.sqrt(np.mean(self.weights**2))
        self.target, self.cost = _bent(y, link), _LINK_COSTS[link] - np.log(self.weights * slopes).mean() * (len(y) - 1)
        self.features: dict[tuple[int, float], tuple[Array, Form]] = {}
        for column, exponent in product(sample.varying, (1.0, 0.5, 0.0)):
            values = sample.inputs[:, column]
            # A count that comes close to zero may be zero in the next row.
            shift = float(not exponent and 0 <= values.min() < 5 and not (values % 1).any())
            form = power(variable(column), exponent) if exponent else call("log", variable(column) + scale(ONE, shift))
            whole = _bent(values + shift, exponent)
            is_of_use = exponent == 1 or (sample.allows(simplify(form)) and len(np.unique(whole[rows])) > 2)
            if is_of_use and 0 < (spread := whole.std()) < math.inf:
                standard = scale(form + scale(ONE, -whole.mean()), 1 / spread)
                self.features[column, exponent] = (whole[rows] - whole.mean()) / spread, standard
        self.unbent = {column: exponent for column, exponent in self.features if exponent == 1}

    def fit(self, exponents: dict[int, float], pairs: set[_Term], ridges: Array = _RIDGES) -> _Fit:
        terms, rows = [*((column,) for column in exponents), *sorted(pairs)], len(self.target)
        basis = np.array([math.prod(self.features[c, exponents[c]][0] for c in term) for term in terms] + [self.target])
        basis[len(exponents) : -1] *= 0.6  # products are expected to matter less
        basis = (basis - (basis @ self.weights**2)[:, None] / rows) * self.weights
        gram = basis @ basis.T
        sizes, vectors = np.linalg.eigh(gram[:-1, :-1])
        slopes, ridged = gram[-1, :-1] @ vectors, np.abs(sizes) + rows * ridges
        errors = np.maximum(gram[-1, -1] - (slopes**2 / ridged).sum(axis=1), 1e-12 * gram[-1, -1])
        lengths = (rows - 1) / 2 * np.log(errors) + np.log(ridged / (rows * ridges)).sum(axis=1) / 2
        ridge = ridged[lengths.argmin()]
        coefficients = vectors @ (slopes / ridge)
        fitted = self.target - (basis[-1] - coefficients @ basis[:-1]) / self.weights
        leverages = self.weights**2 / rows + (1 / ridge) @ np.square(vectors.T @ basis[:-1])
        coefficients[len(exponents) :] *= 0.6
        # Bending all columns alike is one choice.
        bent, unlogged = (sum(e != k for c, e in exponents.items() if (c, k) in self.features) for k in (1, 0))
        cost = _BEND_COST * min(bent, unlogged + 1) - _DROP_COST * len(exponents)
        cost += (_PRODUCT_COST + math.log(len(exponents))) * len(pairs)
        return _Fit(lengths.min() + cost + self.cost, exponents, terms, coefficients, fitted, leverages)

    def choose(self, is_overdue: Callable[[], bool]) -> _Fit:
        """Start from all columns, and change one thing at a time while the evidence grows."""
        starts = self.unbent, dict(self.features.keys())  # Of a column's features, the last is the most bent.
        best, last = min((self.fit(start, set()) for start in starts), key=lambda fit: fit.length), None
        while best is not last:
            last = best
            places = np.argsort(-np.abs(best.coefficients[: len(best.exponents)]))[:_PAIRED_COLUMNS]
            strongest = sorted(best.terms[place][0] for place in places)
            changes = product([*self.features, *((column, None) for column in best.exponents)], [()])
            products = product([(-1, None)], combinations_with_replacement(strongest, 2))
            for (column, exponent), pair in [*changes, *products]:
                exponents = {c: e for c, e in (best.exponents | {column: exponent}).items() if e is not None}
                pairs = {term for term in {*best.terms} ^ {pair} if len(term) == 2 and exponents.keys() >= {*term}}
                if exponents and not is_overdue() and (fit := self.fit(exponents, pairs)).length < best.length - 1e-6:
                    best = fit
        return best

    def spell(self, exponents: dict[int, float], pairs: set[_Term], ridges: Array) -> tuple[Form, Array, float]:
        _, _, terms, coefficients, fitted, leverages = self.fit(exponents, pairs, ridges)
        sample, link = self.sample, self.link
        total: Form = ()
        for term, coefficient in zip(terms, coefficients.tolist(), strict=True):
            first, second = [*(self.features[column, exponents[column]][1] for column in term), ONE][:2]
            total += scale(distribute(first, second), coefficient)
        total += scale(ONE, float(np.mean(fitted - sample.values(total))))
        left_out = self.target - (self.target - fitted) / (1 - leverages)
        fitted, left_out = (values ** (1 / link) if link else np.exp(values) for values in (fitted, left_out))
        # Undoing the link gives the median of y, and its mean is a little higher.
        bias = float(np.mean(sample.target) / np.mean(fitted)) if link != 1 and sample.sigma is None else 1.0
        total = scale(total, bias**link) if link else total + scale(ONE, math.log(bias))
        total = tuple(Term(Free(coefficient), factors) for coefficient, factors in total)
        return simplify(_UNDO[link](total)), bias * left_out, float(leverages.sum())


def trends(sample: Sample, is_overdue: Callable[[], bool]) -> Iterator[tuple[Form, Array, float, float]]:
    """Regressions, the best first, each with its predictions for rows left out, the rows it uses up, and its cost."""
    few = slice(None, None, math.ceil(sample.rows / _CHOOSING_ROWS))
    links = [k for k in _UNDO if k == 1 or (sample.target.min() > 0 and sample.allows(_UNDO[k](variable(0))))]
    fits = {link: _Regression(sample, link, few).choose(is_overdue) for link in links}
    link, best = min(fits.items(), key=lambda item: item[1].length)
    form, left_out, used = _Regression(sample, link).spell(best.exponents, {t for t in best.terms if t[1:]}, _RIDGES)
    line, line_out, line_used = (linear := _Regression(sample, 1.0)).spell(linear.unbent, set(), _RIDGES[:1])
    # Bends chosen on few rows are partly luck, and the mean of two fits errs less than they do on average.
    if len(sample.varying) > 1 and sample.error(line_out) < sample.error(left_out) * math.exp(2 * _LEAD / sample.rows):
        yield simplify(scale(form + line, 0.5)), (left_out + line_out) / 2, (used + line_used) / 2, _MEAN_COST
    yield form, left_out, used, _ALONE_COST
