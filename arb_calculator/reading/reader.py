"""The text before a trigger → the calculation that it asks for, its value and the writer's style."""

import re
from functools import lru_cache
from typing import NamedTuple

from arb_calculator.computing.evaluator import Value, evaluate
from arb_calculator.expressions import (
    MAX_EXPRESSION_CHARS,
    MAX_NESTING,
    NEGATE,
    TOO_DEEP,
    TOO_LONG,
    Apply,
    Number,
    Refusal,
)
from arb_calculator.rules import ArithmeticRules
from arb_calculator.writing.spelling import ending_places

from .finder import NO_CALCULATION, Found, find_in_question, find_in_statement
from .grammar import AS_PERCENT
from .lexicon import CURRENCY_SIGNS, NORMAL_FORMS, words
from .markup import plain_line
from .surroundings import NEAR_CHARS, check_topic
from .triggers import USER_TURN
from .units import Unit, unit_of

TOPIC_CHARS = 400  # how far before an expression the text is searched for its topic, currency and markup
LOOKBACK_CHARS = MAX_EXPRESSION_CHARS + TOPIC_CHARS

_HAS_NUMBER = re.compile(r"[0-9０-９¼-¾⅐-⅞π()]|\bpi\b|\be\b")
_SOURCE_CONTRACT = re.compile(r"([0-9]++) *+([-+*/]) *+([0-9]++)")
_FRACTION = re.compile(r"(?<![0-9./])[0-9]{1,2}/[0-9]{1,2}(?![0-9./])|\\[dt]?frac\{[0-9]++\}\{[0-9]++\}")
_ARITHMETIC = words("add subtract multiply divide negate power")
_MANY_BRACKETS = re.compile(rf"[(\[{{]{{{MAX_NESTING + 1}}}")
_PRICE = re.compile(rf"([{CURRENCY_SIGNS}]) ?\.?[0-9]")
_PRICE_OR_LATEX = re.compile(r"\$[0-9]++(?: ?[-+] ?[0-9]++)++")


class Style(NamedTuple):
    """How the writer would spell the answer."""

    eager: bool  # the answer must come now, not only once a number is starting
    spaced: bool  # a space belongs before it
    grouped: bool  # thousands are separated
    latex: bool
    sign: str  # the currency sign that it must have
    offered_sign: str  # one that it may have, if the base model so chooses
    mentions_cents: bool


class Calculation(NamedTuple):
    text: str
    value: Value
    unit: Unit
    operations: frozenset[str]
    style: Style


def _last_line(text: str, kind: str) -> tuple[int, int]:
    """The span of the line that holds the calculation."""
    end = len(text.rstrip(" *\n" if kind == "label" else " \n"))
    if kind in ("sign", "word") and text.count("\n", end) > (kind == "sign"):
        raise Refusal(NO_CALCULATION)
    start = text.rfind("\n", 0, end) + 1
    if kind == "reply" and not text[:start].rstrip().endswith(USER_TURN.rstrip()):
        raise Refusal("the user's turn is more than a calculation")
    special = text.rfind("|>", start, end)
    if special >= 0:
        start = special + 2
    return start, end


def _check_size(line: str) -> None:
    """Refuse what is plainly past the limits before any work is spent on it."""
    if len(line[len(line.rstrip("0123456789.,+-*/^()[]{} ")) :].strip()) > MAX_EXPRESSION_CHARS:
        raise Refusal(TOO_LONG)
    if _MANY_BRACKETS.search(line):
        raise Refusal(TOO_DEEP)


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


def _is_prose(found: Found) -> bool:
    """Whether operators or units are in words. The names of functions and the letter x count as symbols."""
    units = (word for item in found.expression if isinstance(item, Number) for word in item.label)
    signs = (lexeme.text for lexeme in found.run if lexeme.kind not in ("function", "name"))
    return found.is_phrase or any(word[0].isalpha() and word != "x" for word in (*units, *signs))


def _currency_signs(written: str, unit: Unit, context: str, asked: bool) -> tuple[str, str]:
    """The sign that the answer must have, and the sign that it may have."""
    if unit.currency and unit.currency in _PRICE.findall(written):
        return ("", "$") if not asked and _PRICE_OR_LATEX.fullmatch(written) else (unit.currency, "")
    prices = _PRICE.findall(context)
    plain = not (asked or unit.powers or unit.percent or unit.priceless or _PRICE.search(written))
    return "", prices[-1] if prices and plain else ""


def _read(original: str, kind: str, trigger: str, rules: ArithmeticRules) -> Calculation:
    text = original.translate(NORMAL_FORMS)
    line_start, line_end = _last_line(text, kind)
    _check_size(text[line_start:line_end].rstrip("?"))
    earlier = text[max(0, line_start - TOPIC_CHARS) : line_start]
    line, latex = plain_line(text[line_start:line_end], earlier)
    arities = {formula.name: len(formula.parameters) for formula in rules.formulas}
    asked = kind in ("label", "reply")
    if asked:
        found = find_in_question(line, arities, whole_turn=kind == "reply")
    else:
        found = find_in_statement(line, earlier[:-1].rpartition("\n")[2], arities, trigger * (kind == "word"))

    start, end = line_start + found.start, line_start + found.end
    if end - start > MAX_EXPRESSION_CHARS or (len(text) == LOOKBACK_CHARS and start < TOPIC_CHARS // 2):
        raise Refusal(TOO_LONG)
    operations = frozenset(item.name for item in found.expression if isinstance(item, Apply))
    if operations <= {NEGATE.name, "π", "e"}:
        raise Refusal("a number alone is not a calculation")
    if rules.strict:
        _check_source_contract(original[start:end] if trigger == "=" else "")

    unit = unit_of(found.expression)
    value = evaluate(tuple(item for item in found.expression if item != AS_PERCENT), rules)
    written, context = text[start:end], text[max(0, start - TOPIC_CHARS) : end]
    check_topic(context, written, operations, value.number)
    repeats = value.residues is not None and ending_places(value.number) is None
    wants_decimals = asked or "≈" in trigger or "approx" in trigger or unit.currency or unit.percent
    in_fractions = _is_in_fractions(written) or "fraction" in context[-len(written) - NEAR_CHARS :]
    if repeats and in_fractions and not wants_decimals and operations <= _ARITHMETIC:
        raise Refusal("the writer may want a fraction")

    spaced = kind != "reply" and (kind != "sign" or text[-1] in " \n")
    # After "2 cats + 3 dogs=" the number starts at once. A sign on a line of its own may be an underline.
    symbolic = not _is_prose(found) or (not spaced and re.search(" [^A-Za-z]", written) is not None)
    eager = asked or (kind == "sign" and symbolic and "\n" not in text[line_end:])
    grouped = any(lexeme.kind == "number" and re.search("[0-9],[0-9]", lexeme.text) for lexeme in found.run)
    sign, offered = ("", "") if latex or rules.strict else _currency_signs(written, unit, context, asked)
    cents = re.search(r"\bcents?\b|¢", context) is not None
    style = Style(eager, spaced, grouped, latex, sign, offered, cents)
    return Calculation(original[start:end], value, unit, operations, style)


@lru_cache(maxsize=1024)
def _read_or_explain(text: str, kind: str, trigger: str, rules: ArithmeticRules) -> Calculation | str:
    try:
        return _read(text, kind, trigger, rules)
    except Refusal as refusal:
        return str(refusal)  # a cache keeps no exceptions


def read(text: str, end: int, kind: str, trigger: str, rules: ArithmeticRules) -> Calculation:
    """The calculation before the trigger that starts at `end`. Raises a Refusal if there is none."""
    if not _HAS_NUMBER.search(text, max(0, end - 100), end):
        raise Refusal(NO_CALCULATION)
    result = _read_or_explain(text[max(0, end - LOOKBACK_CHARS) : end], kind, trigger, rules)
    if isinstance(result, str):
        raise Refusal(result)
    return result
