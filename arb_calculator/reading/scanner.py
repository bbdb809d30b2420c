"""A line → lexemes. Whatever is not known to belong to a calculation is a "word" or "other"."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from .language import Language, any_of, words
from .markup import CLOSES, FILL
from .units import NO_UNIT, PERCENT, Terms, Unit

CURRENCY_SIGNS = "$€£¥₹"

SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "^"}
BINARY = frozenset(SIGNS)
OPERAND_STARTS = words("number open function name fraction negative")
TRIGONOMETRIC = words("sin cos tan cot sec csc")
INVERSE_TRIGONOMETRIC = words("asin acos atan")
# These are also common words, and functions only before a bracket.
_CALLED_ONLY = words("sec abs exp erf sign step min max")
FUNCTIONS = {
    **{name: name for name in TRIGONOMETRIC | INVERSE_TRIGONOMETRIC | _CALLED_ONLY},
    **{name: name for name in words("sqrt cbrt ln log sinh cosh tanh")},
    **{"arc" + name[1:]: name for name in INVERSE_TRIGONOMETRIC},
    "√": "sqrt",
    "∛": "cbrt",
}
# The least and most arguments of the functions that take a list. Stored formulas may bear all but the first two names.
LIST_FUNCTIONS = {
    **dict.fromkeys(("min", "max", "gcd", "lcm", "median"), (2, 1000)),
    **dict.fromkeys(("floor", "ceil", "factorial"), (1, 1)),
    "round": (1, 2),
}
CONSTANTS = {"π": "π", "pi": "π", "e": "e"}

_SYMBOLS = {
    "add": "+ ➕",
    "subtract": "- – ➖",
    "multiply": r"* × · ⋅ ∙ • ∗ ✕ ✖ \* \times \cdot",
    "divide": r"/ ÷ ➗ \div",
    "power": "^ **",
    "fraction": r"\frac \dfrac \tfrac",
    "open": "( [ {",
    "close": ") ] }",
    "comma": ",",
    "factorial": "!",
}
_KINDS = {symbol: kind for kind, symbols in _SYMBOLS.items() for symbol in symbols.split()}
_VULGAR = "¼-¾⅐-⅞"
_PLAIN_SCRIPT = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻₀₁₂₃₄₅₆₇₈₉", "0123456789-0123456789")
_DECIMAL = re.compile(r"(?:(?:0|[1-9][0-9]{0,2}(?:,[0-9]{3})++|[1-9][0-9]*+)(?:\.[0-9]++)?|\.[0-9]++)")
# The letter x multiplies where it cannot be a variable, as in "3x - 4", or mark hexadecimal, as in "0x10".
_TIMES = re.compile(
    rf"(?<![^0-9]0)(?<!^0)[xX](?= *+\\?[{CURRENCY_SIGNS}]? ?\.?[0-9{_VULGAR}])"
    r"|(?<= )[xX](?= [-(][(0-9$])|(?<=\))x(?=\()"
)


@dataclass(slots=True)
class Lexeme:
    kind: str  # an operator's name, or one of the kinds given out below
    text: str
    start: int
    end: int
    spaced: bool = True  # a space comes before it
    value: Fraction = Fraction(0)
    unit: Unit = NO_UNIT
    label: str = ""  # the unit's words
    terms: Terms = ()  # what a number stands for, if that is more than its value
    is_scaled: bool = False  # by a word such as "million"
    layout: str = ""  # of a date or a clock time


@cache
def _pattern(language: Language) -> re.Pattern[str]:
    phrases = any_of(spelling for spelling in (*language.lexemes, *language.measures) if " " in spelling)
    return re.compile(
        rf"(?P<gap>[ {FILL}{CLOSES}]*+)(?:"
        rf"(?P<number>(?:\\?(?P<currency>[{CURRENCY_SIGNS}]) ?)?"
        rf"(?P<digits>\.?[0-9]++(?:(?:[.:']|\{{,\}}|,(?:\\!)?)[0-9]++)*+|(?=[{_VULGAR}]))"
        rf"(?:[eE](?P<scale>[-+]?[0-9]{{1,3}})(?![0-9])| ?(?P<part>[{_VULGAR}]))?"
        rf"(?P<percent> ?(?:\\?%|{language.percent}\b))?)"
        rf"|(?P<exponent>⁻?[⁰¹²³⁴-⁹]{{1,5}}|{language.ordinal_power}\b)"
        r"|(?P<unit>°[CF]?|[¢€£¥₹]|(?<=[0-9])\$|\^ ?\\circ|\^\{\\circ\})"
        r"|(?P<logarithm>\\?log(?:[0-9]{1,9}(?= ?\()|[₀-₉]{1,9}| [0-9]{1,9}(?=\()"
        r"|_[0-9]{1,9}+(?!\.)|_\{[0-9]{1,9}\}|_))"
        rf"|(?P<word>(?i:{phrases})\b|[^\W\d²³¹{_VULGAR}⁰-⁹π](?:[^\W²³¹⁰-⁹π]|'(?=[a-z])|-(?=[A-Za-z]{{2}}))*+)"
        rf"|(?P<symbol>\\[A-Za-z]++|\\\*|\*\*|[-=]>|[^ {FILL}{CLOSES}]))"
    )


def _number(match: re.Match[str], lexeme: Lexeme, language: Language, latex: bool) -> None:
    digits, scale, part = match["digits"] or "0", match["scale"], match["part"]
    if not digits.isdigit():
        digits = digits.replace("{,}", ",").replace("\\!", "")
    # In "2e+3", and in LaTeX's "17e-8", e may be a variable.
    doubtful = scale and "." not in digits and digits != "1" and (latex or scale[0] == "+")
    if doubtful or not _DECIMAL.fullmatch(digits) or (part and not digits.isdigit()):
        lexeme.kind = "malformed"
        return
    lexeme.value = Fraction(int(digits) if digits.isdigit() else digits.replace(",", ""))
    if scale:
        lexeme.value *= Fraction(10) ** int(scale)
    if part:
        lexeme.value += Fraction(unicodedata.numeric(part)).limit_denominator(10)
    if match["percent"]:
        lexeme.value, lexeme.unit = lexeme.value / 100, PERCENT
    elif match["currency"]:
        lexeme.unit = Unit(((language.measures[match["currency"]], 1),))


def _lexeme(match: re.Match[str], language: Language, names: Mapping[str, str], latex: bool) -> Lexeme:
    group = match.lastgroup or ""
    text, (start, end) = match[group], match.span(group)
    lexeme = Lexeme(group, text, start, end, bool(match["gap"].strip(FILL)))
    if group == "number":
        _number(match, lexeme, language, latex)
    elif group in ("exponent", "logarithm"):
        lexeme.value = Fraction(re.sub("[^-0-9]", "", text.translate(_PLAIN_SCRIPT)) or 0)
        lexeme.kind = "function" if group == "logarithm" else group
    elif group == "unit":
        lexeme.kind, lexeme.text = "word", "°" if text[0] == "^" else text
    else:
        bare, called = text.removeprefix("\\"), match.string.startswith("(", end)
        if text in names and (not (called and text in FUNCTIONS) if names[text] == "name" else called):
            lexeme.kind = names[text]
        elif called and bare in LIST_FUNCTIONS and bare in names:
            lexeme.kind = "function"
        elif bare in CONSTANTS or (bare in FUNCTIONS and (called or text not in _CALLED_ONLY)):
            lexeme.kind = "name" if bare in CONSTANTS else "function"
        elif group == "word":
            lexeme.kind = language.lexemes.get(text.lower(), "word")
            lexeme.value = Fraction(language.values[text.lower()]) if lexeme.kind == "exponent" else lexeme.value
        else:
            lexeme.kind = _KINDS.get(text, "other")
    return lexeme


def _starts_operand(following: list[Lexeme]) -> bool:
    if len(following) == 2 and following[0].kind == "subtract":
        return not following[1].spaced
    return bool(following) and following[0].kind in OPERAND_STARTS


def demote_words(lexemes: list[Lexeme], language: Language) -> None:
    """Some words are operators only between operands: "3 times a day" and "4 cups of flour" are units."""
    for index, lexeme in enumerate(lexemes):
        if lexeme.kind == "factorial":
            last = lexemes[index - 1]
            follows = index and (last.kind == "close" or (last.kind == "number" and last.value.denominator == 1))
            ends = all(item.kind in BINARY | {"close"} or item.text in "?=" for item in lexemes[index + 1 : index + 2])
            if not follows or (lexeme.text == "!" and (lexeme.spaced or not ends)):
                lexeme.kind = "other" if lexeme.text == "!" else "word"
            continue
        if lexeme.kind == "of":
            *_, second, last = [Lexeme("", "", 0, 0)] * 2 + lexemes[max(0, index - 2) : index]
            is_part = last.unit.percent or last.value < 1 or second.kind == "divide"
            is_share = last.kind == "close" or (last.kind == "number" and is_part)
        elif not (is_share := lexeme.text.lower() in language.classes["times"] or lexeme.text == "log"):
            continue
        if not (is_share and _starts_operand(lexemes[index + 1 : index + 3])):
            lexeme.kind = "word"


def scan(line: str, language: Language, names: Mapping[str, str], start: int = 0, latex: bool = False) -> list[Lexeme]:
    """Split a line. `names` gives the kind of each further name: "function" or "name"."""
    pattern, lexemes = _pattern(language), list[Lexeme]()
    in_arguments = [False]  # for each open bracket: whether commas in it separate a function's arguments
    while match := pattern.match(line, start):
        first_word, hyphen, _ = (match["word"] or "").partition("-")
        # In "max(1,200, 300)" the commas without a space separate thousands.
        if (
            in_arguments[-1]
            and "," in (match["digits"] or "")
            and not (", " in line and _DECIMAL.fullmatch(match["digits"]))
        ):
            match = pattern.match(line, start, line.index(",", start)) or match
        elif hyphen and (first_word in names or first_word in CONSTANTS):
            match = pattern.match(line, start, line.index("-", start)) or match
        lexeme = _lexeme(match, language, names, latex)
        if lexeme.kind == "word" and lexemes and _TIMES.match(line, lexeme.start):
            lexeme = Lexeme("multiply", "x", lexeme.start, lexeme.start + 1, lexeme.spaced)
        elif lexeme.kind == "open":
            caller = lexemes[-1].text.removeprefix("\\") if lexemes else ""
            in_arguments.append(names.get(caller) == "function" or caller in ("min", "max"))
        elif lexeme.kind == "close" and len(in_arguments) > 1:
            in_arguments.pop()
        lexemes.append(lexeme)
        start = lexeme.end
    return lexemes
