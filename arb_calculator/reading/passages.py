"""The stretch of text that one reading depends on, and its lines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from arb_calculator.expressions import MAX_EXPRESSION_CHARS, MAX_NESTING, MULTIPLY, TOO_DEEP, TOO_LONG, Refusal
from arb_calculator.rules import Formula

from .chat import ChatFormat, Role
from .contexts import SENTENCE_CHARS, SIGHT_CHARS, is_in_language
from .everyday.numerals import fold_numerals
from .everyday.operands import drop_names, join_compounds, name_scales
from .everyday.times import fold_times
from .labels import attach_labels
from .language import Language, NumberFormat, any_of
from .markup import normalise, plain_line
from .phrases import Found, pieces_of
from .scanner import LIST_FUNCTIONS, Lexeme, demote_words, scan
from .triggers import TABLE_CHARS, TURN_CHARS, Kind, Trigger
from .units import AS_PERCENT, Quantity, Terms

LOOKBACK_CHARS = MAX_EXPRESSION_CHARS + SIGHT_CHARS
NO_CALCULATION = "no calculation comes before the trigger"

_MOST_TURNS = 40
# No date, mixed number or word is in such a text, so it needs no search for them.
_ONLY_ARITHMETIC = re.compile(r"(?:[+*^()×÷$]|[0-9]{1,3}(?:[.,]?[0-9])*+(?! [0-9]|[-/][0-9]++[-/])|[-/ ])*+")
_NEW_CLAUSE = re.compile(r"[;\n]|[,.] \S+ \S+ \S+ \Z")
_VARIABLE_K = re.compile(r"k(?:(?<!\wk)|(?<=\b[0-9]k)|(?=[\^²]))(?![A-Za-z])")
_MANY_BRACKETS = re.compile(rf"[(\[{{]{{{MAX_NESTING + 1}}}")


class Line(NamedTuple):
    """A line without its markup, where it starts in its passage, and the text above it."""

    text: str
    start: int
    above: str
    latex: bool
    in_language: bool | None

    def pieces(self, passage: "Passage", start: int, end: int | None = None) -> list[list[Lexeme]]:
        text = self.text[:end]
        if len(text[len(text.rstrip("0123456789.,+-*/^()[]{}? ")) :].strip()) > MAX_EXPRESSION_CHARS:
            raise Refusal(TOO_LONG)
        if _MANY_BRACKETS.search(text, start):
            raise Refusal(TOO_DEEP)
        language, functions = passage.language, dict.fromkeys((*LIST_FUNCTIONS, *passage.arities), "function")
        lexemes = scan(text, language, functions, start, self.latex)
        if not _ONLY_ARITHMETIC.fullmatch(text, start):
            has_algebra = self.latex or _VARIABLE_K.search(self.above[-SENTENCE_CHARS:] + text) is not None
            lexemes = fold_numerals(
                fold_times(lexemes, text, language), text, language, passage.is_asked, not has_algebra
            )
        demote_words(lexemes, language)
        if passage.is_asked:
            name_scales(lexemes, language)
        lexemes = drop_names(join_compounds(attach_labels(lexemes, language, bool(self.in_language))), language)
        for lexeme in lexemes if passage.recalled and passage.recalled.terms else ():
            if passage.recalled and self.start + lexeme.start == passage.recalled.start:
                unit = (AS_PERCENT,) if lexeme.unit.percent else (Quantity(Fraction(1), lexeme.unit), MULTIPLY)
                lexeme.terms = (*passage.recalled.terms, *unit)
        return pieces_of(lexemes)


class Recalled(NamedTuple):
    """Where the last result stands in a follow-up, and its exact value if the digits may be rounded."""

    start: int
    terms: Terms = ()
    rule: str = ""  # that read it
    is_rounded: bool = False  # on purpose, so that the digits shown are its value


class Place(NamedTuple):
    """A calculation in its line. It is bare if nothing else is on that line, or a question asks for it."""

    line: Line
    found: Found
    boundary: str
    is_bare: bool
    features: frozenset[str]


@dataclass(frozen=True)
class Passage:
    """Equal passages read the same, so they serve as a cache's keys.

    Attributes:
        original: The turn's text up to the trigger or, for a reply, the user's turn.
        history: The turns before that one, the latest first, or for a statement their last characters.
    """

    kind: Kind
    trigger: str
    original: str
    history: tuple[tuple[Role, str], ...]
    language: Language
    numbers: NumberFormat
    formulas: tuple[Formula, ...]
    is_priced: bool = False  # a currency sign follows the trigger
    has_manner: bool = False
    recalled: Recalled | None = None

    @cached_property
    def text(self) -> str:
        return self.numbers.standard(normalise(self.original))

    @property
    def is_asked(self) -> bool:
        return self.kind in ("label", "reply")

    @property
    def arities(self) -> Mapping[str, int]:
        return {formula.name: len(formula.parameters) for formula in self.formulas}

    def line(self, end: int) -> Line:
        """The line that ends at `end`."""
        start = self.text.rfind("\n", 0, end) + 1
        above = self.text[max(0, start - SIGHT_CHARS) : start]
        text, latex = plain_line(self.text[start:end], above[-SENTENCE_CHARS:])
        return Line(text, start, above, latex, is_in_language(above[-SENTENCE_CHARS:] + text, self.language))


@cache
def _any_number(language: Language) -> re.Pattern[str]:
    """Matches up to the last sign of a calculation."""
    operators = any_of(spelling for spelling, kind in language.lexemes.items() if kind != "of")
    return re.compile(rf"(?s).*(?:[0-9０-９¼-¾⅐-⅞π()]|\b(?:pi|e|{operators})\b)")


def passage_before(
    text: str,
    trigger: Trigger,
    chat: ChatFormat,
    language: Language,
    numbers: NumberFormat,
    formulas: tuple[Formula, ...],
) -> Passage:
    """Raises a Refusal where a glance shows that there is no calculation."""
    end = trigger.start
    if trigger.kind in ("reply", "field"):
        reach = TABLE_CHARS if trigger.kind == "reply" else TURN_CHARS
        turns = (turn for turn in chat.turns(text, max(0, end - reach), end) if turn.role != "thinking")
        (_, own), *history = [(turn.role, chat.content(text, turn)) for turn in islice(turns, _MOST_TURNS)]
        if trigger.kind == "reply":
            (role, own), *history = history or [("text", "")]
            if role != "user":
                raise Refusal("the user's turn is more than a calculation")
    else:
        number = _any_number(language).match(text, max(0, end - 150), end)
        if not number or (trigger.kind == "word" and _NEW_CLAUSE.search(text, number.end(), end)):
            raise Refusal(NO_CALCULATION)
        reach = TABLE_CHARS if trigger.kind == "total" else LOOKBACK_CHARS
        start = next(chat.turns(text, max(0, end - reach), end)).start
        own, history = text[start:end], [("text", text[max(0, end - SIGHT_CHARS) : start])]
    return Passage(trigger.kind, trigger.text, own, tuple(history), language, numbers, formulas, bool(trigger.currency))
