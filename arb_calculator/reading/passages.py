"""The stretch of text that one reading depends on, and its lines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from arb_calculator.expressions import MAX_EXPRESSION_CHARS, MAX_NESTING, TOO_DEEP, TOO_LONG, Refusal
from arb_calculator.rules import Formula

from .chat import ChatFormat, Role
from .contexts import SENTENCE_CHARS, SIGHT_CHARS, is_in_language
from .labels import attach_labels
from .language import Language, NumberFormat
from .markup import normalise, plain_line
from .phrases import Found, pieces_of
from .scanner import Lexeme, scan
from .triggers import TURN_CHARS, Kind, Trigger

LOOKBACK_CHARS = MAX_EXPRESSION_CHARS + SIGHT_CHARS
NO_CALCULATION = "no calculation comes before the trigger"

_MOST_TURNS = 40
_HAS_NUMBER = re.compile(r"[0-9０-９¼-¾⅐-⅞π()]|\bpi\b|\be\b")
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
        lexemes = scan(text, passage.language, dict.fromkeys(passage.arities, "function"), start, self.latex)
        return pieces_of(attach_labels(lexemes, passage.language, bool(self.in_language)))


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

    @cached_property
    def text(self) -> str:
        return self.numbers.standard(normalise(self.original))

    @property
    def arities(self) -> Mapping[str, int]:
        return {formula.name: len(formula.parameters) for formula in self.formulas}

    def line(self, end: int) -> Line:
        """The line that ends at `end`."""
        start = self.text.rfind("\n", 0, end) + 1
        above = self.text[max(0, start - SIGHT_CHARS) : start]
        text, latex = plain_line(self.text[start:end], above[-SENTENCE_CHARS:])
        return Line(text, start, above, latex, is_in_language(above[-SENTENCE_CHARS:] + text, self.language))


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
    if trigger.kind == "reply":
        turns = (turn for turn in chat.turns(text, max(0, end - TURN_CHARS), end) if turn.role != "thinking")
        (role, own), *history = [
            (turn.role, text[turn.start : turn.end]) for turn in islice(turns, 1, _MOST_TURNS)
        ] or [("text", "")]
        if role != "user" or len(own) >= LOOKBACK_CHARS:
            raise Refusal("the user's turn is more than a calculation")
    else:
        if not _HAS_NUMBER.search(text, max(0, end - 150), end):
            raise Refusal(NO_CALCULATION)
        start = next(chat.turns(text, max(0, end - LOOKBACK_CHARS), end)).start
        own, history = text[start:end], [("text", text[max(0, end - SIGHT_CHARS) : start])]
    return Passage(trigger.kind, trigger.text, own, tuple(history), language, numbers, formulas)
