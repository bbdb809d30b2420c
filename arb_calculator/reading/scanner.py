"""Text → lexemes, with each unit attached to its number."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from .lexicon import (
    ARITHMETIC_WORDS,
    CLAUSE_WORDS,
    COMPARISONS,
    CONSTANTS,
    CURRENCY_SIGNS,
    EXPONENT_WORDS,
    FRACTION_COMMANDS,
    FUNCTIONS,
    OPERATORS,
    QUALIFIERS,
)
from .units import MEASURES, PER_WORDS, PERCENT, POWER_WORDS, PREPOSITIONS, RATES

MAX_UNIT_WORDS = 7

BINARY = frozenset(OPERATORS)
OPERAND_STARTS = frozenset({"number", "open", "function", "name", "fraction", "negative"})
OPERAND_ENDS = frozenset({"number", "close", "name", "exponent"})


class Lexeme(NamedTuple):
    kind: str  # an operator's name, or one of the kinds given out below
    text: str
    start: int
    end: int
    value: Fraction = Fraction(0)
    label: tuple[str, ...] = ()


def any_of(spellings: Iterable[str]) -> str:
    """A pattern for the longest of some spellings."""
    return "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))


_KINDS = {
    **{spelling: name for name, spellings in OPERATORS.items() for spelling in spellings},
    **dict.fromkeys(COMPARISONS, "comparison"),
    **dict.fromkeys(FRACTION_COMMANDS, "fraction"),
    **dict.fromkeys("([{", "open"),
    **dict.fromkeys(")]}", "close"),
    ",": "comma",
    "of": "of",
    "negative": "negative",
}
_VULGAR = "¼-¾⅐-⅞"
_PLAIN_SCRIPT = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉", "0123456789-0123456789")
_LEXEME = re.compile(
    rf"""[ ]*+(?:
      (?P<number>(?P<currency>\\?[{CURRENCY_SIGNS}][ ]?)?
        (?P<digits>\.?[0-9]++(?:(?:[.,]|\{{,\}})[0-9]++)*+(?:[eE][-+]?[0-9]++|[ ]?[{_VULGAR}])?|[{_VULGAR}])
        (?P<percent>[ ]?(?:\\?%|per[ ]?cent\b))?)
    | (?P<exponent>⁻?[⁰¹²³⁴-⁹]{{1,5}}|(?i:{any_of(EXPONENT_WORDS)})\b
        |(?:raised[ ])?to[ ]the[ ][0-9]{{1,5}}(?:st|nd|rd|th)[ ]power\b)
    | (?P<unit>°[CF]?|[¢€£¥₹]|(?<=[0-9])\$|\^[ ]?\\circ|\^\{{\\circ\}})
    | (?P<logarithm>\\?log(?:[0-9]{{1,9}}(?=[ ]?\()|[₀-₉]{{1,9}}|[ ][0-9]{{1,9}}(?=\()
        |_[0-9]{{1,9}}+(?!\.)|_\{{[0-9]{{1,9}}\}}|_))
    | (?P<phrase>(?i:{any_of(spelling for spelling in _KINDS if " " in spelling)})\b)
    | (?P<word>[A-Za-zÀ-ÖØ-öø-ÿ_][A-Za-zÀ-ÖØ-öø-ÿ0-9_]*+(?:(?:'|-(?=[A-Za-z]{{2}}))[A-Za-z]++)*+)
    | (?P<symbol>\\[A-Za-z]++|\\\*|\*\*|->|[^ ])
    )""",
    re.VERBOSE,
)
_DECIMAL = re.compile(
    r"(?:(?:0|[1-9][0-9]{0,2}(?:,[0-9]{3})++|[1-9][0-9]*+)(?:\.[0-9]++)?|\.[0-9]++)"
    r"(?:[eE][-+]?[0-9]{1,3})?"
)
_ABBREVIATIONS = frozenset(word for word in (*MEASURES, *POWER_WORDS) if len(word) <= 3) - {"day", "cup"}
_TIMES_SIGN = re.compile(r"[xX](?![A-WYZa-wyz_'])")


def _number(match: re.Match[str]) -> Lexeme:
    digits, value = match["digits"].replace("{,}", ","), Fraction(0)
    if not digits[-1].isascii():
        value = Fraction(unicodedata.numeric(digits[-1])).limit_denominator(10)
        digits = digits[:-1].strip() or "0"
    if not _DECIMAL.fullmatch(digits) or (value and not digits.isdigit()):
        return Lexeme("malformed", match["number"], *match.span("number"))
    value += int(digits) if digits.isdigit() else Fraction(digits.replace(",", ""))
    label: tuple[str, ...] = (match["currency"].strip("\\ "),) if match["currency"] else ()
    if match["percent"]:
        value, label = value / 100, (*label, PERCENT)
    return Lexeme("number", match["number"], *match.span("number"), value, label)


def _lexeme(match: re.Match[str], names: Mapping[str, str]) -> Lexeme:
    group = match.lastgroup or ""
    text, (start, end) = match[group], match.span(group)
    if group == "number":
        return _number(match)
    if group in ("exponent", "logarithm"):
        digits = re.sub("[^-0-9]", "", text.translate(_PLAIN_SCRIPT))
        value = Fraction(digits or EXPONENT_WORDS.get(text.lower(), 0))
        return Lexeme("exponent" if group == "exponent" else "function", text, start, end, value)
    if group == "unit":
        return Lexeme("word", "°" if text[0] == "^" else text, start, end)
    bare = text.removeprefix("\\")
    if names.get(text) == "name" or (text in names and match.string.startswith("(", end)):
        kind = names[text]
    elif bare in FUNCTIONS or bare in CONSTANTS:
        kind = "function" if bare in FUNCTIONS else "name"
    else:
        kind = _KINDS.get(text.lower(), "other" if group == "symbol" else "word")
    return Lexeme(kind, text, start, end)


def _split(text: str, names: Mapping[str, str], position: int) -> list[Lexeme]:
    lexemes: list[Lexeme] = []
    in_arguments = [False]  # for each open bracket: whether commas in it separate a formula's arguments
    while match := _LEXEME.match(text, position):
        previous = lexemes[-1] if lexemes else None
        if in_arguments[-1] and "," in (match["digits"] or ""):
            match = _LEXEME.match(text, position, text.index(",", position)) or match
        elif "-" in (match["word"] or "") and _is_name(match["word"].split("-")[0], names):
            match = _LEXEME.match(text, position, text.index("-", position)) or match
        lexeme = _lexeme(match, names)
        if previous and lexeme.kind == "word" and _TIMES_SIGN.match(text, lexeme.start):
            lexeme = Lexeme("multiply", "x", lexeme.start, lexeme.start + 1)
        elif lexeme.kind == "open":
            in_arguments.append(previous is not None and names.get(previous.text) == "function")
        elif lexeme.kind == "close" and len(in_arguments) > 1:
            in_arguments.pop()
        lexemes.append(lexeme)
        position = lexeme.end
    return lexemes


def _is_name(word: str, names: Mapping[str, str]) -> bool:
    return word in names or word in CONSTANTS


def _starts_operand(lexemes: list[Lexeme], index: int) -> bool:
    following = lexemes[index : index + 2]
    if len(following) == 2 and following[0].kind == "subtract":
        return following[0].end == following[1].start
    return bool(following) and following[0].kind in OPERAND_STARTS


def _demote_words(lexemes: list[Lexeme]) -> None:
    """Words are operators only before an operand: "3 times a day" and "4 cups of flour" are units."""
    for index, lexeme in enumerate(lexemes):
        if lexeme.kind == "of":
            before = [item.kind for item in lexemes[max(0, index - 3) : index]]
            share = before[-1:] == ["close"] or before[-2:] == ["divide", "number"]
            if before[-1:] == ["number"]:
                share = share or PERCENT in lexemes[index - 1].label or lexemes[index - 1].value < 1
            if share and _starts_operand(lexemes, index + 1):
                continue
        elif lexeme.text.lower() not in ("times", "sec", "log") or _starts_operand(lexemes, index + 1):
            continue
        lexemes[index] = lexeme._replace(kind="word")


def _is_unit(label: list[str], owner: Lexeme, attached: bool) -> bool:
    first = label[0]
    if len(label) > MAX_UNIT_WORDS or label[-1] == "/" or first in ("the", "his", "her", "their", "its"):
        return False
    if attached and first not in MEASURES and first not in RATES and first != "/":
        return False  # "3x", "5th", "2k"
    if first == "/" and not (owner.label or (label[1] in MEASURES and len(label[1]) > 1)):
        return False  # "100 / total"
    if first == "of" and not owner.label:
        return False  # "1/2 of the price"
    if label != ["in"] and (label[-1] in PREPOSITIONS or label[-1] in ("a", "an", "per")):
        return False  # "divide 12 by -3"
    return all(map(_fits_unit, label, [*label[1:], ""]))


def _fits_unit(word: str, following: str) -> bool:
    if word in ("in", "into", "to") and following in MEASURES and following.endswith(("s", "feet")):
        return False  # "2 hours in minutes"
    if word in MEASURES or word in PER_WORDS or word in PREPOSITIONS or word in POWER_WORDS:
        return True
    if word == "times":
        return not following or following in PER_WORDS
    if word in CLAUSE_WORDS or word in QUALIFIERS or not ARITHMETIC_WORDS.isdisjoint(word.split("-")):
        return False
    # Shorter words, and those with digits or underscores, may be variables.
    return (len(word) > 2 or word in ("up", "tv")) and word.replace("-", "").replace("'", "").isalpha()


def _unit_words(lexemes: list[Lexeme], index: int) -> tuple[list[str], int]:
    """The words from `index` on that could name a unit, and the index after them."""
    label: list[str] = []
    while index < len(lexemes) and len(label) <= MAX_UNIT_WORDS:
        lexeme, rest = lexemes[index], lexemes[index + 1 : index + MAX_UNIT_WORDS + 2]
        after_measure = bool(label) and label[-1] in MEASURES
        if lexeme.kind == "word" or (lexeme.text == "/" and rest and rest[0].kind == "word"):
            variable = len(lexeme.text) == 1 and lexeme.text in "GHMS"  # unlike the units g, h, m and s
            label.append(lexeme.text if variable else lexeme.text.lower())
        elif after_measure and lexeme.text in POWER_WORDS:
            label.append(lexeme.text)
        elif after_measure and lexeme.text == "^" and rest and rest[0].text in ("2", "3"):
            label.append("²" if rest[0].text == "2" else "³")
            index += 1
        elif lexeme.text == "(" and (remark := _remark(rest)):
            label += [item.text.lower() for item in remark]
            index += len(remark) + 1
        elif not (lexeme.text == "." and label and label[-1] in _ABBREVIATIONS):
            break
        index += 1
    return label, index


def _remark(lexemes: list[Lexeme]) -> list[Lexeme]:
    """The words before a closing bracket, as in "$20 (discount)"."""
    length = next((index for index, lexeme in enumerate(lexemes) if lexeme.kind != "word"), 0)
    return lexemes[:length] if length and lexemes[length].text == ")" else []


def _attach_units(lexemes: list[Lexeme]) -> list[Lexeme]:
    attached: list[Lexeme] = []
    index = 0
    while index < len(lexemes):
        lexeme = lexemes[index]
        index += 1
        if lexeme.kind in ("number", "close"):
            label, after = _unit_words(lexemes, index)
            following = lexemes[after].kind if after < len(lexemes) else "close"
            ends_term = following in ("add", "subtract", "multiply", "divide", "close", "comparison")
            if label and ends_term and _is_unit(label, lexeme, lexemes[index].start == lexeme.end):
                lexeme = lexeme._replace(end=lexemes[after - 1].end, label=(*lexeme.label, *label))
                index = after
        attached.append(lexeme)
    return attached


def scan(text: str, names: Mapping[str, str], start: int = 0) -> list[Lexeme]:
    """Split one line. `names` gives the kind of each further name: "function" or "name"."""
    lexemes = _split(text, names, start)
    _demote_words(lexemes)
    return _attach_units(lexemes)
