"""What the library's functions are applied to."""

from itertools import combinations, product

import numpy as np

from ..arrays import Array
from .forms import Call, Form, Term, multiply, power, scale, sums_in
from .library import Columns, monomial

_PAIRED_MONOMIALS = 1200  # pairs
_SCALED_PAIRS = 1200


class Arguments:
    """Monomials, sums and differences of two of them, and those of two variables times a third factor."""

    def __init__(self, plain: Columns) -> None:
        self.plain = plain
        count = min(len(plain.costs), 900)
        forms = [plain.form(row) for row in range(count)]
        values = plain.values[:count]
        degrees = [[degree for _, degree in form[0].factors] for form in forms]
        # Arguments are mostly plain products and ratios, so other exponents count for more here.
        costs = plain.costs[:count] + [sum(abs(degree) != 1 for degree in row) for row in degrees]
        singles = [row for row in range(count) if degrees[row] == [1]]
        simple = [row for row in np.argsort(costs, kind="stable").tolist() if degrees[row]][:120]

        # A recipe is (left + sign * right) * factor, in rows of `forms`. Row 0 is the monomial 1.
        signs = (-1.0, 1.0)
        pairs = [(left, sign, right, 0) for left, right in combinations(simple, 2) for sign in signs]
        scaled = [
            (left, sign, right, factor)
            for (left, right), sign, factor in product(combinations(singles, 2), signs, simple[:60])
        ]

        def cost(recipe: tuple[int, float, int, int]) -> float:
            left, sign, right, factor = recipe
            bracket = 0 if not sign else 2 * bool(factor) if left in singles and right in singles else 3
            return costs[left] + costs[right] + costs[factor] + sign / 2 + bracket

        recipes = [(row, 0.0, 0, 0) for row in range(1, count)]
        recipes += sorted(pairs, key=cost)[:_PAIRED_MONOMIALS] + sorted(scaled, key=cost)[:_SCALED_PAIRS]
        self._recipes, self._forms = sorted(recipes, key=cost), forms
        self._costs = np.array([cost(recipe) for recipe in self._recipes])
        left, sign, right, factor = np.array(self._recipes, dtype=int).reshape(-1, 4).T
        self._orders = np.argsort((values[left] + sign[:, None] * values[right]) * values[factor], axis=1)

    def some(self, simplest: int, others: int, rng: np.random.Generator) -> list[Form]:
        """The `simplest` arguments, and a draw of `others` that favours simple ones."""
        ranks = np.arange(len(self._recipes))
        delays = np.where(ranks < simplest, 0, rng.exponential(ranks**2))
        return [self._form(rank) for rank in np.argsort(delays)[: simplest + others]]

    def _form(self, rank: int) -> Form:
        left, sign, right, factor = self._recipes[rank]
        pair = self._forms[left] + (scale(self._forms[right], sign) if sign else ())
        return multiply(pair, self._forms[factor]) if factor else pair

    def explaining(self, errors: Array, count: int) -> list[Form]:
        """The arguments of which the errors are most nearly a smooth function, whichever function that is."""
        ranks = errors.argsort().argsort().astype(np.int16)
        roughness = np.abs(np.diff(ranks[self._orders], axis=1)).sum(axis=1)
        ranking = np.argsort(30 * np.log(roughness + 1) + 0.3 * self._costs)[: 8 * count].tolist()
        # Powers of one monomial sort the rows alike, and only the simplest of them is needed.
        distinct: dict[int, int] = {}
        for rank in ranking:
            distinct.setdefault(roughness[rank], rank)
        return [self._form(rank) for rank in distinct.values()][:count]


def parts(form: Form) -> list[Form]:
    """The form's own sums, terms and functions."""
    found: list[Form] = []
    for terms, _ in sums_in(form):
        found.append(terms)
        for _, factors in terms:
            found += [(Term(1.0, (factor,)),) for factor in factors if isinstance(factor.base, Call)]
            if factors:
                found.append((Term(1.0, factors),))
    return list(dict.fromkeys(found))


def directions(form: Form) -> list[Form]:
    """Round monomials along which the form bends: its inner monomials, and the ratios of its terms."""
    found: list[Form] = []
    for terms, _ in sums_in(form):
        powers = [{base: degree for base, degree in factors if isinstance(base, int)} for _, factors in terms]
        for first, second in combinations(powers[:3] + [{}] * (terms is not form), 2):
            columns = sorted(first.keys() | second.keys())
            degrees = np.array([first.get(column, 0.0) - second.get(column, 0.0) for column in columns])
            if degrees.any():
                for largest in (1, 2):
                    rounded = np.round(largest * degrees / np.abs(degrees).max()) * 1.0
                    found.append(monomial(columns, rounded.tolist()))
    return list(dict.fromkeys(found))


def with_powers(argument: Form) -> list[Form]:
    """The argument, with those of its powers that bend along the same direction."""
    return [argument, *(power(argument, exponent) for exponent in (-1.0, 2.0, -2.0, 0.5))]
