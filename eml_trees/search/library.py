"""Thousands of simple terms with their values, so that one matrix product tells which would help a fit."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..evaluation import predict
from .forms import ONE, Factor, Form, Term, call, multiply, power, scale, variable
from .numbers import FREE_COST, complexity
from .sample import Sample
from .spelling import to_tree

_MONOMIALS = 1500
_WAVE_SCALES = (1.0, 2.0, 0.5, math.pi, 2 * math.pi)


class Shape(NamedTuple):
    """A function of one argument, the powers in which it is offered, and the round scales of the argument."""

    build: Callable[[Form], Form]
    exponents: tuple[float, ...] = (1.0,)
    scales: tuple[float, ...] = (1.0,)
    # Real data have units, so the argument is also scaled until its largest value is somewhere in this range.
    reach: tuple[float, float] | None = (1.0, 10.0)


def _of(name: str) -> Callable[[Form], Form]:
    return lambda argument: call(name, argument)


_ITSELF = Shape(lambda u: u, (1.0, 2.0, -1.0, 0.5, -0.5), reach=None)
_SHAPES = (
    _ITSELF,
    Shape(_of("sin"), (1.0, 2.0), _WAVE_SCALES, (2.0, 40.0)),
    Shape(_of("cos"), (1.0,), _WAVE_SCALES, (2.0, 40.0)),
    Shape(_of("exp"), (1.0, -1.0)),
    Shape(_of("log"), reach=None),
    Shape(_of("abs"), reach=None),
    Shape(_of("tanh")),
    Shape(_of("arctan")),
    Shape(_of("arcsin"), reach=(0.7, 1.0)),
    Shape(lambda u: ONE + u, (-1.0, 0.5, -0.5)),
    Shape(lambda u: ONE + scale(u, -1.0), (-1.0, 0.5, -0.5), reach=(0.4, 1.0)),
    Shape(lambda u: call("log", ONE + u)),
    Shape(lambda u: call("exp", u) + ONE, (-1.0,)),
    Shape(lambda u: call("exp", u) + scale(ONE, -1.0), (-1.0,)),
)


class Pick(NamedTuple):
    """A term that would help, with its best coefficient and the squared error that would be left."""

    form: Form
    values: Array
    coefficient: float
    error: float
    cost: float

    def length(self, rows: float) -> float:
        return rows / 2 * math.log(self.error) + self.cost


class Residual:
    """What is left of `target` once the rows of `basis` have explained all they can."""

    def __init__(self, target: Array, basis: Array) -> None:
        norms = np.linalg.norm(basis, axis=1)
        vectors, sizes, _ = np.linalg.svd((basis[norms > 0] / norms[norms > 0, None]).T, full_matrices=False)
        self.span = vectors[:, sizes > 1e-9]
        self.values = self.project(target)
        self.error = float(self.values @ self.values) + 1e-28 * float(target @ target) + 1e-300

    def project(self, values: Array) -> Array:
        return values - values @ self.span @ self.span.T


class Columns:
    """Terms as the rows of a matrix. Single precision halves the time of a scan."""

    def __init__(self, values: Array, costs: Array, form_of: Callable[[int], Form]) -> None:
        sizes = np.sqrt(np.einsum("ij,ij->i", values, values))
        self.kept = np.flatnonzero((sizes > 0) & (sizes < np.inf))
        self.sizes, self.costs, self.form_of = sizes[self.kept], costs[self.kept], form_of
        self.values = (values * (1 / sizes[:, None])).astype(np.float32)[self.kept]
        self.values[np.abs(self.values) < 1e-12] = 0  # Subnormal products are a hundred times slower.
        self.squares = np.square(self.values)

    def best(self, slope: Array, residual: Residual, count: int, rows: float) -> list[Pick]:
        """The terms t for which adding a multiple of `slope * t` explains the most for their cost."""
        unit = slope / np.abs(slope).max()
        if not len(self.kept) or not np.isfinite(unit).all():
            return []
        unit[np.abs(unit) < 1e-6] = 0
        directions = np.vstack([residual.values / math.sqrt(residual.error), residual.span.T]) * unit
        products = self.values @ directions.T.astype(np.float32)
        norms = self.squares @ np.square(unit, dtype=np.float32)
        unexplained = np.abs(norms - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:]))
        shares = np.square(products[:, 0]) / (unexplained + 2e-6 * norms + 1e-30)
        lengths = rows / 2 * np.log(np.maximum(1 - shares, 1e-3)) + self.costs
        shortlist = np.argpartition(lengths, min(15, len(lengths) - 1))[:16]

        # Single precision only finds the shortlist; it is too coarse to rank close fits.
        values = self.values[shortlist] * self.sizes[shortlist, None]
        whole = values * slope
        columns = residual.project(whole)
        norms = np.square(columns).sum(axis=1) + 1e-13 * np.square(whole).sum(axis=1) + 1e-300
        coefficients = columns @ residual.values / norms
        errors = (
            np.square(residual.values - coefficients[:, None] * columns).sum(axis=1) + 1e-13 * residual.error
        )
        costs = self.costs[shortlist]
        picks: list[Pick] = []
        for index in np.argsort(rows / 2 * np.log(errors) + costs).tolist():
            is_new = not any(math.isclose(errors[index], pick.error, rel_tol=1e-5) for pick in picks)
            if is_new and errors[index] < 0.999 * residual.error:
                form = self.form_of(self.kept[shortlist[index]])
                picks.append(
                    Pick(form, values[index], float(coefficients[index]), errors[index], costs[index])
                )
                if len(picks) == count:
                    break
        return picks


class Library:
    """Monomials (`plain`), functions of the `arguments` (`curved`), and those functions' logarithms."""

    def __init__(self, plain: Columns, arguments: Sequence[Form], sample: Sample, rng: np.random.Generator):
        self.plain, self.rng = plain, rng
        inner = np.array([sample.values(argument) for argument in arguments])
        largest = np.abs(inner).max(axis=1)
        usable = np.flatnonzero((largest > 1e-150) & (largest < 1e150))
        argument_costs = np.array([complexity(arguments[index], coefficients=False) for index in usable])
        inner, largest = inner[usable], largest[usable]

        # A block is one shape at one scale and power, applied to every argument.
        curved: list[tuple[Array, Array, Shape, Array, float]] = []
        logs: list[tuple[Array, Array, Shape, Array, float]] = []
        for shape in _SHAPES:
            scalings = [(np.full(len(usable), size), abs(math.log(size))) for size in shape.scales]
            if shape.reach:
                scalings.append(
                    (np.exp(rng.uniform(*np.log(shape.reach), len(usable))) / largest, FREE_COST / 2)
                )
            form = shape.build(variable(0))
            tree, shape_cost = to_tree(form), complexity(form) - complexity(variable(0))
            for scales, scale_cost in scalings:
                values = predict(tree, (inner * scales[:, None]).ravel()).reshape(inner.shape)
                costs = argument_costs + shape_cost + scale_cost
                # A tiny offset keeps a factor that is zero in a few rows.
                logs.append((np.log(np.abs(values) + 1e-100), costs, shape, scales, 1.0))
                for exponent in shape.exponents:
                    raised = 1 / np.sqrt(values) if exponent == -0.5 else values**exponent
                    curved.append((raised, costs + (exponent != 1), shape, scales, exponent))

        def columns(blocks: list[tuple[Array, Array, Shape, Array, float]]) -> Columns:
            recipes = [block[2:] for block in blocks]

            def form_of(row: int) -> Form:
                block, index = divmod(row, len(usable))
                shape, scales, exponent = recipes[block]
                return power(shape.build(scale(arguments[usable[index]], float(scales[index]))), exponent)

            return Columns(np.vstack([b[0] for b in blocks]), np.hstack([b[1] for b in blocks]), form_of)

        self.curved, self.logs = columns(curved), columns(logs)

    def best(self, slope: Array, residual: Residual, count: int, rows: float) -> list[Pick]:
        """Like `Columns.best`, over all terms and over the products of the best ones with all others."""
        plain, curved = (part.best(slope, residual, count, rows) for part in (self.plain, self.curved))
        picks = plain + curved
        pairs = [(first, self.plain) for first in plain[:1] + curved[:2]]
        pairs += [(first, self.curved) for first in plain[:1]]
        for first, part in pairs:
            for second in part.best(slope * first.values, residual, 1, rows):
                form = multiply(first.form, second.form)
                picks.append(
                    second._replace(
                        form=form, values=first.values * second.values, cost=first.cost + second.cost - 1
                    )
                )
        distinct = {f"{pick.error:.4e}": pick for pick in sorted(picks, key=lambda pick: -pick.cost)}
        return sorted(distinct.values(), key=lambda pick: pick.length(rows))[:count]


@lru_cache(maxsize=32)
def _exponent_table(width: int) -> tuple[Array, Array]:
    """The exponents of the simplest monomials in `width` variables, simplest first, and their costs."""
    degrees = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, 6, -6, 0.5, -0.5, 1.5, -1.5])
    degree_costs = np.array([complexity((Term(1.0, (Factor(0, degree),)),)) - 1 for degree in degrees])
    degree_costs[0] = 0
    table, costs = np.zeros((1, 0)), np.ones(1)
    for _ in range(width):
        totals = (costs[:, None] + degree_costs).ravel()
        order = np.argsort(totals, kind="stable")[:_MONOMIALS]
        rows, choices = np.divmod(order, len(degrees))
        table, costs = np.column_stack([table[rows], degrees[choices]]), totals[order]
    return table, costs


def monomial(columns: Sequence[int], exponents: Sequence[float]) -> Form:
    pairs = zip(columns, exponents, strict=True)
    return (Term(1.0, tuple(Factor(column, degree) for column, degree in pairs if degree)),)


def monomials(sample: Sample, columns: Sequence[int]) -> Columns:
    table, costs = _exponent_table(len(columns))
    values = np.ones((len(table), sample.rows))
    for column, exponents in zip(columns, table.T, strict=True):
        degrees, places = np.unique(exponents, return_inverse=True)
        values *= (sample.inputs[:, column] ** degrees[:, None])[places]
    return Columns(values, costs, lambda row: monomial(columns, table[row].tolist()))


def simple_arguments(columns: Sequence[int]) -> list[Form]:
    """What functions are applied to, simplest first: monomials, and sums and differences of two variables."""
    table, costs = _exponent_table(len(columns))
    ranked = [
        (cost, monomial(columns, exponents))
        for cost, exponents in zip(costs[1:].tolist(), table[1:].tolist(), strict=True)
        if all(degree in (0, 1, -1, 2, -2) for degree in exponents)
    ]
    for (first, second), sign in product(combinations(columns, 2), (-1.0, 1.0)):
        pair = variable(first) + scale(variable(second), sign)
        ranked += [(4.5 + sign / 2, pair), (7 + sign, power(pair, 2.0))]
        for other, exponent in product(columns, (1.0, -1.0)):
            scaled = multiply(pair, power(variable(other), exponent))
            ranked += [(9 + sign, scaled), (10.5 + sign, power(scaled, 2.0))]
    return [form for _, form in sorted(ranked, key=lambda entry: entry[0])]
