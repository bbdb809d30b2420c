"""A passage → the calculation that it asks for, and the form that its writer would give the answer."""

import re

from arb_calculator.expressions import (
    MAX_EXPRESSION_CHARS,
    NEGATE,
    TOO_LONG,
    Calculation,
    Form,
    Refusal,
)

from .contexts import SENTENCE_CHARS, SIGHT_CHARS, check_contexts, check_number_format, features_of, in_radians
from .language import classes_of
from .passages import LOOKBACK_CHARS, Passage, Place
from .phrases import PLAIN
from .questions import read_question
from .scanner import CURRENCY_SIGNS, TRIGONOMETRIC
from .statements import read_statement
from .units import NO_UNIT, Quantity, Unit, unit_of, without_units

_ARITHMETIC = {"add", "subtract", "multiply", "divide", "negate", "power"}
_SOURCE_CONTRACT = re.compile(r"([0-9]++) *+([-+*/]) *+([0-9]++)")
_FRACTION = re.compile(r"(?<![0-9./])[0-9]{1,2}/[0-9]{1,2}(?![0-9./])|\\[dt]?frac\{[0-9]++\}\{[0-9]++\}")
_SCIENTIFIC = re.compile(r"(?:[×x*·]|\\times|\\cdot) ?10 ?[\^⁻⁰¹²³⁴-⁹]|[0-9][eE]")
_PRICE = re.compile(rf"[{CURRENCY_SIGNS}] ?\.?[0-9]")
# Earlier examples, and at most one line of words without a number, such as a title.
_ONLY_EXAMPLES = re.compile(r"\s*+(?:[^\n0-9]{1,80}\n)?[-+*/×÷^=().,0-9\s]*+")


def _check_source_contract(written: str) -> None:
    match = _SOURCE_CONTRACT.fullmatch(written)
    if not match:
        raise Refusal("the strict contract reads only two non-negative integers, one of + - * / and '='")
    left, sign, right = int(match[1]), match[2], int(match[3])
    if (sign == "-" and left < right) or (sign == "/" and right and left % right):
        raise Refusal("the strict contract has no negative difference and no inexact division")


def _is_in_fractions(written: str) -> bool:
    """Whether the writer calculates in fractions, as in `1/2 + 1/3`, and does not just divide."""
    rest, count = _FRACTION.subn("", written)
    spaced = re.search(r" [-+*×x÷/] |\\(?:times|cdot|div)", rest) is not None
    return count > 0 and (spaced or (not re.search("[0-9]", rest) and (count > 1 or "frac" in written)))


def _wants_decimals(passage: Passage, place: Place, written: str, features: set[str], alone: bool) -> bool:
    """Whether a value that does not end belongs here in decimals, and not as a fraction, a root or a power of ten."""
    hedges = any("hedge" in classes_of(word, passage.language) for word in passage.trigger.split())
    is_fitted = any(feature.endswith("()") for feature in features)  # a mounted formula has no exact form
    if passage.kind in ("label", "reply") or passage.trigger in ("≈", r"\approx") or hedges or is_fitted:
        return True
    is_rational = features.isdisjoint({"π", "sqrt", "cbrt", "root"} | TRIGONOMETRIC)
    if not alone and (_SCIENTIFIC.search(written) or (place.line.latex and not is_rational)):
        return False
    if any(lexeme.unit is not NO_UNIT or "." in lexeme.text for lexeme in place.found.run):
        return alone or is_rational or "°" not in written
    if is_rational and _is_in_fractions(written):
        return False
    return alone or (place.is_bare and not place.line.latex and is_rational and not _FRACTION.search(written))


def _form(passage: Passage, place: Place, unit: Unit, features: set[str], alone: bool, strict: bool) -> Form:
    line, run = place.line, place.found.run
    written, near = line.text[run[0].start : run[-1].end], (line.above + line.text)[-SENTENCE_CHARS:]
    asked = passage.kind in ("label", "reply")
    spaced = passage.kind != "reply" and (passage.kind != "sign" or passage.text[-1] in " \n&")
    signs = [lexeme.text for lexeme in run if lexeme.kind == "number" and lexeme.text.lstrip("\\")[0] == unit.money]
    # A lone dollar sign before whole numbers may as well open a formula.
    shape = r"\$(?:[-+ 0-9]+|[-+*0-9()eπ]+)" if alone else r"\$[-+*/ 0-9()eπ]+"
    may_be_latex = not asked and re.fullmatch(shape, written) and len(_PRICE.findall(near)) == 1
    has_words = place.found.rule != PLAIN or (
        re.search("[a-wyz]{2}", written) and not features - _ARITHMETIC - {"bits"}
    )
    # After prices, whether the answer has a currency sign is the model's choice.
    is_free = (line.latex and not alone) or (has_words and not line.latex) or (_PRICE.search(near) and not signs)
    return Form(
        forced=bool(strict or asked or (passage.kind == "sign" and place.is_bare and not is_free)),
        decimal_wanted=_wants_decimals(passage, place, written, features, alone),
        spaced=spaced,
        grouped=any(lexeme.kind == "number" and re.search("[0-9],[0-9]", lexeme.text) for lexeme in run),
        latex=line.latex,
        percent=unit.percent,
        money="" if may_be_latex else unit.money,
        signed=bool(signs) and not (line.latex or may_be_latex),
        priceless=unit.priceless,
        mentions_cents=re.search(passage.language.cents, near) is not None,
    )


def read(passage: Passage, strict: bool = False) -> Calculation:
    """Raises a Refusal that names the first thing for which no rule accounts."""
    place = read_question(passage) if passage.kind in ("label", "reply") else read_statement(passage)
    line, (rule, terms, run) = place.line, place.found
    start, end = line.start + run[0].start, line.start + run[-1].end
    if end - start > MAX_EXPRESSION_CHARS or (len(passage.text) == LOOKBACK_CHARS and start < SIGHT_CHARS // 2):
        raise Refusal(TOO_LONG)
    if all(isinstance(term, Quantity) or term == NEGATE or (not term.arity and term.name in "πe") for term in terms):
        raise Refusal("a number alone is not a calculation")
    if strict:
        _check_source_contract(passage.original[start:end] if passage.trigger == "=" else "")

    alone = place.is_bare and _ONLY_EXAMPLES.fullmatch(line.above) is not None
    features = features_of(place.found, line.latex, alone or passage.kind in ("label", "reply")) | place.features
    if not features.isdisjoint(TRIGONOMETRIC):
        terms = in_radians(terms, features)
    check_number_format(passage.text[start:end], line.in_language)
    earlier = "".join(f"{text[-SIGHT_CHARS:]}\n" for _, text in reversed(passage.history[:4]) if text)
    check_contexts(earlier + passage.text[:end], features, passage.language)

    form = _form(passage, place, unit_of(terms), features, alone, strict)
    return Calculation(passage.original[start:end], f"{rule}; {place.boundary}", without_units(terms), form)
