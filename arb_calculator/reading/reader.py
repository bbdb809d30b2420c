"""A passage → the calculation that it asks for."""

import re

from arb_calculator.expressions import MAX_EXPRESSION_CHARS, NEGATE, TOO_LONG, Apply, Calculation, Manner, Refusal

from .contexts import SIGHT_CHARS, check_contexts, check_named_unit, check_number_format, features_of, in_radians
from .everyday.fields import as_field, check_no_format, question_of_field
from .everyday.follow_ups import Recall, check_follow_up, with_last_result
from .everyday.manners import manner_of, take_manners, without_last_rounding
from .everyday.numerals import check_reach
from .everyday.totals import on_several_lines, read_request_for_total, read_total
from .forms import form_of
from .passages import LOOKBACK_CHARS, Passage
from .phrases import PLAIN
from .questions import read_question
from .scanner import CURRENCY_SIGNS, TRIGONOMETRIC
from .shapes import check_look_alikes
from .statements import read_statement
from .units import Quantity, Unit, unit_of, without_units

_SOURCE_CONTRACT = re.compile(r"([0-9]++) *+([-+*/]) *+([0-9]++)")
# Earlier examples, and at most one line of words without a number, such as a title.
_ONLY_EXAMPLES = re.compile(r"\s*+(?:[^\n0-9]{1,80}\n)?[-+*/×÷^=().,0-9\s]*+")


def _check_source_contract(written: str) -> None:
    match = _SOURCE_CONTRACT.fullmatch(written)
    if not match:
        raise Refusal("the strict contract reads only two non-negative integers, one of + - * / and '='")
    left, sign, right = int(match[1]), match[2], int(match[3])
    if (sign == "-" and left < right) or (sign == "/" and right and left % right):
        raise Refusal("the strict contract has no negative difference and no inexact division")


def _check_manner(manner: Manner, unit: Unit, written: str, is_one_number: bool) -> None:
    if manner.notation in ("percent", "fraction") and unit.powers:
        raise Refusal("an amount in a unit is no percentage or fraction")
    if manner.notation and is_one_number and written.isdigit():
        raise Refusal("the number may be in another base, or a part of something")
    if manner.rounds and unit.money not in CURRENCY_SIGNS:
        raise Refusal("the rounding may be meant for another unit")


def _read_line(passage: Passage, strict: bool) -> Calculation:
    original, (passage, stated) = passage.original, take_manners(passage)
    place = read_question(passage) if passage.is_asked else read_statement(passage)
    line, (rule, terms, run, *_) = place.line, place.found
    start, end = line.start + run[0].start, line.start + run[-1].end
    if end - start > MAX_EXPRESSION_CHARS or (len(passage.text) == LOOKBACK_CHARS and start < SIGHT_CHARS // 2):
        raise Refusal(TOO_LONG)
    is_one_number = len(run) == 1 or all(
        isinstance(term, Quantity) or term == NEGATE or (not term.arity and term.name in "πe") for term in terms
    )
    if is_one_number and (not stated or passage.text.startswith(("..", "…"), end)):
        raise Refusal("a number alone is not a calculation")
    if strict:
        _check_source_contract(original[start:end] if passage.trigger == "=" and not stated else "")

    alone = place.is_bare and _ONLY_EXAMPLES.fullmatch(line.above) is not None
    features = features_of(place.found, line.latex, alone or passage.is_asked) | place.features
    features.add(rule)
    if rule == PLAIN:
        check_look_alikes(run, line.above, place.is_bare and not passage.is_asked, passage.language)
    check_reach(run, {term.name for term in terms if isinstance(term, Apply)})
    if not features.isdisjoint(TRIGONOMETRIC):
        terms = in_radians(terms, features)
    earlier = "".join(f"{text[-SIGHT_CHARS:]}\n" for _, text in reversed(passage.history[:4]) if text)
    if passage.numbers.point == ".":
        check_number_format(passage.text[start:end], line.in_language, earlier, passage.language)
    # A phrase accounts for its own words, such as "mod", but not for what a measure is of.
    is_measured = any(feature.startswith("size of") for feature in features)
    own = passage.text[:end] if rule == PLAIN or is_measured else passage.text[:start] + "0"
    check_contexts(earlier + own, features, passage.language)

    unit = unit_of(terms)
    terms, manner = without_last_rounding(terms, manner_of(stated, passage, place))
    _check_manner(manner, unit, passage.text[start:end], is_one_number)
    if passage.recalled:
        check_follow_up(place.found, passage.recalled, manner)
    if (manner.step or 1) < 1 and any(lexeme.is_scaled for lexeme in run):
        raise Refusal("the places may count in millions or in ones")
    check_named_unit(line.text[: run[0].start], terms, unit, passage.language)
    form = form_of(passage, place, unit, manner, features, alone)
    names = "; ".join([rule, *(each.name for each in stated), *["follow-up"] * bool(passage.recalled), place.boundary])
    return Calculation(original[start:end], names, without_units(terms), form._replace(forced=form.forced or strict))


def _read_turn(passage: Passage, recall: Recall) -> Calculation:
    check_no_format(passage)
    passage = on_several_lines(passage)
    if "\n" in passage.original.strip():
        return read_request_for_total(passage)
    if len(passage.original) >= LOOKBACK_CHARS:
        raise Refusal("the user's turn is more than a calculation")
    return _read_line(with_last_result(passage, recall), strict=False)


def read(passage: Passage, strict: bool, recall: Recall) -> Calculation:
    """Raises a Refusal that names the first thing for which no rule accounts."""
    if strict or passage.kind in ("sign", "word", "label"):
        return _read_line(passage, strict)
    if passage.kind == "total":
        return read_total(passage)
    if passage.kind == "field":
        return as_field(_read_line(question_of_field(passage), strict=False), passage)
    return _read_turn(passage, recall)
