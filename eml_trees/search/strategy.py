"""The order of the search: cheap guesses first, then rounds of regression and editing with fresh libraries."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, count, islice
from typing import TypeVar

import numpy as np

from ..arrays import Array
from .arguments import Arguments, directions, parts, with_powers
from .forms import ONE, Form, Term, columns_in, free_numbers, power, release, simplify, unshared, variable
from .growth import Edit, Editor, deletions
from .library import Library, monomials, shapes_for
from .pool import Pool
from .pure_eml import closest_trees
from .regression import LogFit, polynomials, singles, sums
from .rewrites import loosen
from .sample import Candidate
from .separation import separate
from .views import View, function_views, power_views

Item = TypeVar("Item")

_MOST_COLUMNS = 10  # in one library; a wider table is searched some columns at a time
_MOST_LOOSE_NUMBERS = 26
_MOVES_PER_VISIT = 14
_EDITS_PER_VISIT = 10
_CEILINGS = (35, 50, 28, 70, 42)  # Each round edits the best formula up to each of these complexities.
_DIVE_ROWS = 7


class Strategy:
    """Iterating over it runs the search, pausing after each proposal so that the caller can stop."""

    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        self.pool, self.sample, self.rng = pool, pool.sample, rng
        self.varying = self.sample.varying
        self.arguments_over = lru_cache(4)(lambda columns: Arguments(monomials(self.sample, columns)))

    def __iter__(self) -> Iterator[object]:
        yield from self._offer([ONE])
        if not self.varying:
            return
        plain = View(self.sample.target, self.sample.weights)
        yield from self._offer([LogFit(self.sample, self.varying, plain).power_law()])
        yield from self._offer([sum(map(variable, self.varying), ONE)])
        self.shapes = shapes_for(self.sample)
        for round_number in count():
            self.columns = self._choose_columns()
            log_fit = LogFit(self.sample, self.columns, plain)
            # The test for factors can err, so most rounds do without it.
            self.factor, self.core = (ONE, tuple(self.columns)) if round_number % 4 else separate(log_fit)
            self.arguments = self.arguments_over(self.core)
            yield None
            library = self._library(log_fit)
            yield from self._regress(library, log_fit, round_number == 0)
            for ceiling in _CEILINGS:
                parent = self.pool.pick(ceiling * self.rng.uniform(0.85, 1.15))
                yield from self._dive(parent, library)

    def _offer(
        self, forms: Iterable[Form], weights: Array | None = None, to_beat: float = 0.0
    ) -> Iterator[Candidate | None]:
        # A guess that overflows ends its own line of guesses, not the search.
        with suppress(ArithmeticError, ValueError):
            for form in forms:
                yield self.pool.offer(form, self.sample.weights if weights is None else weights, to_beat)
        yield None

    def _some(self, items: Sequence[Item], size: int | np.integer) -> list[Item]:
        return [items[index] for index in self.rng.permutation(len(items))[:size]]

    def _choose_columns(self) -> list[int]:
        """All of a narrow table. Of a wide one, those that the best formula uses and a few likely others."""
        if len(self.varying) <= _MOST_COLUMNS:
            return self.varying
        used, errors = columns_in(self.pool.best.form), self._errors(self.pool.best)
        hints = {
            column: _dependence(self.sample.inputs[:, column], errors) * self.rng.uniform(0.3, 1)
            for column in self.varying
        }
        ranked = sorted(self.varying, key=lambda column: (column not in used, -hints[column]))
        return sorted(ranked[: min(max(len(used) + 3, 6), _MOST_COLUMNS + 5)])

    def _errors(self, candidate: Candidate) -> Array:
        return (self.sample.target - self.sample.values(candidate.form)) * candidate.weights

    def _library(self, log_fit: LogFit) -> Library:
        self.promising = self.arguments.explaining(log_fit.errors, 12)
        bends = [bend for ceiling in _CEILINGS for bend in directions(self.pool.pick(ceiling).form)]
        for argument in self.promising[:3] + self._some(list(dict.fromkeys(bends)), 5):
            self.promising += with_powers(argument)
        arguments = self.arguments.some(40, 30, self.rng) + self.promising
        for column in self._some(self.core * 4, 4):
            shifted = (*variable(column), Term(-float(self.rng.choice(self.sample.inputs[:, column]))))
            arguments += [shifted, power(shifted, 2.0)]
        return Library(self.arguments.plain, arguments, self.sample, self.rng, self.shapes)

    def _regress(self, library: Library, log_fit: LogFit, is_first: bool) -> Iterator[object]:
        sample = self.sample
        yield from self._offer(self._tight_and_loose(log_fit.products(library, starts=4)))
        prefactor = log_fit.prefactor(self.rng.uniform(-0.5, 0.5, len(self.columns)) * (not is_first))
        views = [view for divisor in dict.fromkeys((self.factor, prefactor)) for view in power_views(sample, divisor)]
        inverses = function_views(sample)
        if is_first:
            for view in views[:4] + inverses:
                yield from self._offer(polynomials(sample, self.core, view))
            for candidate in closest_trees(sample, self.columns):
                self.pool.record(candidate)
                yield None
                yield from self._offer([candidate.form])
        yield from self._offer(singles(library.curved, sample))
        for view in views if is_first else self._some(views, 2):
            # Monomials go first and alone, since curved terms would often upstage them.
            yield from self._offer(chain(sums(library.plain, view, 40), sums(library, view, 16)))
        for view in inverses if is_first else self._some(inverses, 1):
            inner_fit = LogFit(sample, self.columns, view)
            yield from self._offer([inner_fit.power_law()])
            yield from self._offer(inner_fit.products(library, starts=1))
            yield from self._offer(chain(sums(library.plain, view, 40), sums(library, view, 16)))

    def _tight_and_loose(self, forms: Iterable[Form]) -> Iterator[Form]:
        for form in forms:
            yield form
            yield loosen(form := release(simplify(form)), self.sample, self._columns_to_free(form))

    def _columns_to_free(self, form: Form) -> list[int]:
        columns = [column for column in self.core if column in self.sample.positive]
        while columns and len(free_numbers(loosen(form, self.sample, columns))) > _MOST_LOOSE_NUMBERS:
            columns = self._some(columns, len(columns) // 2)
        return columns

    def _dive(self, parent: Candidate, library: Library) -> Iterator[object]:
        """Edit the parent, then its best child, for as long as each edit pays for itself."""
        while True:
            children = []
            for child in self._offer(self._edits(parent, library), parent.weights, parent.loss / 2):
                children += [child] if child else []
                yield None
            best = min(children, key=lambda child: child.length(_DIVE_ROWS), default=parent)
            if best.length(_DIVE_ROWS) > parent.length(_DIVE_ROWS) - 1:
                return
            parent = best

    def _edits(self, parent: Candidate, library: Library) -> Iterator[Form]:
        sample, form = self.sample, release(parent.form)
        self.pool.visits[parent] += 1
        columns = self._columns_to_free(form)
        yield loosen(form, sample, columns)
        yield from self._some(list(filter(self.pool.is_new, deletions(form))), 3)

        arguments = self._some(parts(form), 8) + self.arguments.explaining(self._errors(parent), 5)
        for direction in self._some(directions(form), 2):
            arguments += with_powers(direction)
        arguments += self._some(self.promising, 4)
        own = Library(library.plain, arguments, sample, self.rng, self._some(self.shapes, 12))
        is_loose = self.rng.random() < 0.5
        editor = Editor(unshared(loosen(form, sample, columns) if is_loose else form), parent.weights, sample)
        edits: list[Edit] = []
        for move in self._some(list(editor.moves()), _MOVES_PER_VISIT):
            edits += move(own if self.rng.random() < 0.5 else library)
        daring = self.pool.visits[parent]  # The likeliest edits were tried on earlier visits.
        edits.sort(key=lambda edit: edit.promise() + self.rng.gumbel(0, daring))
        fresh = (loosen(edit.form, sample, columns) if is_loose else edit.form for edit in edits)
        yield from islice(filter(self.pool.is_new, fresh), _EDITS_PER_VISIT)


def _dependence(column: Array, errors: Array) -> float:
    """How much the mean and the size of the errors change along the column."""
    ranks = np.linspace(-1, 1, len(column))
    trends = np.array([ranks, ranks**2 - np.mean(ranks**2)])
    ordered = errors[np.argsort(column)]
    return float(np.square(trends @ ordered).sum() + np.square(trends @ np.abs(ordered)).sum())
