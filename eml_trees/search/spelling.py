"""Spell a form as the tree that a person would write."""

import math
from functools import reduce

from ..builders import const, mul, number, sqrt, var
from ..nodes import Node, apply
from .forms import GROUP, Call, Factor, Form, Free, Term, is_whole, scale
from .numbers import as_round


def to_tree(form: Form, constants: dict[int, Node] | None = None, as_products: bool = False) -> Node:
    """Free numbers become trainable constants and the others fixed numbers.

    `constants` collects each free number's node under the number's `id`. Then a constant also keeps its sign,
    where `a - 2*b` would otherwise be written for `a + (-2)*b`.
    """

    def leaf(value: float) -> Node:
        if not isinstance(value, Free):
            return number(value)
        return const(value) if constants is None else constants.setdefault(id(value), const(value))

    def shows_minus(value: float) -> bool:
        return value < 0 and (constants is None or not isinstance(value, Free))

    def spell_sum(form: Form) -> Node:
        first, *rest = sorted(form, key=lambda term: shows_minus(term.coefficient)) or [Term(0.0)]
        total = spell_term(first)
        for term in rest:
            is_negative = shows_minus(term.coefficient)
            total = total - spell_term(*scale((term,), -1.0)) if is_negative else total + spell_term(term)
        return total

    def spell_term(term: Term) -> Node:
        above, below = _spell_round(term.coefficient) or ([leaf(term.coefficient)], [])
        for base, exponent in term.factors:
            if shows_minus(exponent):
                below.append(spell_factor(base, exponent * -1.0))
            else:
                above.append(spell_factor(base, exponent))
        above = above or [number(1)]
        if term.coefficient < 0 and as_round(term.coefficient):
            above[0] = number(-above[0].value) if above[0].value % 1 == 0 < above[0].value else -above[0]
        return reduce(mul, above) / reduce(mul, below) if below else reduce(mul, above)

    def spell_factor(base: int | Call, exponent: float) -> Node:
        node = var(base) if isinstance(base, int) else spell_call(base)
        if isinstance(exponent, Free):
            return node ** leaf(exponent)
        if as_products and exponent >= 1 and is_whole(2 * exponent):
            return reduce(mul, [node] * int(exponent) + [sqrt(node)] * (exponent % 1 > 0))
        if exponent in (1 / 3, 2 / 3):
            return node ** (number(round(3 * exponent)) / 3)
        return node if exponent == 1 else sqrt(node) if exponent == 0.5 else node**exponent

    def spell_call(base: Call) -> Node:
        match base:
            case Call("exp", (Term(coefficient, (*others, Factor(Call("log", argument), 1.0 as one))),)) if (
                others and is_whole(one)
            ):
                return spell_sum(argument) ** spell_term(Term(coefficient, tuple(others)))
        argument_tree = spell_sum(base.argument)
        return argument_tree if base.name == GROUP else apply(base.name, argument_tree)

    return spell_sum(form)


def _spell_round(value: float) -> tuple[list[Node], list[Node]] | None:
    """The factors above and below the fraction bar of a round number's magnitude."""
    found = as_round(value)
    if found is None:
        return None
    if found.denominator in (5, 10, 20, 25) and found.numerator > 1 and not (found.pi_power or found.is_root):
        return [number(found.value)], []  # 3.7 reads better than 37/10
    pi = number(math.pi) ** 2 if abs(found.pi_power) == 2 else number(math.pi)
    above = [number(found.numerator)] * (found.numerator > 1) + [pi] * (found.pi_power > 0)
    below = [number(found.denominator)] * (found.denominator > 1) + [pi] * (found.pi_power < 0)
    if not found.is_root:
        return above, below
    if above and below:
        return [sqrt(reduce(mul, above) / reduce(mul, below))], []
    return ([sqrt(reduce(mul, above))], []) if above else ([], [sqrt(reduce(mul, below))])
