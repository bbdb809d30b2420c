"""The meanings of phrases that no formula can state. A phrase names one of these as `name(list)`."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from arb_calculator.expressions import ADD, DIVIDE, MULTIPLY, Apply, Manner, Refusal
from arb_calculator.reading.language import Language, classes_of
from arb_calculator.reading.scanner import Lexeme
from arb_calculator.reading.units import Quantity, Terms

from .conversions import converted, powers_named
from .times import DAY, SECOND, elapsed, may_be_range, shifted, sum_of_durations

Meaning = tuple[Terms, Manner]

_LEAST_SIZE = 20  # "32/34 inches" is no fraction of an inch
_ITEM = re.compile(r"[NQ] (?P<words>(?:[^ NQM]+ )*)[^ ]+ [NM] ")


class Parts(NamedTuple):
    """A phrase's pieces: their outline, their first lexemes, the terms of those that have any, and a unit's words."""

    outline: str
    heads: list[Lexeme]
    terms: list[Terms]
    unit: list[Lexeme]
    language: Language

    @property
    def operands(self) -> list[Terms]:
        return [terms for terms in self.terms if terms]

    @property
    def moments(self) -> list[Lexeme]:
        return [lexeme for lexeme in self.heads if lexeme.kind in ("date", "clock")]


def chain(operands: list[Terms], joiner: Apply = ADD) -> Terms:
    return (*operands[0], *(term for operand in operands[1:] for term in (*operand, joiner)))


def _over_all(name: str) -> Callable[[Parts], Meaning]:
    def meaning(parts: Parts) -> Meaning:
        if len({lexeme.unit.noun.rstrip("s") for lexeme in parts.heads if lexeme.unit.noun}) > 1:
            raise Refusal("the numbers count different things")
        return (*(term for operand in parts.operands for term in operand), Apply(name, len(parts.operands))), Manner()

    return meaning


def _added(parts: Parts) -> Meaning:
    if parts.operands[0][-1] != ADD:
        raise Refusal("the sum may be that of a range")
    return parts.operands[0], Manner()


def _area(parts: Parts) -> Meaning:
    terms = chain(parts.operands, MULTIPLY)
    if terms[2:] != (MULTIPLY,):
        raise Refusal("only two sides give an area")
    return terms, Manner()


def _remainder(parts: Parts) -> Meaning:
    *operands, last = parts.operands[0]
    if last != DIVIDE or len(operands) != 2:
        raise Refusal("only one division has a remainder")
    return (*operands, Apply("remainder", 2)), Manner()


def _in_unit(terms: Terms, parts: Parts, is_liquid: bool = False) -> Meaning:
    if any(lexeme.text in parts.language.other_units for lexeme in parts.unit):
        raise Refusal("the unit's case may change its meaning")
    powers = powers_named([lexeme.text.lower() for lexeme in parts.unit], parts.language)
    text = " ".join(lexeme.text for lexeme in parts.unit).replace(" / ", "/")
    return converted(terms, powers, is_liquid), Manner("decimal", unit=text if text[0] == "°" else " " + text)


def _conversion(parts: Parts) -> Meaning:
    terms = chain(parts.operands)
    measures = [measure for term in terms if isinstance(term, Quantity) for measure, _ in term.unit.powers]
    if (
        [measure.family for measure in measures] == ["length"]
        and MULTIPLY in terms
        and not any(head.terms for head in parts.heads)
    ):
        raise Refusal("the numbers may be the sides of something")
    if terms[2:] == (DIVIDE,) and isinstance(terms[0], Quantity) and terms[0].value >= _LEAST_SIZE:
        raise Refusal("the numbers may be two sizes")
    names_goods = any(parts.language.lexemes.get(head.text) == "of" for head in parts.heads[1:])
    return _in_unit(terms, parts, is_liquid=not names_goods)


def _interval(parts: Parts) -> Meaning:
    start, end = parts.moments
    is_subtraction = parts.outline.startswith(("T - T ", "D - D "))
    start, end = (end, start) if is_subtraction else (start, end)
    if is_subtraction and may_be_range(end, start):
        raise Refusal("the times may be the start and the end of a shift")
    terms = elapsed(start, end, either_way=not is_subtraction, overnight=not is_subtraction)
    if parts.unit:
        return _in_unit(terms, parts)
    return (
        (converted(terms, DAY), Manner("decimal"))
        if start.kind == "date"
        else (converted(terms, SECOND), Manner("duration"))
    )


def _amount(words: list[str], count: Terms, price: Terms, per: list[str], language: Language) -> Terms:
    """What one item of an order costs. `per` holds the words after its price."""
    barred = ("reserved", "discourse", "copula", "measure", "preposition", "verb", "per")
    for word in words:
        classes = classes_of(word, language)
        if (
            "word" not in classes
            or not classes.isdisjoint(barred)
            or ("link" in classes and word not in language.lexemes)
        ):
            raise Refusal(f"cannot account for {word[:20]!r}")
    if any(
        term.unit.holds and term.value > 1 and term.unit.noun[-1] != "s" for term in count if isinstance(term, Quantity)
    ):
        raise Refusal("the number may be the size of a pack")
    is_measured = any(term.unit.powers for term in count if isinstance(term, Quantity))
    if len(per) == 2 and per[1] in language.measures:
        return (*converted(count, powers_named(per[1:], language)), *price, MULTIPLY)
    nouns = [*words, *(term.unit.noun for term in count if isinstance(term, Quantity))]
    names_item = len(per) == 2 and (per[1] in language.everyday.any_item or any(n.startswith(per[1]) for n in nouns))
    if (len(per) == 2 and not names_item) or (is_measured and len(per) != 1):
        raise Refusal("it is unclear what the price is for")
    return (*(Quantity(term.value) if isinstance(term, Quantity) else term for term in count), *price, MULTIPLY)


def _order(parts: Parts) -> Meaning:
    amounts = []
    for item in _ITEM.finditer(parts.outline):
        first, end = (parts.outline.count(" ", 0, place) for place in item.span())
        following = parts.outline[item.end() :].split()[:2]
        classes = classes_of(following[0], parts.language) if following else frozenset()
        per = following[:1] if "each" in classes else following if "per" in classes else []
        amounts.append(_amount(item["words"].split(), parts.terms[first], parts.terms[end - 1], per, parts.language))
    return chain(amounts), Manner()


MEANINGS: dict[str, Callable[[Parts], Meaning]] = {
    "sum": lambda parts: (chain(parts.operands), Manner()),
    "product": lambda parts: (chain(parts.operands, MULTIPLY), Manner()),
    "mean": lambda parts: ((*chain(parts.operands), Quantity(Fraction(len(parts.operands))), DIVIDE), Manner()),
    **{name: _over_all(name) for name in ("min", "max", "median", "gcd", "lcm")},
    "remainder": _remainder,
    "added": _added,
    "area": _area,
    "order": _order,
    "conversion": _conversion,
    "later": lambda parts: shifted(parts.moments[0], chain(parts.operands), False, parts.language),
    "earlier": lambda parts: shifted(parts.moments[0], chain(parts.operands), True, parts.language),
    "interval": _interval,
    "durations": lambda parts: (sum_of_durations(*parts.moments), Manner("duration")),
}
