"""What a calculation that is well formed and well bounded may still be instead: see each language's `Context` rules."""

import re
from fractions import Fraction
from functools import cache

from arb_calculator.expressions import DIVIDE, MULTIPLY, PI, POWER, Apply, Refusal, fold

from .language import Context, Language, classes_of
from .phrases import Found
from .scanner import INVERSE_TRIGONOMETRIC, TRIGONOMETRIC
from .units import Quantity, Terms, Unit

SIGHT_CHARS = 1200
SENTENCE_CHARS = 300

_FACTORS = (7, 12, 16, 24, 60, 100, 1000, 3600)
# A sentence goes on over a line that ends in a colon.
_SENTENCE_START = re.compile(r".*(?:[.?!] |(?<![:\n])\n|\|>)", re.DOTALL)
_ONLY_LETTERS = bytes(code if chr(code) in "abcdefghijklmnopqrstuvwxyz" else 32 for code in range(256))
_WORD = re.compile(r"(?<![\\\w])[^\W\d]{2,}+(?!\()")
_READS_OTHERWISE_ABROAD = re.compile(r"(?<![0-9.,])[1-9][0-9]{0,2}[.,][0-9]{3}(?![0-9]|[.,][0-9])")


def is_in_language(text: str, language: Language) -> bool | None:
    """Whether the last words of a text are in the language, or None if it has no words."""
    found = _WORD.findall(text, max(0, len(text) - SENTENCE_CHARS))[-12:]
    known = sum(not classes_of(word, language).isdisjoint(("known", "participle")) for word in found)
    return 4 * known > len(found) if found else None


def check_number_format(written: str, in_language: bool | None, earlier: str, language: Language) -> None:
    """Where its own text has no words, the earlier turns show the language."""
    if in_language is not True and (number := _READS_OTHERWISE_ABROAD.search(written)):
        said = _WORD.findall(re.sub(r"<[^>]*>\w*", "", earlier)) if in_language is None else []
        if len(said) > 2 and all("known" not in classes_of(word, language) for word in said):
            in_language = False
        before_a_sign = written[number.end() :].lstrip().startswith("€") or written[: number.start()].endswith("€")
        if in_language is False or before_a_sign:
            raise Refusal(f"in another language {number[0]!r} is another number")


@cache
def _compiled(context: Context) -> tuple[re.Pattern[str], frozenset[bytes]]:
    return re.compile(context.pattern, re.DOTALL), frozenset(cue.encode() for cue in context.cues)


def check_contexts(sight: str, features: set[str], language: Language) -> None:
    """Refuse if a context of the language applies to the calculation with which `sight` ends."""
    sight = sight[-SIGHT_CHARS:].lower()
    start = _SENTENCE_START.match(sight, max(0, len(sight) - SENTENCE_CHARS))
    scopes = {"sight": sight, "sentence": sight[start.end() if start else -SENTENCE_CHARS :]}
    scopes["line"] = sight[sight.rfind("\n") + 1 :]
    seen = set(sight.encode(errors="replace").translate(_ONLY_LETTERS).split())
    for context in language.contexts:
        if context.affects and context.affects.isdisjoint(features):
            continue
        pattern, cues = _compiled(context)
        if not (cues and cues.isdisjoint(seen)) and pattern.search(scopes[context.scope]):
            raise Refusal(f"the context is {context.name}")


def check_named_unit(before: str, terms: Terms, unit: Unit, language: Language) -> None:
    """After "Total in kg =" the result must be in that unit, if the operands have any."""
    if not (named := re.search(language.named_unit, before[-60:].lower())):
        return
    quantities = [term for term in terms if isinstance(term, Quantity)]
    if not named["unit"]:
        differs = not unit.percent and DIVIDE in terms and all(number.value != 100 for number in quantities)
    else:
        measure = language.measures.get(named["unit"])
        # A plain factor may be the one that converts.
        converts = any(not number.unit.powers and number.value in _FACTORS for number in quantities)
        differs = bool(measure and unit.powers and measure not in dict(unit.powers) and not converts)
    if differs:
        raise Refusal(f"the result is wanted in {named['unit'] or '%'}")


def in_radians(terms: Terms, features: set[str]) -> Terms:
    """Convert the angles. One without a unit is in radians only if it has π or is small."""

    def on_apply(name: str, operands: list[Terms]) -> Terms:
        inside = [term for operand in operands for term in operand]
        if name in TRIGONOMETRIC:
            numbers = [term for term in inside if isinstance(term, Quantity)]
            angles = {measure.name for number in numbers for measure, _ in number.unit.powers}
            if not angles and PI not in inside:
                features.add("bare angle")
                if any(n.value > (3 if n.value.denominator == 1 else Fraction(63, 10)) for n in numbers):
                    raise Refusal("a large angle without a unit may be meant in degrees")
            if angles <= {"°", "radian"}:
                inside = [part for term in inside for part in _plain_angle(term)]
        return (*inside, Apply(name, len(operands)))

    return fold(terms, lambda quantity: (quantity,), on_apply)


def _plain_angle(term: Quantity | Apply) -> Terms:
    if isinstance(term, Apply) or not term.unit.powers:
        return (term,)
    return (Quantity(term.value / 180), PI, MULTIPLY) if term.unit.powers[0][0].name == "°" else (Quantity(term.value),)


def features_of(found: Found, latex: bool, alone: bool) -> set[str]:
    """The operations of a calculation, and what else about it a context can change."""
    terms = found.terms
    features = {term.name for term in terms if isinstance(term, Apply)}
    numbers = [term.value for term in terms if isinstance(term, Quantity)]
    if "divide" in features and all(number.denominator == 1 for number in numbers):
        pairs = (terms[index - 2 : index] for index, term in enumerate(terms) if term == DIVIDE)
        even = (
            isinstance(a, Quantity) and isinstance(b, Quantity) and b.value and not a.value % b.value for a, b in pairs
        )
        features |= set() if all(even) else {"whole division"}
    if POWER.name in features and not latex and any(lexeme.text == "^" for lexeme in found.run):
        features.add("caret")
        if not alone and any(lexeme.text == "^" and lexeme.spaced for lexeme in found.run):
            raise Refusal("a caret between spaces may be a program's exclusive or")
    if not any(lexeme.text.strip("01") for lexeme in found.run if lexeme.kind == "number"):
        features.add("bits")
    if (
        len(terms) == 3
        and terms[2] == MULTIPLY
        and all(isinstance(term, Quantity) and term.unit.powers for term in terms[:2])
    ):
        features.add("two measures")
    if not features.isdisjoint(INVERSE_TRIGONOMETRIC):
        features.add("bare angle")
    if "e" in features and not alone and features.isdisjoint(("power", "ln")):
        raise Refusal("e may be a variable")
    return features
