"""The form that a calculation's writer would give its answer."""

import re

from arb_calculator.expressions import Form, Manner

from .contexts import SENTENCE_CHARS
from .language import classes_of
from .passages import Passage, Place
from .phrases import PLAIN
from .scanner import CURRENCY_SIGNS, TRIGONOMETRIC, Lexeme
from .units import NO_UNIT, Unit

_NO_FUNCTION = {"add", "subtract", "multiply", "divide", "negate", "power", "bits", "caret", "whole division", PLAIN}
_UNIT_WORDS = re.compile(r" ?[A-Za-z°²³/][A-Za-z°²³/ ]{0,20}")
_FRACTION = re.compile(r"(?<![0-9./])[0-9]{1,2}/[0-9]{1,2}(?![0-9./])|\\[dt]?frac\{[0-9]++\}\{[0-9]++\}")
_SCIENTIFIC = re.compile(r"(?:[×x*·]|\\times|\\cdot) ?10 ?[\^⁻⁰¹²³⁴-⁹]|[0-9][eE]")
_PRICE = re.compile(rf"[{CURRENCY_SIGNS}] ?\.?[0-9]")


def _is_in_fractions(written: str) -> bool:
    """Whether the writer calculates in fractions, as in `1/2 + 1/3`, and does not just divide."""
    rest, count = _FRACTION.subn("", written)
    spaced = re.search(r" [-+*×x÷/] |\\(?:times|cdot|div)", rest) is not None
    return count > 0 and (spaced or (not re.search("[0-9]", rest) and (count > 1 or "frac" in written)))


def _wants_decimals(passage: Passage, place: Place, written: str, features: set[str], alone: bool) -> bool:
    """Whether a value that does not end belongs here in decimals, and not as a fraction, a root or a power of ten."""
    hedges = any("hedge" in classes_of(word, passage.language) for word in passage.trigger.split())
    is_fitted = any(feature.endswith("()") for feature in features)  # a mounted formula has no exact form
    if passage.is_asked or passage.trigger in ("≈", r"\approx") or hedges or is_fitted:
        return True
    is_rational = features.isdisjoint({"π", "sqrt", "cbrt", "root"} | TRIGONOMETRIC)
    if not alone and (_SCIENTIFIC.search(written) or (place.line.latex and not is_rational)):
        return False
    # Things that are only counted may be divided with a remainder.
    if any(lexeme.unit.powers or lexeme.unit.percent or "." in lexeme.text for lexeme in place.found.run):
        return alone or is_rational or "°" not in written
    if is_rational and _is_in_fractions(written):
        return False
    return alone or (place.is_bare and not place.line.latex and is_rational and not _FRACTION.search(written))


def _places(number: Lexeme) -> int:
    """Its decimal places as written or, after a scale or a percent sign, as they come out."""
    if number.text.isdigit():
        return 0
    written = re.search(r"\.([0-9]+)", number.text)
    needed = next((places for places in range(40) if (number.value * 10**places).denominator == 1), 0)
    return needed if number.is_scaled or not written else max(needed, len(written[1]) * (not number.unit.percent))


def _unit_text(numbers: list[Lexeme], unit: Unit) -> str:
    """The result's unit, in the words of an operand that has the same one."""
    labels = [number.label for number in numbers if set(number.unit.powers) == set(unit.powers)]
    label = max(filter(_UNIT_WORDS.fullmatch, labels), key=len, default="") if unit.powers else ""
    return label if label[:1] in " °" else " " + label


def form_of(passage: Passage, place: Place, unit: Unit, manner: Manner, features: set[str], alone: bool) -> Form:
    line, run = place.line, place.found.run
    written, near = line.text[run[0].start : run[-1].end], (line.above + line.text)[-SENTENCE_CHARS:]
    asked, numbers = passage.is_asked, [lexeme for lexeme in run if lexeme.kind == "number"]
    spaced = passage.kind != "reply" and (passage.kind != "sign" or passage.text[-1] in " \n&")
    signs = [lexeme.text for lexeme in numbers if lexeme.text.lstrip("\\")[0] == unit.money]
    # A lone dollar sign before whole numbers may as well open a formula.
    shape = r"\$(?:[-+ 0-9]+|[-+*0-9()eπ]+)" if alone else r"\$[-+*/ 0-9()eπ]+"
    may_be_latex = not asked and re.fullmatch(shape, written) and len(_PRICE.findall(near)) == 1
    has_words = place.found.rule != PLAIN or (re.search("[a-wyz]{2}", written) and not features - _NO_FUNCTION)
    # After prices, whether the answer has a currency sign is the model's choice.
    is_free = (line.latex and not alone) or (has_words and not line.latex) or (_PRICE.search(near) and not signs)
    if passage.kind == "reply" and not manner.unit:
        manner = manner._replace(unit=_unit_text(numbers, unit))
    prices = [number for number in numbers if number.unit.money]
    fractions = [number for number in numbers if number.value.denominator > 1 and "." not in number.text]
    are_counts = all(number.unit is NO_UNIT and "." not in number.text for number in numbers)
    count = len(_FRACTION.findall(written)) + sum("/" not in number.text for number in fractions)
    in_fractions = are_counts and count > 1 and (bool(fractions) or _is_in_fractions(written))
    in_fractions = in_fractions and not line.latex and passage.kind != "label" and passage.trigger != "≈"
    return Form(
        forced=bool(asked or (passage.kind == "sign" and place.is_bare and not is_free)),
        decimal_wanted=in_fractions or manner != Manner() or _wants_decimals(passage, place, written, features, alone),
        spaced=spaced,
        grouped=any(re.search("[0-9],[0-9]", number.text) for number in numbers),
        latex=line.latex,
        percent=manner.notation == "percent" or (unit.percent and not manner.notation),
        money="" if may_be_latex else unit.money,
        signed=bool(signs) and not (line.latex or may_be_latex),
        priceless=unit.priceless,
        mentions_cents=re.search(passage.language.cents, near) is not None,
        places=sum(map(_places, numbers)),
        # With no price among the operands, any of those with decimals may be the amount.
        price_places=max(map(_places, prices)) if prices else min(filter(None, map(_places, numbers)), default=0),
        in_fractions=in_fractions,
        manner=manner,
        on_next_line="next line" in features,
        # Where no operand has the result's unit, the model must name it.
        ends_reply=passage.kind == "reply" and bool(not unit.powers or manner.unit or signs),
    )
