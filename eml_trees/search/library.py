"""Thousands of simple terms with their values, so that one matrix product tells which would help a fit."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..evaluation import predict
from .forms import ONE, Factor, Form, Term, call, multiply, power, scale, variable
from .numbers import FREE_COST, complexity
from .sample import Sample
from .spelling import to_tree

# Terms are judged as if on this many rows, since a wrong formula's errors are not independent evidence.
EVIDENCE_ROWS = 30
_MONOMIALS = 2000
_ON_REQUEST = ("log10", "log2", "tan", "sinh", "cosh", "arccos", "erf", "sign", "step")
_WAVE_SCALES = (1.0, 2.0, 0.5, math.pi, 2 * math.pi)


class Shape(NamedTuple):
    """A function of one argument, the powers in which it is offered, and the round scales of the argument."""

    build: Callable[[Form], Form]
    exponents: tuple[float, ...] = (1.0,)
    scales: tuple[float, ...] = (1.0,)
    # Real data have units, so the argument is also scaled until its largest value is somewhere in this range.
    reach: tuple[float, float] | None = (1.0, 10.0)


_SHAPES = (
    Shape(partial(call, "sin"), (1.0, 2.0), _WAVE_SCALES, (2.0, 40.0)),
    Shape(partial(call, "cos"), (1.0, -1.0), _WAVE_SCALES, (2.0, 40.0)),
    Shape(partial(call, "exp"), (1.0, -1.0)),
    Shape(lambda u: ONE + u, (1.0, -1.0, 0.5, -0.5)),
    Shape(lambda u: u, (1.0, 2.0, -1.0, 0.5, -0.5), reach=None),
    Shape(partial(call, "log"), reach=None),
    Shape(partial(call, "abs"), reach=None),
    Shape(partial(call, "tanh")),
    Shape(partial(call, "arctan")),
    Shape(partial(call, "arcsin"), reach=(0.7, 1.0)),
    Shape(lambda u: multiply(call("sin", u), call("cos", u, -1.0)), reach=(0.7, 1.5)),
    Shape(lambda u: ONE + scale(u, -1.0), (1.0, -1.0, 0.5, -0.5), reach=(0.4, 1.0)),
    Shape(lambda u: call("log", ONE + u)),
    Shape(lambda u: call("log", ONE + scale(u, -1.0)), reach=(0.4, 1.0)),
    Shape(lambda u: call("exp", u) + ONE, (-1.0,)),
    Shape(lambda u: call("exp", u) + scale(ONE, -1.0), (-1.0,)),
    Shape(lambda u: ONE + scale(call("exp", scale(u, -1.0)), -1.0)),
    Shape(lambda u: call("exp", u) + call("exp", scale(u, -1.0)), (1.0, -1.0)),
)


def shapes_for(sample: Sample) -> list[Shape]:
    """The shapes that keep to the allowed operators, and one for each function that the caller alone names."""
    named = [Shape(partial(call, name), reach=(0.5, 3.0)) for name in _ON_REQUEST if name in (sample.operators or ())]
    return [
        shape._replace(exponents=exponents)
        for shape in (*_SHAPES, *named)
        if (exponents := tuple(e for e in shape.exponents if sample.allows(power(shape.build(variable(0)), e))))
    ]


class Pick(NamedTuple):
    """A term that would help, with its best coefficient and the squared error that would be left."""

    form: Form
    values: Array
    coefficient: float
    error: float
    cost: float


def rounding_floor(target: Array) -> float:
    """The squared error below which a linear fit is exact."""
    return 1e-23 * float(target @ target) + 1e-300


class Residual:
    """What is left of `target` once the rows of `basis` have explained all they can."""

    def __init__(self, target: Array, basis: Array) -> None:
        norms = np.linalg.norm(basis, axis=1)
        vectors, sizes, _ = np.linalg.svd((basis[norms > 0] / norms[norms > 0, None]).T, full_matrices=False)
        self.span = vectors[:, sizes > 1e-12]
        self.values = self.project(target)
        self.floor = rounding_floor(target)
        self.error = float(self.values @ self.values) + self.floor

    def project(self, values: Array) -> Array:
        return values - values @ self.span @ self.span.T


class Columns:
    """Terms as the rows of a matrix, without those that lack a value somewhere."""

    def __init__(self, values: Array, costs: Array, form_of: Callable[[int], Form]) -> None:
        sizes = np.sqrt(np.einsum("ij,ij->i", values, values))
        self._kept, self._form_of = np.flatnonzero((sizes > 0) & (sizes < np.inf)), form_of
        self.values, self.costs, self._sizes = values[self._kept], costs[self._kept], sizes[self._kept]

    def form(self, row: int) -> Form:
        return self._form_of(self._kept[row])

    @cached_property
    def _units(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The rows at unit length, and their squares. Single precision halves the time of a scan."""
        units = np.empty(self.values.shape, np.float32)
        np.multiply(self.values, 1 / self._sizes[:, None], out=units, casting="same_kind")
        units[np.abs(units) < 1e-12] = 0  # Subnormal products are a hundred times slower.
        return units, np.square(units)

    def best(self, slope: Array, residual: Residual, count: int) -> list[Pick]:
        """The terms t for which adding a multiple of `slope * t` explains the most for their cost."""
        unit = slope / np.abs(slope).max()
        if not len(self.costs) or not np.isfinite(unit).all():
            return []
        unit[np.abs(unit) < 1e-6] = 0
        units, squares = self._units
        directions = np.vstack([residual.values / math.sqrt(residual.error), residual.span.T]) * unit
        products = units @ directions.T.astype(np.float32)
        norms = squares @ np.square(unit, dtype=np.float32)
        unexplained = np.abs(norms - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:]))
        shares = np.square(products[:, 0]) / (unexplained + 2e-6 * norms + 1e-30)
        lengths = _lengths(np.maximum(1 - shares, 1e-3), self.costs)
        shortlist = np.argpartition(lengths, min(15, len(lengths) - 1))[:16]

        # Single precision only finds the shortlist; it is too coarse to rank close fits.
        values, costs = self.values[shortlist], self.costs[shortlist]
        columns = residual.project(whole := values * slope)
        norms = np.square(columns).sum(axis=1) + 1e-24 * np.square(whole).sum(axis=1) + 1e-300
        coefficients = columns @ residual.values / norms
        errors = np.square(residual.values - coefficients[:, None] * columns).sum(axis=1) + residual.floor
        return [
            Pick(self.form(shortlist[row]), values[row], float(coefficients[row]), errors[row], costs[row])
            for row in _leaders(errors, costs, residual, count)
        ]


def _lengths(shares_left: Array, costs: Array) -> Array:
    """Weigh errors against costs. Where no term explains much, small gains must count, or cost alone decides."""
    return EVIDENCE_ROWS / 2 / max(1 - shares_left.min(), 0.1) * np.log(shares_left) + costs


def _leaders(errors: Array, costs: Array, residual: Residual, count: int) -> list[int]:
    """The places of the best terms that help at all. Equal errors mark two spellings of one term."""
    leaders: list[int] = []
    for place in np.argsort(_lengths(errors / residual.error, costs)).tolist():
        is_new = not any(math.isclose(errors[place], errors[other], rel_tol=1e-6) for other in leaders)
        if is_new and errors[place] < 0.999 * residual.error:
            leaders.append(place)
            if len(leaders) == count:
                break
    return leaders


def best_of(picks: list[Pick], residual: Residual, count: int) -> list[Pick]:
    errors, costs = np.array([pick.error for pick in picks]), np.array([pick.cost for pick in picks])
    return [picks[place] for place in _leaders(errors, costs, residual, count)] if picks else []


class _Block(NamedTuple):
    """One shape, applied to every argument at that argument's scale."""

    shape: Shape
    scales: Array
    values: Array
    costs: Array
    exponent: float = 1.0


class Library:
    """Monomials (`plain`), functions of the `arguments` (`curved`), and those functions' logarithms."""

    def __init__(
        self,
        plain: Columns,
        arguments: Sequence[Form],
        sample: Sample,
        rng: np.random.Generator,
        shapes: Sequence[Shape],
    ) -> None:
        self.plain, self._arguments, self._blocks = plain, arguments, []
        inner = np.array([sample.values(argument) for argument in arguments])
        largest = np.abs(inner).max(axis=1)
        unusable = ~((largest > 1e-150) & (largest < 1e150))
        inner[unusable], largest[unusable] = 1.0, 1.0
        argument_costs = np.array([complexity(form, free_cost=0.0) for form in arguments]) + 1e3 * unusable
        for shape in shapes:
            scalings = [(np.full(len(inner), size), abs(math.log(size))) for size in shape.scales]
            if shape.reach:
                low, high = np.log(shape.reach)
                reaches = np.exp(rng.uniform(low, high, len(inner)))
                scalings.append((reaches / largest, FREE_COST / 2))
            form = shape.build(variable(0))
            tree, shape_cost = to_tree(form), complexity(form) - complexity(variable(0))
            for scales, scale_cost in scalings:
                values = predict(tree, (inner * scales[:, None]).ravel()).reshape(inner.shape)
                self._blocks.append(_Block(shape, scales, values, argument_costs + shape_cost + scale_cost))

    @cached_property
    def curved(self) -> Columns:
        pairs = [(block, exponent) for block in self._blocks for exponent in block.shape.exponents]
        return self._columns([_Block(b.shape, b.scales, _raised(b.values, e), b.costs + (e != 1), e) for b, e in pairs])

    @cached_property
    def logs(self) -> Columns:
        # The tiny offset keeps a factor that is zero in a few rows.
        return self._columns([b._replace(values=np.log(np.abs(b.values) + 1e-100)) for b in self._blocks])

    def _columns(self, blocks: list[_Block]) -> Columns:
        recipes, arguments = [(b.shape, b.scales, b.exponent) for b in blocks], self._arguments

        def form_of(row: int) -> Form:
            block, place = divmod(row, len(arguments))
            shape, scales, exponent = recipes[block]
            return power(shape.build(scale(arguments[place], float(scales[place]))), exponent)

        return Columns(np.vstack([b.values for b in blocks]), np.hstack([b.costs for b in blocks]), form_of)

    def best(self, slope: Array, residual: Residual, count: int) -> list[Pick]:
        """Like `Columns.best`, over all terms and over the products of the best ones with all others."""
        plain, curved = (part.best(slope, residual, count) for part in (self.plain, self.curved))
        pairs = [(first, self.plain) for first in plain[:1] + curved[:2]]
        pairs += [(first, self.curved) for first in plain[:1]]
        products = [
            Pick(multiply(first.form, form), first.values * values, coefficient, error, first.cost + cost - 1)
            for first, part in pairs
            for form, values, coefficient, error, cost in part.best(slope * first.values, residual, (count + 1) // 2)
        ]
        return best_of(plain + curved + products, residual, count)


def _raised(values: Array, exponent: float) -> Array:
    """numpy has fast paths for the exponents 1, 2, 0.5 and -1, and `pow` is slow on negative values."""
    return values**exponent if exponent > 0 else 1 / values**-exponent


@lru_cache(maxsize=32)
def _exponent_table(is_positive: tuple[bool, ...]) -> tuple[Array, Array]:
    """The exponents of the simplest monomials in these variables, simplest first, and their costs."""
    degrees = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6, 0.5, -0.5, 1.5, -1.5])
    degree_costs = np.array([complexity((Term(1.0, (Factor(0, degree),)),)) - 1 for degree in degrees])
    degree_costs[0] = 0
    # A variable that reaches zero has no roots below it, and is seldom divided by.
    signed_costs = degree_costs + 3 * (degrees < 0) + 100 * (degrees % 1 != 0)
    table, costs = np.zeros((1, 0)), np.ones(1)
    for positive in is_positive:
        totals = (costs[:, None] + (degree_costs + (degrees % 1) if positive else signed_costs)).ravel()
        order = np.argsort(totals, kind="stable")[:_MONOMIALS]
        rows, choices = np.divmod(order, len(degrees))
        table, costs = np.column_stack([table[rows], degrees[choices]]), totals[order]
    return table, costs


def monomial(columns: Sequence[int], exponents: Sequence[float]) -> Form:
    pairs = zip(columns, exponents, strict=True)
    return (Term(1.0, tuple(Factor(column, degree) for column, degree in pairs if degree)),)


def monomials(sample: Sample, columns: Sequence[int]) -> Columns:
    table, costs = _exponent_table(tuple(column in sample.positive for column in columns))
    refused = [degree for degree in np.unique(table).tolist() if not sample.allows(power(variable(0), degree))]
    table, costs = (part[~np.isin(table, refused).any(axis=1)] for part in (table, costs))
    values = np.ones((len(table), sample.rows))
    for column, exponents in zip(columns, table.T, strict=True):
        degrees, places = np.unique(exponents, return_inverse=True)
        values *= (sample.inputs[:, column] ** degrees[:, None])[places]
    return Columns(values, costs, lambda row: monomial(columns, table[row].tolist()))
