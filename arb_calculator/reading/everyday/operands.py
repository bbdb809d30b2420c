"""Operands with more to them than a number and its unit: "5 feet 10 inches", "Revenue ($41,825.79)"."""

import re
from dataclasses import replace
from itertools import pairwise

from arb_calculator.expressions import ADD
from arb_calculator.reading.labels import is_year
from arb_calculator.reading.language import Language, classes_of
from arb_calculator.reading.scanner import BINARY, Lexeme
from arb_calculator.reading.units import Quantity

# n a word of a name, d a number, o an operator.
_NAMED = r"n{1,4}\(d\)"
_ALL_NAMED = re.compile(rf"(?<![o)]){_NAMED}(?:o{_NAMED})+(?![o(])")
_NO_NAME = ("reserved", "discourse", "copula", "link", "preposition", "per", "subject", "modal", "common", "negative")


def _family(lexeme: Lexeme) -> str:
    powers = lexeme.unit.powers
    return powers[0][0].family if lexeme.kind == "number" and len(powers) == 1 and powers[0][1] == 1 else ""


def name_scales(lexemes: list[Lexeme], language: Language) -> None:
    """In a question without arithmetic, the letter in "350F" or "20 degrees C" is no variable."""
    if any(lexeme.kind in BINARY and lexeme.spaced and lexeme.text != "-" for lexeme in lexemes):
        return
    for before, lexeme in pairwise(lexemes):
        measure = language.measures.get(before.text.lower())
        is_degrees = before.kind == "number" or (measure is not None and measure.family == "angle")
        if is_degrees and lexeme.kind == "word" and "°" + lexeme.text.lower() in language.measures:
            lexeme.text = "°" + lexeme.text.upper()


def join_compounds(lexemes: list[Lexeme]) -> list[Lexeme]:
    """Make one operand of amounts that follow each other in units of one kind."""
    joined = lexemes[:1]
    for lexeme in lexemes[1:]:
        last = joined[-1]
        if (
            lexeme.unit.powers
            and _family(lexeme) in ("length", "mass", "time")
            and _family(last) == _family(lexeme)
            and last.unit != lexeme.unit
        ):
            terms = (*(last.terms or [Quantity(last.value, last.unit)]), Quantity(lexeme.value, lexeme.unit), ADD)
            joined[-1] = replace(last, end=lexeme.end, terms=terms)
        else:
            joined.append(lexeme)
    return joined


def _letter(lexeme: Lexeme, language: Language) -> str:
    if lexeme.kind == "word":
        classes = classes_of(lexeme.text, language)
        is_name = (
            "word" in classes and (len(lexeme.text) > 2 or "determiner" in classes) and classes.isdisjoint(_NO_NAME)
        )
        return "n" if is_name else "o" if lexeme.text in language.everyday.between_names else "?"
    if lexeme.text == "(":
        return "(" if lexeme.spaced else "?"
    return "d" if lexeme.kind == "number" else "o" if lexeme.kind in BINARY else ")" if lexeme.text == ")" else "?"


def drop_names(lexemes: list[Lexeme], language: Language) -> list[Lexeme]:
    """Keep the numbers of a calculation whose operands are all named. A name must not be a function's."""
    if not any(lexeme.text == ")" for lexeme in lexemes[-4:]):
        return lexemes
    letters = "".join(_letter(lexeme, language) for lexeme in lexemes)
    if not (match := _ALL_NAMED.search(letters)):
        return lexemes
    plain: list[Lexeme] = []
    for operand in re.compile(_NAMED).finditer(letters, *match.span()):
        first, *_, name, _, number, close = [lexemes[operand.start()], *lexemes[operand.start() : operand.end()]]
        is_known = not classes_of(name.text, language).isdisjoint(("quantity", "plural", "numbering"))
        if not number.unit.powers and (is_year(number) or not is_known):
            return lexemes
        plain += [replace(number, start=first.start, end=close.end, spaced=True), *lexemes[operand.end() :][:1]]
    for sign in plain[1 : 2 * match[0].count("d") - 1 : 2]:
        sign.kind = language.everyday.between_names.get(sign.text, sign.kind)
    return [*lexemes[: match.start()], *plain[: 2 * match[0].count("d") - 1], *lexemes[match.end() :]]
