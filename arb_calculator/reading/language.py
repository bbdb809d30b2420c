"""What a language supplies to the reader: its words, and its named rules with their examples."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from .everyday.wording import Everyday


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def phrases(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split(","))


def any_of(spellings: Iterable[str]) -> str:
    """A pattern for the longest of some spellings."""
    return "|".join(map(re.escape, sorted(spellings, key=lambda spelling: (-len(spelling), spelling))))


class Measure(NamedTuple):
    name: str
    family: str


class Boundary(NamedTuple):
    """A place where a calculation may start.

    Attributes:
        patterns: The tokens that come just before it. `a|b` is a token of either class, and `!a|b` one of neither.
        signed: A minus sign after it is the first number's own.
        subject: What follows it is the whole subject of a verb such as "is".
        names: A whole number after it may name a thing, as in "the room 12 - $80 + $5".
    """

    name: str
    patterns: tuple[str, ...]
    examples: Mapping[str, str]
    signed: bool = False
    subject: bool = False
    names: bool = False


class Phrase(NamedTuple):
    """A calculation in words.

    Attributes:
        templates: Patterns for its words, with slots for operands: see `phrases.py`.
        formula: Its meaning, in the block's grammar and the slots' names, or `name(list)`: see `meanings.py`.
        place: Some are read only where a question asks for them, and some after other numbers only as a subject.
    """

    name: str
    templates: tuple[str, ...]
    formula: str
    examples: Mapping[str, str]
    place: Literal["anywhere", "subject", "question"] = "anywhere"


class Context(NamedTuple):
    """Text nearby that changes what a calculation means.

    Attributes:
        scope: Where `pattern` is looked for, in lower case: the calculation's line or sentence, or all in sight.
        cues: Words of which a match needs one. They spare most searches.
        affects: The features that it changes: see `features_of`. If empty, it changes any calculation.
    """

    name: str
    scope: Literal["line", "sentence", "sight"]
    pattern: str
    examples: tuple[str, ...]
    cues: frozenset[str] = frozenset()
    affects: frozenset[str] = frozenset()


class Questions(NamedTuple):
    """Patterns for the words around a calculation that is asked for, and for an assistant's own questions."""

    label: str
    courtesy: str
    request: str
    about: str  # a request, or none, that could also ask about a thing
    article: str
    closing: str
    equals: str  # a closing that asks for the result
    asks: str
    offers_help: str


@dataclass(frozen=True, eq=False)
class Language:
    """The reader's logic names no word of any language. It takes them from here.

    Attributes:
        lexemes: The kind of each word or phrase that is part of a calculation.
        named_unit: Ends a label such as "Total in kg =".
        other_units: Spellings that differ from a known unit's only in case.
        values: The numbers that words such as "squared" stand for.
        classes: Words by class, as boundaries and labels name them. A "reserved" word has a meaning in arithmetic.
        shapes: Classes that an unreserved word has by its spelling.
    """

    lexemes: Mapping[str, str]
    values: Mapping[str, int]
    percent: str
    cents: str
    named_unit: str
    other_units: frozenset[str]
    ordinal_power: str
    measures: Mapping[str, Measure]
    rates: Mapping[str, tuple[str, str]]
    classes: Mapping[str, frozenset[str]]
    shapes: Mapping[str, str]
    equals_words: tuple[str, ...]
    answer_labels: tuple[str, ...]
    questions: Questions
    boundaries: tuple[Boundary, ...]
    phrases: tuple[Phrase, ...]
    contexts: tuple[Context, ...]
    everyday: Everyday


@lru_cache(maxsize=8192)
def classes_of(word: str, language: Language) -> frozenset[str]:
    """A word's classes. "known" says that the language lists it."""
    lower = word.lower()
    classes = {name for name, members in language.classes.items() if lower in members}
    classes |= {"measure"} if lower in language.measures or lower in language.rates else set()
    classes |= {"known"} if classes else set()
    if "reserved" not in classes:
        classes |= {name for name, shape in language.shapes.items() if re.fullmatch(shape, word)}
    return frozenset(classes | {"plain"} if "word" in classes and "measure" not in classes else classes)


@dataclass(frozen=True)
class NumberFormat:
    """How digits are grouped, and what marks the decimals."""

    point: str = "."
    group: str = ","

    def standard(self, text: str) -> str:
        """`text`, of the same length, with its numbers in the default format."""
        if self.point == ".":
            return text
        marks = {self.point: ".", self.group: ","}
        return re.sub(rf"(?<=[0-9])(?:{any_of(marks)})(?=[0-9])", lambda mark: marks[mark[0]], text)
