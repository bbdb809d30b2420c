"""Edits to a formula, chosen by what the linearised fit says each would gain.

The derivative of the formula with respect to one of its sums tells how any new term there would move the
predictions. So the whole library is tried at every place in the formula before anything is trained.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .forms import (
    ONE,
    Call,
    Factor,
    Form,
    Free,
    Rebuild,
    Term,
    call,
    free_numbers,
    map_arguments,
    multiply,
    power,
    replaced,
    scale,
    sums_in,
)
from .library import EVIDENCE_ROWS, Library, Pick, Residual
from .numbers import complexity
from .regression import raised
from .sample import Sample


class Edit(NamedTuple):
    form: Form
    pick: Pick

    def promise(self) -> float:
        """The description length that the linearised fit expects, up to a constant."""
        return EVIDENCE_ROWS / 2 * math.log(self.pick.error) + 0.5 * complexity(self.form)


def _with_probes(form: Form) -> Form:
    """Add a free zero to each sum. The derivative with respect to it is that with respect to the sum."""
    return (*(map_arguments(term, lambda inner: _with_probes(inner.argument)) for term in form), Term(Free(0)))


class Editor:
    """A form, linearised around its present numbers."""

    def __init__(self, form: Form, weights: Array, sample: Sample) -> None:
        self.form, self.sample = form, sample
        self.probed = _with_probes(form)
        problem, values = sample.problem(self.probed, weights)
        *derivatives, errors = problem.block(values)
        numbers = (id(number) for number, _ in free_numbers(self.probed))
        self.derivatives = dict(zip(numbers, derivatives, strict=True))
        self.missing = -errors
        self.residual = self._residual_without((), 0.0)

    def _residual_without(self, part: Form, contribution: Array | float) -> Residual:
        """What is left to explain once `part`, which adds `contribution` to the predictions, is taken out."""
        gone = {id(number) for number, _ in free_numbers(part)}
        basis = [self.derivatives[id(number)] for number, _ in free_numbers(self.form) if id(number) not in gone]
        return Residual(self.missing + contribution, np.reshape(basis, (-1, self.sample.rows)))

    def moves(self) -> Iterator[Callable[[Library], Iterator[Edit]]]:
        for (terms, rebuild), (probed, _) in zip(sums_in(self.form), sums_in(self.probed), strict=True):
            slope = self.derivatives[id(probed[-1].coefficient)]
            yield partial(self._add, terms, slope, rebuild)
            for index, term in enumerate(terms):

                def put(new: Form, terms: Form = terms, index: int = index, rebuild: Rebuild = rebuild) -> Form:
                    return rebuild(replaced(terms, index, *new))

                effect = slope * self.sample.values((term,))
                yield partial(self._modulate, term, effect, put)
                yield partial(self._attach, term, effect, put)
                yield partial(self._replace, term, term.factors, effect, put)
                if len(self.sample.positive) < self.sample.inputs.shape[1]:
                    yield partial(self._replace, term, (), effect, put)
                # A power that is not round often stands in for a function, as x**0.01 does for log(x).
                free = (factor for factor in term.factors if isinstance(factor.exponent, Free))
                if loose := tuple(factor for factor in free if abs(factor.exponent - round(factor.exponent)) > 1e-6):
                    yield partial(self._replace, term, loose, effect, put)
                for factor in term.factors:
                    if isinstance(factor.base, Call) and len(term.factors) > 1:
                        yield partial(self._replace, term, (factor,), effect, put)

    def _add(self, terms: Form, slope: Array, rebuild: Rebuild, library: Library) -> Iterator[Edit]:
        """sum → sum + c*t"""
        picks = library.best(slope, self.residual, 2) + library.plain.best(slope, self.residual, 2)
        for pick in picks:
            yield Edit(rebuild(terms + scale(pick.form, pick.coefficient)), pick)

    def _modulate(self, term: Term, effect: Array, put: Rebuild, library: Library) -> Iterator[Edit]:
        """term → term*(1 + c*t), term/(1 - c*t) or term*exp(c*t), which agree to first order."""
        picks = library.best(effect, self.residual, 1) + library.plain.best(effect, self.residual, 2)
        for pick in picks:
            change = scale(pick.form, pick.coefficient)
            short_of_pole = scale(change, -0.7 / max(float((pick.coefficient * pick.values).max()), 0.7))
            for factor in (ONE + change, power(ONE + short_of_pole, -1.0), call("exp", change)):
                yield Edit(put(multiply((term,), factor)), pick)

    def _attach(self, term: Term, effect: Array, put: Rebuild, library: Library) -> Iterator[Edit]:
        """term → term * t**c"""
        for pick in library.logs.best(effect, self.residual, 2):
            factor = raised(pick.form, pick.coefficient, self.sample)
            size = float(np.exp(-np.median(pick.coefficient * pick.values)))
            yield Edit(put(scale(multiply((term,), factor), size)), pick)

    def _replace(
        self, term: Term, old: tuple[Factor, ...], effect: Array, put: Rebuild, library: Library
    ) -> Iterator[Edit]:
        """Put c*t in place of the term's coefficient and its `old` factors."""
        part = (Term(term.coefficient, old),)
        rest = (Term(1.0, tuple(factor for factor in term.factors if factor not in old)),)
        slope = np.nan_to_num(effect / self.sample.values(part), posinf=0.0, neginf=0.0)
        for pick in library.best(slope, self._residual_without(part, effect), 2):
            yield Edit(put(multiply(rest, scale(pick.form, pick.coefficient))), pick)


def deletions(form: Form) -> Iterator[Form]:
    """The form without one of its terms, or without one of its functions."""
    for terms, rebuild in sums_in(form):
        for index, (coefficient, factors) in enumerate(terms):
            if len(terms) > 1:
                yield rebuild(replaced(terms, index))
            for place, (base, exponent) in enumerate(factors):
                if isinstance(base, Call):
                    bare = power(base.argument, exponent)[0].factors if base.name else ()
                    yield rebuild(replaced(terms, index, Term(coefficient, replaced(factors, place, *bare))))
