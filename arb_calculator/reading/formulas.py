"""Mounted formulas: text in the config, read by the block's own grammar."""

from collections.abc import Iterable
from functools import lru_cache

from arb_calculator.expressions import MAX_EXPRESSION_CHARS, Body, Refusal
from arb_calculator.rules import Formula

from .english.language import ENGLISH  # stored formulas must read the same under any language
from .grammar import Parser
from .language import classes_of
from .scanner import scan
from .units import NO_UNIT, without_units

MAX_BODY_CHARS = 5 * MAX_EXPRESSION_CHARS


def is_free_name(name: str) -> bool:
    """Whether the grammar gives a name no meaning of its own."""
    return [(lexeme.kind, lexeme.text) for lexeme in scan(name + "(", ENGLISH, {})] == [("word", name), ("open", "(")]


@lru_cache(maxsize=256)
def formula_body(formula: Formula) -> Body:
    if len(formula.body) > MAX_BODY_CHARS:
        raise Refusal(f"its body is longer than {MAX_BODY_CHARS:,} characters")
    lexemes = scan(formula.body, ENGLISH, dict.fromkeys(formula.parameters, "name"))
    for lexeme in lexemes:
        if lexeme.kind == "word" or lexeme.unit is not NO_UNIT:
            raise Refusal(f"its body has the unknown name {lexeme.text!r}")
    return Body(formula.parameters, without_units(Parser(lexemes, {}).expression()))


def check_formula(formula: Formula, mounted: Iterable[Formula] = ()) -> None:
    """Raise a ValueError that names the cause if the formula cannot be mounted beside these others."""
    name = formula.name
    if any(other.name == name for other in mounted):
        raise ValueError(f"a formula named {name!r} is already mounted")
    if (
        not classes_of(name, ENGLISH).isdisjoint(("reserved", "copula", "discourse"))
        or name in ("x", "X")
        or not is_free_name(name)
    ):
        raise ValueError(f"the name {name!r} clashes with a word that the block already reads")
    try:
        for parameter in formula.parameters:
            if not is_free_name(parameter):
                raise Refusal(f"the parameter {parameter!r} clashes with a function, a constant or an operator")
        formula_body(formula)
    except Refusal as refusal:
        raise ValueError(f"formula {name!r} cannot be mounted: {refusal}") from None
