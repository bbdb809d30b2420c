"""The order of the search: cheap guesses first, then rounds of regression and editing with fresh libraries."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, cycle, islice

import numpy as np

from ..arrays import Array
from . import regression
from .forms import ONE, Form, Free, columns_in, free_numbers, release, variable, with_numbers
from .growth import Editor, deletions, parts
from .library import Library, monomials, simple_arguments
from .numbers import complexity
from .pool import Pool
from .pure_eml import closest_trees
from .rewrites import expansions, loosen
from .sample import Candidate

_MOST_COLUMNS = 10  # in one library; wider tables are searched some columns at a time
_STANDING_ARGUMENTS = 40
_PASSING_ARGUMENTS = 90
_MOVES_PER_VISIT = 14
_PARSIMONY_ROWS = (10, 30, 5, 20, 100)  # Each round edits the best formula under each of these tastes.
_DIVE_ROWS = 16


class Strategy:
    """Iterating over it runs the search, pausing after each proposal so that the caller can stop."""

    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        self.pool, self.sample, self.rng = pool, pool.sample, rng
        self.varying = np.flatnonzero(np.ptp(self.sample.inputs, axis=0) > 0).tolist()
        self.columns: list[int] = []

    def __iter__(self) -> Iterator[object]:
        sample, plain_view = self.sample, regression.plain_view(self.sample)
        yield from self._offer([ONE])
        if not self.varying:
            return
        yield from self._offer([regression.LogFit(sample, self.varying, plain_view).power_law()])
        yield from self._offer([sum(map(variable, self.varying), ONE)])
        for round_number in count():
            library = self._next_library(round_number)
            yield
            yield from self._guess(library, round_number)
            for rows in _PARSIMONY_ROWS:
                yield from self._dive(self.pool.pick(rows), library)

    def _offer(self, forms: Iterable[Form], weights: Array | None = None) -> Iterator[Candidate | None]:
        # A guess that overflows ends its own line of guesses, not the search.
        with suppress(ArithmeticError, ValueError):
            for form in forms:
                yield self.pool.offer(form, self.sample.weights if weights is None else weights)
        yield None

    def _next_library(self, round_number: int) -> Library:
        columns = self._choose_columns()
        if columns != self.columns:
            self.columns, self.plain = columns, monomials(self.sample, columns)
            arguments = simple_arguments(columns)
            self.standing = arguments[:_STANDING_ARGUMENTS]
            self.passing = cycle(arguments[_STANDING_ARGUMENTS:][: 8 * _PASSING_ARGUMENTS] or self.standing)
        passing = list(islice(self.passing, _PASSING_ARGUMENTS if len(columns) > 1 else 20))
        return Library(self.plain, self.standing + passing, self.sample, self.rng)

    def _choose_columns(self) -> list[int]:
        """All of a narrow table. Of a wide one, those that good formulas use and a few others."""
        if len(self.varying) <= _MOST_COLUMNS:
            return self.varying
        best = self.pool.best
        used = columns_in(best.form)
        errors = (self.sample.target - self.sample.values(best.form)) * best.weights
        hints = {column: _dependence(self.sample.inputs[:, column], errors) for column in self.varying}
        ranked = sorted(
            self.varying, key=lambda column: (column not in used, -hints[column] * self.rng.uniform(0.3, 1))
        )
        return sorted(ranked[: min(max(len(used) + 3, 6), _MOST_COLUMNS + 5)])

    def _guess(self, library: Library, round_number: int) -> Iterator[object]:
        sample, columns, is_first = self.sample, self.columns, round_number == 0
        plain_view = regression.plain_view(sample)
        log_fit = regression.LogFit(sample, columns, plain_view)
        yield from self._offer(log_fit.products(library, starts=4))
        prefactor = log_fit.prefactor(self.rng.uniform(-0.5, 0.5, len(columns)) * (not is_first))
        views = regression.power_views(sample, ONE) + regression.power_views(sample, prefactor)
        inverses = regression.function_views(sample)
        if is_first:
            for view in views[:4] + inverses:
                yield from self._offer(regression.polynomials(sample, columns, view))
            for candidate in closest_trees(sample, columns):
                yield self.pool.record(candidate)
                yield from self._offer([candidate.form])
        for view in views if is_first else self._some(views, 2):
            yield from self._offer(regression.sums(library, view))
        for view in inverses if is_first else self._some(inverses, 1):
            yield from self._offer(regression.LogFit(sample, columns, view).products(library, starts=1))
            yield from self._offer([regression.LogFit(sample, columns, view).power_law()])
            yield from self._offer(regression.sums(library, view))

    def _some(self, items: list, size: int) -> list:
        return [items[index] for index in self.rng.permutation(len(items))[:size]]

    def _dive(self, parent: Candidate, library: Library) -> Iterator[object]:
        """Edit the parent, then its best child, for as long as each edit pays for itself."""
        while True:
            children = []
            for child in self._offer(self._edits(parent, library), parent.weights):
                children += [child] if child else []
                yield
            best = min(children, key=lambda child: child.length(_DIVE_ROWS), default=parent)
            if best.length(_DIVE_ROWS) > parent.length(_DIVE_ROWS) - 1:
                return
            parent = best

    def _edits(self, parent: Candidate, library: Library) -> Iterator[Form]:
        sample, visit = self.sample, self.pool.visits[parent]
        self.pool.visits[parent] += 1
        form = release(parent.form)
        positive = [column for column in self.columns if column in sample.positive]
        while len(free_numbers(loosen(form, sample, positive))) > 26 and positive:
            positive = self._some(positive, len(positive) // 2)
        yield loosen(form, sample, positive)
        rewritten = [*deletions(form), *expansions(form)]
        yield from self._some([edit for edit in rewritten if self.pool.is_new(edit)], 3)

        is_loose = self.rng.random() < 0.5
        form = loosen(form, sample, positive) if is_loose else form
        form = with_numbers(form, [Free(number) for number, _ in free_numbers(form)])
        own = Library(library.plain, self._some(parts(parent.form), 10), sample, self.rng)
        moves = self._some(list(Editor(form, parent.weights, sample).moves()), _MOVES_PER_VISIT)
        edits = [edit for move in moves for edit in move(own if self.rng.random() < 0.3 else library)]
        edits.sort(
            key=lambda edit: edit.promise + 0.5 * complexity(edit.form) + self.rng.gumbel(0, 1 + visit)
        )
        fresh = (loosen(edit.form, sample, positive) if is_loose else edit.form for edit in edits)
        yield from islice(filter(self.pool.is_new, fresh), 10)


def _dependence(column: Array, errors: Array) -> float:
    """How much the mean and the size of the errors change along the column."""
    ranks = np.linspace(-1, 1, len(column))
    trends = np.array([ranks, ranks**2 - np.mean(ranks**2)])
    ordered = errors[np.argsort(column)]
    return float(np.square(trends @ ordered).sum() + np.square(trends @ np.abs(ordered)).sum())
