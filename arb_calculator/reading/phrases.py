"""Calculations in words. A line is reduced to an outline, such as "the sum of N and N", for templates to match.

In an outline, N is one operand and E a whole expression. In a template, `{a}` is an operand and `{list}` several.
"""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from arb_calculator.expressions import ADD, DIVIDE, MULTIPLY, Apply, Refusal

from .grammar import Parser, unaccounted
from .language import Language, Phrase
from .scanner import Lexeme, scan
from .units import Quantity, Terms

PLAIN = "arithmetic"  # the name of the rule for a calculation that needs no phrase

_SLOT = re.compile(r"\{([a-z]+)\}")
_SLOTS = {"list": "N(?:(?: , N)*(?: ,)? and N|(?: , N){2,})"}
_OVER_A_LIST = re.compile(r"(\w+)\(list\)")


class Found(NamedTuple):
    """A calculation in a line: the rule that read it, and the lexemes from its start to its end."""

    rule: str
    terms: Terms
    run: list[Lexeme]


def pieces_of(lexemes: list[Lexeme]) -> list[list[Lexeme]]:
    """Group the lexemes: each stretch of a calculation is one piece, and everything else a piece of its own."""
    opened: list[int] = []
    inside = [False] * len(lexemes)  # of a pair of brackets that holds no word
    for index, lexeme in enumerate(lexemes):
        if lexeme.kind == "open":
            opened.append(index)
        elif lexeme.kind == "close" and opened:
            first = opened.pop()
            inside[first : index + 1] = [True] * (index + 1 - first)
        elif lexeme.kind in ("word", "other"):
            opened.clear()
    pieces: list[list[Lexeme]] = []
    joins = False
    for lexeme, bracketed in zip(lexemes, inside, strict=True):
        if not bracketed and lexeme.kind in ("open", "close", "comma"):
            lexeme.kind = "other"
        if joins and is_calculation([lexeme]):
            pieces[-1].append(lexeme)
        else:
            pieces.append([lexeme])
        joins = is_calculation([lexeme])
    return pieces


def is_calculation(piece: list[Lexeme]) -> bool:
    return piece[0].kind not in ("word", "other")


class Outline:
    def __init__(self, pieces: list[list[Lexeme]], language: Language, arities: Mapping[str, int], latex: bool) -> None:
        self.pieces, self.language, self.arities, self.latex = pieces, language, arities, latex
        self.operands = [self._operand(piece) for piece in pieces]
        self.text = "".join(f"{self._letter(index)} " for index in range(len(pieces)))

    def _operand(self, piece: list[Lexeme]) -> Terms | None:
        try:
            return Parser(piece, self.arities, self.latex).operand() if is_calculation(piece) else None
        except Refusal:
            return None

    def _letter(self, index: int) -> str:
        piece = self.pieces[index]
        return (
            "N" if self.operands[index] else "E" if is_calculation(piece) else piece[0].text.lower().replace(" ", "_")
        )

    def read(self, match: re.Match[str]) -> Found:
        """The calculation in a match of a pattern that holds `any_phrase` or the group "plain"."""
        first, last = (self.text.count(" ", 0, place) for place in match.span("calculation"))
        run = [lexeme for piece in self.pieces[first:last] for lexeme in piece]
        name = next(name for name, text in match.groupdict().items() if text and name.startswith(("plain", "phrase")))
        if name == "plain":
            run = [lexeme for lexeme in run if lexeme.kind != "word"]
            return Found(PLAIN, Parser(run, self.arities, self.latex).expression(), run)
        phrase, template = _templates(self.language)[int(name.removeprefix("phrase"))]
        operands = [terms for terms in self.operands[first:last] if terms]
        return Found(phrase.name, _meaning(phrase, template, operands, self.language), run)

    def complaint(self, start: int) -> Refusal:
        """Names the first piece from `start` on that is no calculation, or else the first piece."""
        pieces = self.pieces[self.text.count(" ", 0, start) :]
        return unaccounted(next((piece[0].text for piece in pieces if not is_calculation(piece)), ""))


@cache
def _templates(language: Language) -> list[tuple[Phrase, str]]:
    return [(phrase, template) for phrase in language.phrases for template in phrase.templates]


def any_phrase(language: Language) -> str:
    """A pattern over outlines, with a group for each template."""
    return "|".join(
        f"(?P<phrase{index}>{_SLOT.sub(lambda slot: _SLOTS.get(slot[1], 'N'), template)} )"
        for index, (_, template) in enumerate(_templates(language))
    )


@cache
def _formula(formula: str, names: tuple[str, ...], language: Language) -> Terms:
    return Parser(scan(formula, language, dict.fromkeys(names, "name")), {}).expression()


def _meaning(phrase: Phrase, template: str, operands: list[Terms], language: Language) -> Terms:
    if over_a_list := _OVER_A_LIST.fullmatch(phrase.formula):
        return combine(over_a_list[1], operands)
    slots = dict(zip(_SLOT.findall(template), operands, strict=True))
    formula = _formula(phrase.formula, tuple(slots), language)
    return tuple(
        part for term in formula for part in (slots.get(term.name, [term]) if isinstance(term, Apply) else [term])
    )


def combine(operation: str, operands: list[Terms]) -> Terms:
    """The sum, product or mean of a list."""
    joiner = MULTIPLY if operation == "product" else ADD
    chain = (*operands[0], *(term for operand in operands[1:] for term in (*operand, joiner)))
    return (*chain, Quantity(Fraction(len(operands))), DIVIDE) if operation == "mean" else chain
