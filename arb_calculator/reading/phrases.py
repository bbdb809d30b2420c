"""Calculations in words. A line is reduced to an outline, such as "the sum of N and N", for templates to match.

In an outline one operand is N, or M if it is money, P a percentage and Q a measure. E is a whole expression, D a date
and T a clock time. A template names each of its slots, and `_SLOTS` says what a name takes.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from arb_calculator.expressions import Apply, Manner, Refusal

from .everyday.meanings import MEANINGS, Parts
from .grammar import Parser, unaccounted
from .language import Language, Phrase, classes_of
from .scanner import BINARY, SIGNS, Lexeme, scan
from .units import Quantity, Terms

PLAIN = "arithmetic"  # the name of the rule for a calculation that needs no phrase

_SLOT = re.compile(r"\{([a-z]+)\}")
_OPERAND = "[NMPQ]"
_SLOTS = {
    **dict.fromkeys(("a", "b"), _OPERAND),
    **dict.fromkeys(("amount", "other"), "[NMQ]"),
    **dict.fromkeys(("count", "divisor"), "N"),
    "rate": "P",
    "subtotal": "[NMQE]",
    "list": f"(?:: )?{_OPERAND}(?:(?: , {_OPERAND})*(?: ,)? and {_OPERAND}|(?: , {_OPERAND}){{2,}})",
}
# These hold words, which are checked once a template fits.
_WORD_SLOTS = {"unit": "[a-z°_/]+(?: [a-z°_/]+){0,3}?", "thing": "[a-z]+"}
_OVER_A_LIST = re.compile(r"(\w+)\(list\)")
_OWN_PIECES = {"word": "", "other": "", "date": "D", "clock": "T"}
_NO_THING = ("reserved", "measure", "common", "link", "preposition", "aside", "each", "qualifying")
_CHECKS = {"whole": 1, "positive": 1, "remainder": 2}  # operations that only a phrase's formula can call


class Found(NamedTuple):
    """A calculation in a line: the rule that read it, and the lexemes from its start to its end."""

    rule: str
    terms: Terms
    run: list[Lexeme]
    manner: Manner = Manner()
    place: str = "anywhere"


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
        elif lexeme.kind in _OWN_PIECES:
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
    return piece[0].kind not in _OWN_PIECES


def ends_in_share(piece: list[Lexeme]) -> bool:
    """Whether a piece is like "$80 + 10%", with an amount that is surely no percentage itself."""
    *amount, sign, rate = piece if len(piece) > 2 else piece * 3
    numbers = [lexeme for lexeme in amount if lexeme.kind == "number"]
    is_amount = any(number.unit.powers or number.value >= 2 or number.terms for number in numbers)
    is_added = sign.kind in ("add", "subtract") and rate.unit.percent
    return is_added and is_amount and not any(number.unit.percent for number in numbers)


def _counts_item(pieces: list[list[Lexeme]], index: int) -> bool:
    """Whether a piece such as "$4 + 2" stands between two items, each of which has the same word before its price."""
    later = [piece[0].text for piece in pieces[index + 1 : index + 6] if not is_calculation(piece)]
    return index > 1 and pieces[index - 1][0].text in later


def _apart(pieces: list[list[Lexeme]]) -> Iterator[list[Lexeme]]:
    """An operator that joins a piece to words or to a share is a piece of its own."""
    for index, piece in enumerate(pieces):
        first, last = piece[0], piece[-1]
        is_sign = first.kind == "subtract" and (len(piece) == 1 or not piece[1].spaced)
        if len(piece) > 1 and first.kind in BINARY and not is_sign and (index or first.text[0].isalpha()):
            yield [first]
            piece = piece[1:]
        if len(piece) == 3 and piece[0].unit.money and piece[1].kind == "add" and _counts_item(pieces, index):
            yield from ([lexeme] for lexeme in piece)  # a price, and the count of the next item
        elif len(piece) > 1 and (last.kind in BINARY or [lexeme.kind for lexeme in piece] == ["number"] * 2):
            yield from (piece[:-1], [last])
        else:
            yield from (piece[:-2], piece[-2:-1], piece[-1:]) if ends_in_share(piece) else (piece,)


class Outline:
    def __init__(self, pieces: list[list[Lexeme]], language: Language, arities: Mapping[str, int], latex: bool) -> None:
        self.pieces, self.language, self.arities, self.latex = list(_apart(pieces)), language, arities, latex
        self.letters = list(map(self._letter, self.pieces))
        self.text = "".join(f"{letter} " for letter in self.letters)

    def _letter(self, piece: list[Lexeme]) -> str:
        head = piece[0]
        if not is_calculation(piece) or (len(piece) == 1 and head.kind in (*BINARY, "function")):
            return _OWN_PIECES.get(head.kind) or SIGNS.get(head.kind) or head.text.lower().replace(" ", "_")
        try:
            units = [term.unit for term in self._terms(piece, "N") if isinstance(term, Quantity)]
        except Refusal:
            return "E"
        if any(unit.percent for unit in units):
            return "P" if len(units) == 1 or all(lexeme.kind == "number" for lexeme in piece) else "E"
        return "M" if any(unit.money for unit in units) else "Q" if any(unit.powers for unit in units) else "N"

    def _terms(self, piece: list[Lexeme], letter: str) -> Terms:
        parser = Parser(piece, self.arities, self.latex)
        return parser.expression() if letter == "E" else parser.operand() if letter in "NMPQ" else ()

    def _range(self, match: re.Match[str], group: str) -> slice:
        start, end = match.span(group)
        return slice(self.text.count(" ", 0, start), self.text.count(" ", 0, end - 1) + 1)

    def read(self, match: re.Match[str]) -> Found:
        """The calculation in a match of a pattern that holds `any_phrase` or the group "plain"."""
        run = [lexeme for piece in self.pieces[self._range(match, "calculation")] for lexeme in piece]
        groups = {name for name, text in match.groupdict().items() if text}
        if "plain" in groups:
            run = [lexeme for lexeme in run if lexeme.kind != "word"]
            return Found(PLAIN, Parser(run, self.arities, self.latex).expression(), run)
        index = next(name for name in groups if name.startswith("phrase")).removeprefix("phrase")
        phrase, template = _templates(self.language)[int(index)]
        inside = self._range(match, f"phrase{index}")
        pieces, letters = self.pieces[inside], self.letters[inside]
        unit = self.pieces[self._range(match, f"unit{index}")] if f"unit{index}" in groups else []
        thing = match[f"thing{index}"] if f"thing{index}" in groups else ""
        if thing and (len(thing) < 3 or not classes_of(thing, self.language).isdisjoint(_NO_THING)):
            raise unaccounted(thing)
        terms = list(map(self._terms, pieces, letters))
        parts = Parts(match[f"phrase{index}"], [p[0] for p in pieces], terms, [p[0] for p in unit], self.language)
        meaning, manner = _meaning(phrase, template, parts)
        return Found(phrase.name, meaning, run, manner, phrase.place)

    def complaint(self, start: int) -> Refusal:
        """Names the first piece from `start` on that is no calculation, or else the first piece."""
        pieces = self.pieces[self.text.count(" ", 0, start) :]
        return unaccounted(next((piece[0].text for piece in pieces if not is_calculation(piece)), ""))


@cache
def _templates(language: Language) -> list[tuple[Phrase, str]]:
    return [(phrase, template) for phrase in language.phrases for template in phrase.templates]


@cache
def phrase_words(language: Language) -> frozenset[str]:
    """Each word of a template, with and without the ending that it may have, as in "log(arithm)?"."""
    templates = " ".join(template for _, template in _templates(language))
    return frozenset(re.findall("[a-z]+", f"{templates} {templates.replace('(', '')}"))


def _pattern(template: str, index: int) -> str:
    def slot(match: re.Match[str]) -> str:
        return _SLOTS.get(match[1]) or f"(?P<{match[1]}{index}>{_WORD_SLOTS[match[1]]})"

    return _SLOT.sub(slot, re.sub(r"\((?!\?)", "(?:", template))


def any_phrase(language: Language, asked: bool) -> str:
    """A pattern over outlines, with a group for each template."""
    return "|".join(
        f"(?P<phrase{index}>{_pattern(template, index)} )"
        for index, (phrase, template) in enumerate(_templates(language))
        if asked or phrase.place != "question"
    )


@cache
def _formula(formula: str, names: tuple[str, ...], language: Language) -> Terms:
    lexemes = scan(formula, language, dict.fromkeys(names, "name") | dict.fromkeys((*_CHECKS, "factorial"), "function"))
    terms = Parser(lexemes, _CHECKS).expression()
    return tuple(
        term._replace(name=term.name.removesuffix("()")) if isinstance(term, Apply) else term for term in terms
    )


def _meaning(phrase: Phrase, template: str, parts: Parts) -> tuple[Terms, Manner]:
    if over_a_list := _OVER_A_LIST.fullmatch(phrase.formula):
        return MEANINGS[over_a_list[1]](parts)
    slots = dict(zip(filter(_SLOTS.__contains__, _SLOT.findall(template)), parts.operands, strict=True))
    formula = _formula(phrase.formula, tuple(slots), parts.language)
    filled = (slots.get(term.name, (term,)) if isinstance(term, Apply) else (term,) for term in formula)
    return tuple(part for terms in filled for part in terms), Manner()
