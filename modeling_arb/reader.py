"""The text before a trigger → the calculation that it asks for."""

import itertools
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from configuration_arb.rules import ArithmeticRules

from .evaluation import Value, evaluate
from .expressions import MAX_EXPRESSION_CHARS, NEGATE, Apply, Expression, Number, Refusal
from .grammar import AS_PERCENT, Parser
from .lexicon import (
    COURTESIES,
    CURRENCY_SIGNS,
    NORMAL_FORMS,
    PHRASES,
    QUESTION_LABELS,
    REQUESTS,
    RESULT_NOUNS,
)
from .markup import plain_line
from .scanner import OPERAND_ENDS, Lexeme, any_of, scan
from .spelling import ending_places
from .surroundings import check_shape, check_start, check_topic, without_bullet
from .triggers import USER_TURN
from .units import MEASURES, PER_WORDS, PERCENT, POWER_WORDS, RATES, Unit, unit_of

TOPIC_CHARS = 400  # how far before an expression the text is searched for its topic, currency and markup
LOOKBACK_CHARS = MAX_EXPRESSION_CHARS + TOPIC_CHARS

_CLAUSE_START = re.compile(r".*(?:[=≈;]|\\approx|: |[.?!] (?=[A-Z]))")
_PHRASE_HEAD = re.compile(rf"\b(?:{any_of(PHRASES)}) ", re.IGNORECASE)
_HAS_NUMBER = re.compile(r"[0-9０-９¼-¾⅐-⅞π()]|pi\b|\be\b")
_QUESTION = re.compile(
    rf" *+(?P<label>(?:{any_of(QUESTION_LABELS)})(?: ?[0-9]{{1,3}})? *+[:.])?"
    rf"(?: *+(?:{any_of(COURTESIES)})\b[,!.]?){{0,3}}"
    rf"(?P<request>(?: *+(?:{any_of(REQUESTS)})\b:?){{1,2}})?"
    rf"(?: *+the (?:(?:exact )?(?:{any_of(RESULT_NOUNS - {'sum', 'product', 'quotient'})}) (?:of|to)\b)?)? *+",
    re.IGNORECASE,
)
_QUESTION_END = re.compile(
    r"(?: *+(?:=|equals?|is))?(?: *+_{2,9})?(?:,? please| for me)?(?: *+[?.]{1,3})? *+\Z"
)
_SOURCE_CONTRACT = re.compile(r"([0-9]++) *+([-+*/]) *+([0-9]++)")
_FRACTION = re.compile(r"(?<![0-9./])[0-9]++/[0-9]++(?![./])|\\[dt]?frac\{[0-9]++\}\{[0-9]++\}")
_PRICE = re.compile(rf"([{CURRENCY_SIGNS}]) ?\.?[0-9]")


class Calculation(NamedTuple):
    """A calculation, its value and the writer's style."""

    text: str
    value: Value
    unit: Unit
    operations: frozenset[str]
    eager: bool  # the answer must come now, not only once a number is starting
    spaced: bool  # a space belongs before the answer
    grouped: bool  # the writer separates thousands
    latex: bool
    sign: str  # the currency sign that the answer must have
    offered_sign: str  # one that it may have, if the base model so chooses
    about_cents: bool


class _Found(NamedTuple):
    """An expression, its lexemes and its place in the line."""

    expression: Expression
    run: list[Lexeme]
    start: int
    phrase: bool = False


def _scan_from(line: str, start: int, arities: Mapping[str, int]) -> list[Lexeme]:
    return scan(" " * start + line[start:], dict.fromkeys(arities, "function"))


def _find_phrase(line: str, start: int, arities: Mapping[str, int]) -> _Found | None:
    heads = list(_PHRASE_HEAD.finditer(line, start))
    if not heads or not (phrase := PHRASES.get(heads[-1][0].strip().lower())):
        return None
    run = _scan_from(line, heads[-1].end(), arities)
    try:
        return _Found(Parser(run, arities).phrase(phrase), run, heads[-1].start(), phrase=True)
    except Refusal:
        return None  # in "a total of 3 + 4" the words are only prose


def _trailing_run(lexemes: list[Lexeme]) -> list[Lexeme]:
    """The lexemes from the end back to the first that cannot belong to the same expression."""
    depth = 0
    for index in reversed(range(len(lexemes))):
        kind = lexemes[index].kind
        rest = lexemes[index + 1 : index + 2]
        beside = kind in OPERAND_ENDS and bool(rest) and rest[0].kind == "number"
        if kind in ("word", "other") or (depth == 0 and (beside or kind in ("open", "comma"))):
            return lexemes[index + 1 :]
        depth += (kind == "close") - (kind == "open")
    return lexemes


def _find_in_statement(line: str, previous_line: str, arities: Mapping[str, int], subject: bool) -> _Found:
    clause = _CLAUSE_START.match(line)
    start = clause.end() if clause else 0
    found = _find_phrase(line, start, arities)
    if found is None:
        run = _trailing_run(_scan_from(line, start, arities))
        if run and not line[: run[0].start].strip():
            run = without_bullet(run, previous_line)
            line = " " * run[0].start + line[run[0].start :]
        if not run:
            raise Refusal("no calculation comes before the trigger")
        found = _Found(Parser(run, arities).expression(), run, run[0].start)
    check_start(line[: found.start], found.run, subject)
    return found


def _find_in_question(line: str, start: int, arities: Mapping[str, int]) -> _Found:
    found = _find_phrase(line, start, arities)
    if found is None or found.start != start:
        run = _scan_from(line, start, arities)
        found = _Found(Parser(run, arities).expression(), run, start)
    return found


def _unit_words(lexeme: Lexeme) -> list[str]:
    return [word for word in lexeme.label if word != PERCENT and word not in CURRENCY_SIGNS]


def _check_last_unit(run: list[Lexeme]) -> None:
    """Where no equals sign ends the calculation, words after it may ask for something else: "2 + 2 in French"."""
    label = _unit_words(run[-1])
    known = (MEASURES, RATES, PER_WORDS, POWER_WORDS, ("people", "children"))
    for previous, word in zip(["", *label], label, strict=False):
        plain = any(word in table for table in known) or word.endswith("s") or previous in PER_WORDS
        if not plain or (word == "in" and len(label) > 1):
            raise Refusal(f"{word!r} may change the question")


def _wants_fraction(text: str) -> bool:
    """Whether the writer calculates in fractions, as in `1/2 + 1/3`, and does not just divide."""
    rest, count = _FRACTION.subn("", text)
    spaced = re.search(r" [-+*×x÷/] |\\", rest) is not None
    return count > 0 and (spaced or (not re.search("[0-9]", rest) and (count > 1 or "frac" in text)))


def _check_source_contract(text: str) -> None:
    match = _SOURCE_CONTRACT.fullmatch(text)
    if not match:
        raise Refusal("the strict contract reads only two non-negative integers and one of + - * /")
    left, sign, right = int(match[1]), match[2], int(match[3])
    if (sign == "-" and left < right) or (sign == "/" and right and left % right):
        raise Refusal("the strict contract has no negative difference and no inexact division")


def _last_line(text: str, kind: str) -> tuple[int, int]:
    """The span of the line that holds the calculation."""
    end = len(text.rstrip(" *\n" if kind == "label" else " \n"))
    if kind in ("sign", "word") and text.count("\n", end) > (kind == "sign"):
        raise Refusal("no calculation comes before the trigger")
    start = text.rfind("\n", 0, end) + 1
    special = text.rfind("|>", start, end)
    if kind == "reply" and not text[:start].rstrip().endswith(USER_TURN.rstrip()):
        raise Refusal("the user's turn is more than a calculation")
    return (start if special < 0 else special + 2), end


def _read(original: str, kind: str, approximate: bool, rules: ArithmeticRules) -> Calculation:
    text = (
        original.translate(NORMAL_FORMS)
        if not original.isascii() or "\t" in original or "\r" in original
        else original
    )
    line_start, line_end = _last_line(text, kind)
    earlier = text[max(0, line_start - TOPIC_CHARS) : line_start]
    line, latex = plain_line(text[line_start:line_end], earlier)
    arities = {formula.name: len(formula.parameters) for formula in rules.formulas}
    asked, bare_turn = kind in ("label", "reply"), False
    if asked:
        opening, closing = _QUESTION.match(line), _QUESTION_END.search(line, max(0, len(line) - 40))
        assert opening and closing  # both patterns match the empty string
        line = line[: closing.start()]
        found = _find_in_question(line, opening.end(), arities)
        framed = opening["label"] or opening["request"] or found.phrase
        if kind == "label" and not framed:
            raise Refusal("no question comes before the answer label")
        bare_turn = not framed and not closing[0].strip()
    else:
        found = _find_in_statement(line, earlier[:-1].rpartition("\n")[2], arities, kind == "word")

    expression, run = found.expression, found.run
    start, end = line_start + found.start, line_start + run[-1].end
    written = text[start:end]
    if end - start > MAX_EXPRESSION_CHARS or (start < TOPIC_CHARS // 2 and len(text) == LOOKBACK_CHARS):
        raise Refusal(f"the expression is longer than {MAX_EXPRESSION_CHARS:,} characters")
    operations = frozenset(item.name for item in expression if isinstance(item, Apply))
    if all(isinstance(item, Number) or item == NEGATE or item.name in ("π", "e") for item in expression):
        raise Refusal("a number alone is not a calculation")
    if rules.strict:
        _check_source_contract(original[start:end] if kind == "sign" and not approximate else "")
    if not found.phrase and (bare_turn or not asked):
        check_shape(written, run, kind == "word", bare_turn)
    if kind != "sign":
        _check_last_unit(run)

    unit = unit_of(expression)
    value = evaluate(tuple(item for item in expression if item != AS_PERCENT), rules)
    context = text[max(0, start - TOPIC_CHARS) : end]
    check_topic(context, written, set(operations), value.number)
    rounded = value.residues is not None and ending_places(value.number) is None
    if rounded and not (asked or approximate or unit.currency or unit.percent) and _wants_fraction(written):
        raise Refusal("the writer may want a fraction")

    # What is left of "\times" and "sqrt" is still a symbol, while "times" and "apples" are prose.
    prose = found.phrase or any(
        (_unit_words(lexeme) not in ([], ["°"])
        and not operations & {"π"}
        and lexeme.kind in ("number", "close"))
        or (lexeme.text[0].isalpha() and lexeme.kind not in ("function", "name") and lexeme.text != "x")
        for lexeme in run
    )
    spaced = kind != "reply" and (kind != "sign" or text[-1] in " \n")
    own_line = "\n" in text[line_end:]
    tight_prose = not spaced and any(a.end < b.start for a, b in itertools.pairwise(run))
    eager = asked or (kind == "sign" and not own_line and (not prose or tight_prose))
    sign, offered = ("", "") if latex or rules.strict else _currency_signs(written, unit, context, asked)
    grouped = any(lexeme.kind == "number" and re.search("[0-9],[0-9]", lexeme.text) for lexeme in run)
    about_cents = unit.has("cent") or (not unit.currency and bool(re.search(r"\bcents?\b|¢", context)))
    return Calculation(
        original[start:end],
        value,
        unit,
        operations,
        eager,
        spaced,
        grouped,
        latex,
        sign,
        offered,
        about_cents,
    )


def _currency_signs(written: str, unit: Unit, context: str, asked: bool) -> tuple[str, str]:
    """The sign that the answer must have, and the sign that it may have."""
    if unit.currency and unit.currency in written:
        # In "$3 + 4 =" the sign may open LaTeX.
        unsure = not asked and re.fullmatch(r"\$[0-9]++(?: ?[-+] ?[0-9]++)++", written)
        return ("", "$") if unsure else (unit.currency, "")
    prices = _PRICE.findall(context)
    plain = not (asked or unit.powers or unit.percent or unit.counted_sum or _PRICE.search(written))
    return "", prices[-1] if prices and plain else ""


@lru_cache(maxsize=1024)
def _read_or_explain(text: str, kind: str, approximate: bool, rules: ArithmeticRules) -> Calculation | str:
    try:
        return _read(text, kind, approximate, rules)
    except Refusal as refusal:
        return str(refusal)


def read(text: str, end: int, kind: str, rules: ArithmeticRules) -> Calculation | str:
    """The calculation before the trigger that starts at `end`, or the reason why there is none."""
    if not _HAS_NUMBER.search(text, max(0, end - 100), end):
        return "no calculation comes before the trigger"
    return _read_or_explain(text[max(0, end - LOOKBACK_CHARS) : end], kind, text[end] in "≈\\", rules)
