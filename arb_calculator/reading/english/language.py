"""The English tables as one value."""

from arb_calculator.reading.language import Language, words

from .boundaries import BOUNDARIES
from .contexts import CONTEXTS
from .everyday import EVERYDAY
from .measures import MEASURES, RATES
from .phrases import PHRASES, QUESTIONS
from .words import ANSWER_LABELS, CLASSES, EQUALS_WORDS, LEXEMES, SHAPES, VALUES

ENGLISH = Language(
    lexemes=LEXEMES,
    values=VALUES,
    percent="per ?cent",
    cents=r"\bcents?\b|¢",
    named_unit=r"(?:(?:\bin |\()(?P<unit>[a-z]+)\)?|(?<![0-9])%\)?|\bpercent(?:age)?(?: [a-z]+)?)"
    r"[ \0]*(?:[:=]|is)[ \0]*\Z",
    other_units=words("NM Nm Mm Mg mW Kib Mib Gib"),
    ordinal_power="(?:raised )?to the [0-9]{1,5}(?:st|nd|rd|th) power",
    measures=MEASURES,
    rates=RATES,
    classes=CLASSES,
    shapes=SHAPES,
    equals_words=EQUALS_WORDS,
    answer_labels=ANSWER_LABELS,
    questions=QUESTIONS,
    boundaries=BOUNDARIES,
    phrases=PHRASES,
    contexts=CONTEXTS,
    everyday=EVERYDAY,
)
