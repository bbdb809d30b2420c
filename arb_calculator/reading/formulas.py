"""Mounted formulas: text in the config, read by the block's own grammar."""

from collections.abc import Iterable
from functools import lru_cache

from arb_calculator.computing.reals import OPERATIONS
from arb_calculator.expressions import MAX_EXPRESSION_CHARS, Expression, Refusal
from arb_calculator.rules import Formula

from .grammar import Parser
from .lexicon import ARITHMETIC_WORDS, CLAUSE_WORDS, OPERATORS
from .scanner import scan

MAX_BODY_CHARS = 5 * MAX_EXPRESSION_CHARS


def is_free_name(name: str) -> bool:
    """Whether the grammar gives a name no meaning of its own."""
    return [(lexeme.kind, lexeme.text) for lexeme in scan(name + "(", {})] == [("word", name), ("open", "(")]


@lru_cache(maxsize=256)
def formula_body(formula: Formula) -> Expression:
    if len(formula.body) > MAX_BODY_CHARS:
        raise Refusal(f"its body is longer than {MAX_BODY_CHARS:,} characters")
    for name in formula.parameters:
        if not is_free_name(name):
            raise Refusal(f"the parameter {name!r} clashes with a function, a constant or an operator")
    lexemes = scan(formula.body, dict.fromkeys(formula.parameters, "name"))
    for lexeme in lexemes:
        if lexeme.kind == "word" or lexeme.label:
            raise Refusal(f"its body has the unknown name {(lexeme.label or [lexeme.text])[-1]!r}")
    return Parser(lexemes, {}, radians=True).expression()


def check_formula(formula: Formula, mounted: Iterable[Formula] = ()) -> None:
    """Raise a ValueError that names the cause if the formula cannot be mounted beside these others."""
    name = formula.name
    if any(other.name == name for other in mounted):
        raise ValueError(f"a formula named {name!r} is already mounted")
    reserved = name in OPERATIONS or name in OPERATORS or name.lower() in ARITHMETIC_WORDS | CLAUSE_WORDS
    if reserved or name in ("x", "X") or not is_free_name(name):
        raise ValueError(f"the name {name!r} clashes with a word that the block already reads")
    try:
        formula_body(formula)
    except Refusal as refusal:
        raise ValueError(f"formula {name!r} cannot be mounted: {refusal}") from None
