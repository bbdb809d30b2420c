"""Ways to write the same formula differently: shorter, or with more numbers free."""

import math
from collections.abc import Collection, Iterator
from itertools import combinations

from .forms import (
    GROUP,
    ONE,
    Call,
    Factor,
    Form,
    Free,
    Term,
    is_whole,
    map_arguments,
    multiply,
    power,
    replaced,
    simplify,
)
from .numbers import complexity
from .sample import Sample


def shorten(form: Form, positive: Collection[int]) -> Form:
    """Move factors into and out of brackets while that makes the formula simpler."""
    terms = (map_arguments(term, lambda inner: shorten(inner.argument, positive)) for term in _squares_completed(form))
    form = simplify(tuple(_shorten_term(term, positive) for term in terms))
    if len(form) > 1:
        factored = simplify((_shorten_term(power(form, 1.0)[0], positive),))
        return factored if _size(factored) < _size(form) - 0.5 else form
    return form


def _size(form: Form) -> float:
    """The complexity without the coefficients, which are fitted afresh, and with fractions in brackets dearer."""
    size = complexity(form, free_cost=0.0)
    for base, exponent in (factor for term in form for factor in term.factors):
        if isinstance(base, Call) and base.name == GROUP and is_whole(exponent):
            fractions = sum(degree < 0 for inner in base.argument for _, degree in inner.factors)
            size += fractions * (2.0 if exponent < 0 else 1.5)
    return size


def _squares_completed(form: Form) -> Form:
    """Write a*p**2 + 2*a*k*p*q + a*k**2*q**2 as a*p**2*(1 + k*q/p)**2, where the numbers nearly agree."""
    for first, last in combinations(form, 2):
        if first.coefficient * last.coefficient <= 0 or len(form) < 3:
            continue
        halves = [Factor(base, exponent / 2) for base, exponent in first.factors + last.factors]
        (root,) = simplify((Term(1.0, tuple(halves)),))[:1]
        for middle in form:
            if middle.factors == root.factors and math.isclose(
                middle.coefficient**2, 4 * first.coefficient * last.coefficient, rel_tol=0.03
            ):
                inverse = tuple(Factor(base, -exponent) for base, exponent in first.factors)
                ratio = Term(Free(middle.coefficient / first.coefficient / 2), middle.factors + inverse)
                others = tuple(term for term in form if term not in (first, middle, last))
                return _squares_completed(simplify(others + multiply((first,), power((*ONE, ratio), 2.0))))
    return form


def _shorten_term(term: Term, positive: Collection[int]) -> Term:
    while True:
        shortest = min((term, *_with_factor_moved(term, positive)), key=lambda option: _size((option,)))
        if shortest is term:
            return term
        term = shortest


def _with_factor_moved(term: Term, positive: Collection[int]) -> Iterator[Term]:
    for index, (base, exponent) in enumerate(term.factors):
        if not isinstance(base, Call) or base.name != GROUP:
            continue
        products = [inner.factors for inner in base.argument if inner.factors]
        for moved in dict.fromkeys(products + [(factor,) for factors in products for factor in factors]):
            if all(
                not isinstance(degree, Free) and (is_whole(exponent) or inner in positive) for inner, degree in moved
            ):
                inverse = tuple(Factor(inner, -degree) for inner, degree in moved)
                inside = tuple(Term(number, factors + inverse) for number, factors in base.argument)
                outside = (Factor(inner, degree * exponent) for inner, degree in moved)
                factors = replaced(term.factors, index, Factor(Call(GROUP, inside), exponent), *outside)
                if len(result := simplify((Term(term.coefficient, factors),))) == 1:
                    yield result[0]


def normalize(form: Form) -> Form:
    """Scale each bracket so that one of its terms has the coefficient ±1: `x + K`, but `1 + A*exp(x)`."""
    terms = []
    for coefficient, factors in form:
        scaled = []
        for base, exponent in factors:
            if isinstance(base, Call):
                argument = normalize(base.argument)
                pivot = min(argument, key=_pivot_order)
                if base.name == GROUP and (size := abs(pivot.coefficient)):
                    if is_whole(exponent) and _reads_better_negated(argument, coefficient, exponent):
                        size = -size
                    argument = tuple(
                        Term((float if term is pivot else Free)(term.coefficient / size), term.factors)
                        for term in argument
                    )
                    coefficient = Free(coefficient * size ** float(exponent))
                base = Call(base.name, argument)
            scaled.append(Factor(base, exponent))
        terms.append(Term(coefficient, tuple(scaled)))
    return tuple(terms)


def _reads_better_negated(bracket: Form, coefficient: float, exponent: float) -> bool:
    signs = {term.coefficient < 0 for term in bracket}
    return signs == {True} or (len(signs) == 2 and coefficient < 0 and exponent % 2 == 1)


def _pivot_order(term: Term) -> tuple[bool, bool]:
    is_product = all(isinstance(base, int) and exponent > 0 for base, exponent in term.factors)
    return not is_product, not term.factors


def loosen(form: Form, sample: Sample, columns: Collection[int], bracketed: bool = False) -> Form:
    """Free the exponents of positive factors, and give each product the positive `columns` it lacks.

    Training can then slide from one monomial to another. One term of each bracket stays as it is, because the
    factors outside already do its work.
    """
    pivot = min(form, key=lambda term: isinstance(term.coefficient, Free)) if bracketed else None
    terms = []
    for term in form:
        factors = []
        for base, exponent in term.factors:
            if isinstance(base, Call):
                is_free = base.name == GROUP and sample.values(base.argument).min() > 0
                argument = loosen(base.argument, sample, columns, base.name == GROUP)
                needs_phase = base.name in ("sin", "cos") and all(inner.factors for inner in argument)
                base = Call(base.name, (*argument, Term(Free(0))) if needs_phase else argument)
            else:
                is_free = base in sample.positive and term is not pivot
            factors.append(Factor(base, Free(exponent) if is_free else exponent))
        if term is not pivot and (factors or bracketed):
            present = {base for base, _ in factors}
            factors += [Factor(column, Free(0)) for column in columns if column not in present]
        terms.append(Term(term.coefficient, tuple(factors)))
    return tuple(terms)
