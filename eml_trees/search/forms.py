"""Formulas as sums of products, the normal form in which the search edits and compares them.

A tree can spell one formula in many ways. Here `x*x/y` and `x**2/y` are the same value, so the search neither
fits a formula twice nor returns a clumsy spelling. Forms are never evaluated: they become trees for that.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import starmap
from typing import NamedTuple

GROUP = ""  # The name of the call that only brackets its argument.
_ODD_FUNCTIONS = frozenset({"sin", "tanh", "arctan", "arcsin"})
_EVEN_FUNCTIONS = frozenset({"cos", "abs"})


class Free(float):
    """A number that fitting may change. Sums and products that involve one are free too."""

    def __add__(self, other: float) -> "Free":
        return Free(float(self) + float(other))

    def __mul__(self, other: float) -> "Free":
        return Free(float(self) * float(other))

    __radd__ = __add__
    __rmul__ = __mul__


class Call(NamedTuple):
    name: str
    argument: "Form"


class Factor(NamedTuple):
    base: int | Call  # An integer is a column of the table.
    exponent: float


class Term(NamedTuple):
    coefficient: float
    factors: tuple[Factor, ...] = ()


Form = tuple[Term, ...]
Rebuild = Callable[[Form], Form]
ONE: Form = (Term(1.0),)


def variable(column: int) -> Form:
    return (Term(1.0, (Factor(column, 1.0),)),)


def call(name: str, argument: Form, exponent: float = 1.0) -> Form:
    return (Term(1.0, (Factor(Call(name, argument), exponent),)),)


def power(form: Form, exponent: float) -> Form:
    return call(GROUP, form, exponent)


def scale(form: Form, number: float) -> Form:
    return tuple(Term(term.coefficient * number, term.factors) for term in form)


def multiply(left: Form, right: Form) -> Form:
    """The product, with sums kept in brackets."""
    (first,), (second,) = (form if len(form) == 1 else power(form, 1.0) for form in (left, right))
    return (Term(first.coefficient * second.coefficient, first.factors + second.factors),)


def distribute(left: Form, right: Form) -> Form:
    """The product, multiplied out."""
    return tuple(multiply((first,), (second,))[0] for first in left for second in right)


def replaced(items: tuple, index: int, *new_items: object) -> tuple:
    return items[:index] + new_items + items[index + 1 :]


def sums_in(form: Form, rebuild: Rebuild = lambda form: form) -> Iterator[tuple[Form, Rebuild]]:
    """Yield every sum in the form, outermost first, with a function that puts another sum in its place."""
    yield form, rebuild

    def put(index: int, place: int, name: str, argument: Form) -> Form:
        coefficient, factors = form[index]
        factors = replaced(factors, place, Factor(Call(name, argument), factors[place].exponent))
        return rebuild(replaced(form, index, Term(coefficient, factors)))

    for index, term in enumerate(form):
        for place, (base, _) in enumerate(term.factors):
            if isinstance(base, Call):
                yield from sums_in(base.argument, partial(put, index, place, base.name))


def map_arguments(term: Term, change: Callable[[Call], Form]) -> Term:
    """The term with `change(call)` as the argument of each of its functions and brackets."""
    factors = (Factor(Call(b.name, change(b)) if isinstance(b, Call) else b, exponent) for b, exponent in term.factors)
    return Term(term.coefficient, tuple(factors))


def map_numbers(form: Form, change: Callable[[float, bool], float]) -> Form:
    """Apply `change(number, is_exponent)` to every coefficient and exponent, always in the same order."""

    def changed(base: int | Call, exponent: float) -> Factor:
        base = Call(base.name, map_numbers(base.argument, change)) if isinstance(base, Call) else base
        return Factor(base, change(exponent, True))

    return tuple(Term(change(number, False), tuple(starmap(changed, factors))) for number, factors in form)


def free_numbers(form: Form) -> list[tuple[Free, bool]]:
    """Each free number, and whether it is an exponent."""
    found = []

    def note(number: float, is_exponent: bool) -> float:
        if isinstance(number, Free):
            found.append((number, is_exponent))
        return number

    map_numbers(form, note)
    return found


def with_numbers(form: Form, numbers: list[float]) -> Form:
    """Put `numbers` in place of the free ones, in the order of `free_numbers`."""
    remaining = iter(numbers)
    return map_numbers(form, lambda number, _: next(remaining) if isinstance(number, Free) else number)


def unshared(form: Form) -> Form:
    """The form with a new object for each free number, since those are told apart by identity."""
    return map_numbers(form, lambda number, _: Free(number) if isinstance(number, Free) else number)


def release(form: Form, bracketed: bool = False) -> Form:
    """Free the coefficients, except one in each bracket, whose scale the coefficient outside already sets."""
    is_free = [isinstance(term.coefficient, Free) for term in form]
    pivot = is_free.index(min(is_free)) if bracketed else None
    terms = (map_arguments(term, lambda inner: release(inner.argument, inner.name == GROUP)) for term in form)
    return tuple(Term(float(c) if index == pivot else Free(c), factors) for index, (c, factors) in enumerate(terms))


def columns_in(form: Form) -> set[int]:
    terms = (term for inner, _ in sums_in(form) for term in inner)
    return {base for term in terms for base, _ in term.factors if isinstance(base, int)}


def is_whole(number: float) -> bool:
    return not isinstance(number, Free) and number % 1 == 0


def simplify(form: Form) -> Form:
    """Merge like terms and factors, drop zeros and needless brackets, and sort what is left."""
    coefficients: dict[tuple[Factor, ...], float] = {}
    for term in form:
        if not _is_zero(term.coefficient):
            for coefficient, factors in _simplify_term(term):
                coefficients[factors] = coefficients.get(factors, 0.0) + coefficient
    terms = (Term(number, factors) for factors, number in coefficients.items() if not _is_zero(number))
    return tuple(sorted(terms, key=_term_order))


def _is_zero(number: float) -> bool:
    return number == 0 and not isinstance(number, Free)


def _term_order(term: Term) -> tuple:
    return not term.factors, [_factor_order(factor) for factor in term.factors]


def _factor_order(factor: Factor) -> tuple:
    base, exponent = factor
    if isinstance(base, int):
        return 0, base, -exponent
    return 1, base.name, [_term_order(term) for term in base.argument], -exponent


def _raised(number: float, exponent: float) -> float:
    value = math.pow(number, exponent)
    return Free(value) if isinstance(number, Free) else value


def _simplify_term(term: Term) -> Form:
    coefficient, pending = term.coefficient, list(term.factors)
    exponents: dict[int | Call, float] = {}
    exponential: Form = ()
    for base, exponent in pending:
        if _is_zero(exponent):
            continue
        if isinstance(base, Call):
            name, argument = base.name, simplify(base.argument)
            if name == "exp":
                exponential += scale(argument, exponent)
                continue
            if not any(inner.factors for inner in argument):
                # The coefficient is always fitted again, and absorbs a constant factor.
                coefficient = Free(coefficient)
                continue
            match name, argument:
                case "log", (Term(size, (Factor(Call("exp", logarithm), 1.0),)),) if size > 0:
                    name, argument = GROUP, simplify((*logarithm, Term(Free(math.log(size)))))
            if name == GROUP and len(argument) == 1 and (is_whole(exponent) or argument[0].coefficient > 0):
                coefficient *= _raised(argument[0].coefficient, exponent)
                pending += [Factor(inner, degree * exponent) for inner, degree in argument[0].factors]
                continue
            base, sign = _oriented(name, argument, exponent)
            coefficient *= _raised(sign, exponent)
        exponents[base] = exponents.get(base, 0.0) + exponent
    factors = [Factor(base, exponent) for base, exponent in exponents.items() if not _is_zero(exponent)]

    kept: Form = ()
    for inner in simplify(exponential) if exponential else ():
        match inner.factors:
            case ():
                coefficient *= Free(math.exp(inner.coefficient))
            case (Factor(Call("log", argument), 1.0),):
                rest = tuple(other for other in simplify(exponential) if other != inner)
                outside = (*factors, Factor(Call(GROUP, argument), inner.coefficient))
                return _simplify_term(Term(coefficient, (*outside, Factor(Call("exp", rest), 1.0))))
            case _:
                kept += (inner,)
    if kept:
        factors.append(Factor(Call("exp", kept), 1.0))

    match factors:
        case [Factor(Call("", argument), 1.0 as exponent)] if is_whole(exponent):
            return scale(argument, coefficient)
    return (Term(coefficient, tuple(sorted(factors, key=_factor_order))),)


def _oriented(name: str, argument: Form, exponent: float) -> tuple[Call, float]:
    """Give a symmetric function a positive first coefficient and a wave its least phase. Returns the sign."""
    if not is_whole(exponent):
        return Call(name, argument), 1.0
    sign = 1.0
    if argument[0].coefficient < 0 and name in _ODD_FUNCTIONS | _EVEN_FUNCTIONS:
        argument, sign = scale(argument, -1.0), -1.0 if name in _ODD_FUNCTIONS else 1.0
    if name in ("sin", "cos") and not argument[-1].factors:
        turns = round(argument[-1].coefficient / (math.pi / 2))
        argument = (*argument[:-1], Term(argument[-1].coefficient + -turns * math.pi / 2))
        half_turns, is_cosine = divmod(turns + (name == "cos"), 2)
        name, sign = "cos" if is_cosine else "sin", -sign if half_turns % 2 else sign
    return Call(name, argument), sign
