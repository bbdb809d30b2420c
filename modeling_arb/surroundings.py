"""Reasons, found around a well-formed expression, why it may not mean what it says."""

import re
from fractions import Fraction

from .expressions import Refusal
from .lexicon import (
    ARITHMETIC_WORDS,
    CLAUSE_WORDS,
    DETERMINERS,
    FUNCTION_NOUNS,
    INVERSE_TRIGONOMETRIC,
    LABEL_WORDS,
    OPERATORS,
    RESULT_NOUNS,
    SUBJECT_LEADS,
    TRIGONOMETRIC,
    words,
)
from .scanner import BINARY, Lexeme
from .units import MEASURES

_NEAR_CHARS = 120
_PIECE = re.compile(
    r"[A-Za-zÀ-ÖØ-öø-ÿ]++(?:['-][A-Za-z]++)*+|[0-9]++(?:[.,][0-9]++)*+|\\[A-Za-z]++|[-=]>|[^ ]"
)
_OPERATOR_SPELLINGS = {spelling for spellings in OPERATORS.values() for spelling in spellings} - {"times"}
_LINKS = words("and to by of from over than or")

# The punctuation that a calculation may follow. Everything else is taken to belong to it.
_SEPARATOR = re.compile(
    r"""(?: (?<![.\s])\.[ ] | [^0-9 ]:[ ]? | [0-9]:[ ] | [^0-9][ ]:[ ]? | [^0-9],[ ]? | ,[ ] | [;?][ ]? | [^0-9]![ ]
      | (?<![=!])(?<!=[ ])= | ≈ | \\approx | [→⇒] | [-=]> | (?<![0-9<])(?<![0-9][ ])<<(?![ ]) | (?<![<>])[<>] | ^[ >]*>
      | \#[ ] | (?:^|[ (\[:=])["'“‘] | [A-Za-z]{2}[.!]?[)"”][ ] | ^[ ]*\|(?:.*\|)?[ ]
    )[ ]*$""",
    re.VERBOSE,
)
_OPEN_LINE = re.compile(r"(?:[\w)] ?[+/×÷^]|[\w)] [-*x]|[0-9)][-*]|\\times|\\cdot|\b(?:plus|minus|times)) *$")
_BARE_ARITHMETIC = re.compile(r"[-+*/×÷^()$.,0-9 ]*[0-9)] *")

_DATE_OR_PHONE = re.compile(
    r"(?:1[5-9]|20)\d\d([-/])(?:1[0-2]|[1-9])\1(?:[12]\d|3[01]|[1-9])"
    r"|(?:[12]\d|3[01]|[1-9])([-/])(?:[12]\d|3[01]|[1-9])\2(?:19|20)\d\d"
    r"|(?:1-)?(?:\d{3}-|\(\d{3}\) ?)\d{3}-\d{4}|\d{3}-\d\d-\d{4}"
)
_IDIOMS = words("24/7 9/11 50/50 50-50 20/20 7-11 9-5")

_OTHER_ARITHMETIC = re.compile(
    r"\b(?:mod(?:ulo)?\b|modular arith|hex(?:adecimal)?\b|octal|ternary|clock arith|boolean|bitwise|xor\b|gf\()"
    r"|\\[pb]mod|≡|\bin base[ -](?!10\b|ten\b)|\bbase[ -](?!10\b)[0-9]{1,2}[:,)]"
)
_BINARY_NUMBERS = re.compile(r"\bbinary\b|\bbase[ -](?:2|two)\b")
_WHOLE_DIVISION = re.compile(
    r"\bremainders?\b(?! of (?:the|his|her|their))|\bquotient|(?:integer|floor|long) division"
)
_VARIABLE_E = re.compile(r"(?<![\w^*+/-])e ?=|\b[a-d] ?=")


def check_start(before: str, run: list[Lexeme], subject: bool) -> None:
    """Refuse unless the text before the expression on its line leaves it whole.

    `subject` says that a word such as "is" follows, whose subject may be more than the expression.
    """
    before = before[-_NEAR_CHARS:]
    opened = before.rstrip("([{ ")
    if not opened:
        return
    pieces = [piece.lower() for piece in _PIECE.findall(opened)]
    if not opened[-1].isalpha() or pieces[-1] == r"\approx":
        if not _SEPARATOR.search(
            before[: len(opened) + 1], 0 if opened.lstrip()[0] in "|>" else max(0, len(opened) - 6)
        ):
            raise Refusal(f"the calculation may start before {pieces[-1]!r}")
        if subject and pieces[-1] == "," and pieces[-2:-1] and pieces[-2][0].isdigit():
            raise Refusal("the calculation is the last item of a list")
        return
    if before[len(opened) : len(opened) + 1] != " " or not pieces[-1][0].isalpha():
        raise Refusal(f"the calculation is joined to {pieces[-1]!r}")
    _check_words(pieces, run)
    if subject:
        _check_subject(pieces)


def _check_words(pieces: list[str], run: list[Lexeme]) -> None:
    if pieces[-1] == "the":
        pieces = pieces[:-1]
    third, second, last = ["", "", "", *pieces][-3:]
    changes_it = (
        (last in ARITHMETIC_WORDS and last != "one" and second not in DETERMINERS)
        or (len(last) == 1 and last.isalpha() and last not in "ai")
        or (last in ("times", "than"))
        or (last in ("of", "by") and (second in ARITHMETIC_WORDS or second == "%"))
        or (last == "of" and (second in FUNCTION_NOUNS or third == "absolute" or third[:1].isdigit()))
        or (last in _LINKS and second[:1].isdigit() and not (last == "and" and third in ("=", "is")))
    )
    if changes_it:
        raise Refusal(f"{last!r} may be part of the calculation")
    if (
        last in LABEL_WORDS
        and second not in DETERMINERS
        and run[0].text.isdigit()
        and not second[:1].isdigit()
    ):
        raise Refusal(f"the number after {last!r} may be a name")
    if run[0].kind == "subtract" and last not in CLAUSE_WORDS | SUBJECT_LEADS | _LINKS | {
        "the",
        "",
        ",",
        ":",
    }:
        raise Refusal(f"the minus sign may subtract from {last!r}")
    # "2 hours 30 minutes" and "5 feet and 3 inches" are one quantity.
    larger = MEASURES.get(second if last == "and" else last)
    smaller = MEASURES.get(run[0].label[0]) if run[0].label else None
    if larger and smaller and larger != smaller and larger[1] == smaller[1]:
        raise Refusal("the first quantity is written in two units")
    for piece, earlier in zip(pieces[::-1], [*pieces[-2::-1], ""], strict=False):
        if piece in _OPERATOR_SPELLINGS and earlier:
            raise Refusal(f"the calculation starts before {piece!r}")
        if piece in CLAUSE_WORDS or not piece[0].isalpha():
            return


def _check_subject(pieces: list[str]) -> None:
    third, second, last = ["", "", "", *(pieces[:-1] if pieces[-1] == "the" else pieces)][-3:]
    if last in RESULT_NOUNS or (last in ("of", "to", "for") and second in RESULT_NOUNS):
        lead = pieces[: -1 if last in RESULT_NOUNS else -2]
        if not {"of", "in", "digit", "digits"} & set(lead[-3:]) and third not in ("place", "face"):
            return
    elif last in SUBJECT_LEADS or not last[:1].isalpha():
        return
    raise Refusal(f"the sentence may be about more than the calculation, because of {last!r}")


def without_bullet(run: list[Lexeme], previous_line: str) -> list[Lexeme]:
    """Drop the bullet from an expression that starts its line, unless it may continue the line above."""
    first = run[0]
    if _OPEN_LINE.search(previous_line[-12:]) or (
        first.kind in BINARY and _BARE_ARITHMETIC.fullmatch(previous_line[-_NEAR_CHARS:])
    ):
        raise Refusal("the calculation may start on the line above")
    if (
        len(run) == 1
        or first.text not in ("-", "–", "*", "+")
        or (first.text != "*" and first.end == run[1].start)
    ):
        return run
    in_list = previous_line.lstrip().startswith(first.text + " ")
    if first.text in "-–" and not in_list and not run[1].label:
        raise Refusal("the dash may be a bullet or a minus sign")
    return run[1:]


def check_shape(text: str, run: list[Lexeme], subject: bool, bare_turn: bool) -> None:
    """Refuse dates, ranges, scores and sizes, which only look like calculations."""
    if _DATE_OR_PHONE.fullmatch(text) or (bare_turn and text in _IDIOMS):
        raise Refusal("this looks like a date, a phone number or a name")
    lone_dash = len(run) == 3 and run[1].text in "-–" and run[0].kind == run[2].kind == "number"
    if lone_dash:
        first, dash, second = run
        tight, rising = first.end == dash.start, first.value < second.value
        years = first.text.isdigit() and 1000 <= first.value <= 2100 and second.text.isdigit()
        short_years = len(second.text) == 2 and 0 < second.value - first.value % 100 <= (
            1 if dash.text == "-" else 99
        )
        if years and (tight or dash.text == "–") and (0 < second.value - first.value <= 150 or short_years):
            raise Refusal("this looks like a span of years")
        if rising and (subject or (tight and (dash.text == "–" or (second.label and not first.label)))):
            raise Refusal("this looks like a range")
    if subject and all(_is_weak(run, index) for index, lexeme in enumerate(run) if lexeme.kind != "number"):
        raise Refusal("in a sentence this may be a score, a size or a fraction")


def _is_weak(run: list[Lexeme], index: int) -> bool:
    """Whether a sign has other common uses in prose."""
    lexeme = run[index]
    tight = index == 0 or run[index - 1].end == lexeme.start
    return lexeme.text == "–" or (lexeme.text in ("-", "/", "x", "×") and tight)


def check_topic(context: str, text: str, names: set[str], value: Fraction) -> None:
    """Refuse where the text nearby speaks of another kind of arithmetic. `names` are the operations used."""
    context = context.lower()
    if found := _OTHER_ARITHMETIC.search(context):
        raise Refusal(f"the text mentions {found[0].strip()!r}, so this may not be ordinary arithmetic")
    if not re.search("[2-9]", text) and _BINARY_NUMBERS.search(context):
        raise Refusal("the numbers may be binary")
    if "divide" in names and value.denominator != 1 and _WHOLE_DIVISION.search(context):
        raise Refusal("the text may want a quotient and a remainder")
    in_degrees = "degree" in context or "°" in context
    if in_degrees and (names & INVERSE_TRIGONOMETRIC or (names & TRIGONOMETRIC and "π" not in names)):
        raise Refusal("the angle may be meant in degrees")
    if "e" in names and _VARIABLE_E.search(context):
        raise Refusal("e may be a variable")
