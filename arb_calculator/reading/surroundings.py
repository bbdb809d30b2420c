"""Reasons, found around a well-formed expression, why it may not mean what it says."""

import re
from fractions import Fraction

from arb_calculator.expressions import Refusal

from .lexicon import (
    ARITHMETIC_WORDS,
    CLAUSE_WORDS,
    DETERMINERS,
    FUNCTION_NOUNS,
    INVERSE_TRIGONOMETRIC,
    LABEL_WORDS,
    MONTHS,
    OPERATORS,
    RESULT_NOUNS,
    SUBJECT_LEADS,
    TRIGONOMETRIC,
    words,
)
from .scanner import BINARY, Lexeme
from .units import MEASURES, PER_WORDS, POWER_WORDS, PREPOSITIONS, RATES

NEAR_CHARS = 120  # how much of the line before an expression can make it part of something larger

# Words and numbers, with any hyphen or slash that only joins them to a word, and single signs.
_PIECE = re.compile(r"(?:[a-zà-öø-ÿ]++|[0-9]++(?:[.,][0-9]++)*+)(?:'[a-z]++|[-/][a-z]{2,}+)*+|\\[a-z]++|[-=]>|[^ ]")
_OPERATOR_SPELLINGS = {spelling for spellings in OPERATORS.values() for spelling in spellings} - {"times"}
_LINKS = words("and to by of from over than or")
_BEFORE_A_SIGN = CLAUSE_WORDS | SUBJECT_LEADS | _LINKS

# The punctuation that a calculation may follow. Any other sign is taken to belong to it.
_SEPARATOR = re.compile(
    r"""(?: (?:[^. ]|[^.][ ]{2})\.[ ] | [;?][ ]? | [^0-9]![ ] | \#[ ]
      | [^0-9 ][ ]{0,3}[:,][ ]? | [0-9](?:[ ]{2,3})?[:,][ ]    # but not in 10:30 or 3,5
      | (?<![=!])(?<!=[ ])=[ ]? | (?:≈|\\approx|[→⇒]|[-=]>)[ ]?  # but not == or a wiki heading
      | (?<![0-9<])(?<![0-9][ ])<< | (?<![<>])[<>][ ]? | ^[ >]*>[ ]?  # but not a shift
      | (?:^|[ (\[:=])["'“‘] | [A-Za-z]{2}[.!?]?[)"”][ ]       # a quotation opens, or a remark closes
      | ^[ ]*\|(?:.*\|)?[ ]                                    # a cell of a table
    )$""",
    re.VERBOSE,
)
_OPEN_LINE = re.compile(r"(?:[\w)] ?[+/×÷^]|[\w)] [-*x]|[0-9)][-*]|\\times|\\cdot|\bplus|\bminus) *$")
_BARE_ARITHMETIC = re.compile(r"[-+*/×÷^()$.,0-9 ]*[0-9)] *")

_DATE_OR_PHONE = re.compile(
    r"(?:1[5-9]|20)\d\d([-/])(?:1[0-2]|[1-9])\1(?:[12]\d|3[01]|[1-9])"
    r"|(?:[12]\d|3[01]|[1-9])([-/])(?:[12]\d|3[01]|[1-9])\2(?:19|20)\d\d"
    r"|(?:1[0-2]|[1-9])/(?:[12]\d|3[01]|[1-9])/[12]\d"
    r"|(?:1-)?(?:\d{3}-|\(\d{3}\) ?)\d{3}-\d{4}|\d{3}-\d\d-\d{4}"
)
_MIXED_NUMBER = re.compile(r"(?<![^ ])[0-9]++-[1-9]/[1-9][0-9]?(?![^ ])")
_IDIOMS = words("24/7 9/11 50/50 50-50 20/20 7-11 7/11 9-5")

_OTHER_ARITHMETIC = re.compile(
    r"\b(?:mod(?:ulo)?\b|modular arith|hex(?:adecimal)?\b|octal|ternary|boolean|bitwise|xor\b|gf\("
    r"|clock arith|on a clock|z_\{?[0-9]|(?:12|24)-hour clock|concatenat"
    r"|in base[ -](?!10\b|ten\b)|base[ -](?!10\b)[0-9]{1,2}[:,)])"
    r"|\\[pb]mod|≡|[ℤ𝔽]"
)
_BINARY_NUMBERS = re.compile(r"\bbinary\b|\bbase[ -](?:2|two)\b")
_WHOLE_DIVISION = re.compile(
    r"\bremainders?\b(?! of (?:the|his|her|their))|\bquotient|(?:integer|floor|long|euclidean) division"
)
_LINEAR = words("e add subtract multiply divide negate")
_VARIABLE_E = re.compile(r"(?<![\w^*+/-])(?<![*+/-] )[a-e] ?=|\blet e\b")


def check_start(before: str, run: list[Lexeme], subject: bool) -> None:
    """Refuse unless the text before the expression on its line leaves it whole.

    `subject` says that a word such as "is" follows, whose subject may be more than the expression.
    """
    before = before[-NEAR_CHARS:]
    opened = before.rstrip("([{ ")
    if not opened:
        return
    if opened.lstrip().startswith(("= =", "==")):
        raise Refusal("the line is a heading")
    joint = opened + " " * before.startswith(" ", len(opened))
    pieces = _PIECE.findall(opened.lower())
    if _SEPARATOR.search(joint, 0 if joint.lstrip()[0] in "|>" else max(0, len(joint) - 8)):
        _check_separator(pieces, run, subject)
    elif joint[-1] == " " and opened[-1].isalpha() and pieces[-1][0].isalpha():
        pieces = pieces[:-1] if pieces[-1] == "the" else pieces
        if pieces and pieces[-1][-1].isalpha():
            _check_words(pieces, run)
        _check_clause(pieces, run)
        if subject:
            _check_subject(pieces)
    else:
        raise Refusal(f"the calculation may start at or before {pieces[-1]!r}")


def _last_three(pieces: list[str]) -> list[str]:
    return ["", "", "", *pieces][-3:]


def _is_number(piece: str) -> bool:
    return piece[:1].isdigit()


def _check_separator(pieces: list[str], run: list[Lexeme], subject: bool) -> None:
    third, second, last = _last_three(pieces)
    if last == "," and _is_number(second) and third not in ("=", "is"):
        if subject:
            raise Refusal("the calculation is the last item of a list")
        if third not in LABEL_WORDS and len(second) <= 3 and re.fullmatch("[0-9]{3}", run[0].text):
            raise Refusal("a space may have slipped into the first number")


def _check_words(pieces: list[str], run: list[Lexeme]) -> None:
    """The words just before the expression must not change its first number."""
    third, second, last = _last_three(pieces)
    changes_it = (
        (last in ARITHMETIC_WORDS and last != "one" and second not in DETERMINERS)
        or (len(last) == 1 and last not in "ai")
        or last in ("times", "than", "per")
        or (last in ("of", "by") and (second in ARITHMETIC_WORDS or len(second) == 1 or _is_number(third)))
        or (last == "and" and second in ARITHMETIC_WORDS)
        or (last == "of" and (second in FUNCTION_NOUNS or third == "absolute"))
        or (last in _LINKS and _is_number(second) and not (last in ("and", "or") and third in ("=", "is")))
    )
    if changes_it:
        raise Refusal(f"{last!r} may be part of the calculation")
    is_label = last in LABEL_WORDS and second not in DETERMINERS and not _is_number(second)
    is_label = is_label or (last in MONTHS and second not in PREPOSITIONS - {"on"})
    if is_label and run[0].text.replace(".", "").isdigit():
        raise Refusal(f"the number after {last!r} may be a name")
    if run[0].kind == "subtract" and last not in _BEFORE_A_SIGN:
        raise Refusal(f"the minus sign may subtract from {last!r}")
    if last not in _BEFORE_A_SIGN and _is_tight_range(run):
        raise Refusal("this looks like a range")
    # "2 hours 30 minutes" and "5 feet and 3 inches" are one quantity.
    larger = MEASURES.get(second if last == "and" else last)
    smaller = MEASURES.get(run[0].label[0]) if run[0].label else None
    if larger and smaller and larger != smaller and larger[1] == smaller[1]:
        raise Refusal("the first quantity is written in two units")


def _is_tight_range(run: list[Lexeme]) -> bool:
    return len(run) == 3 and run[1].text == "-" and run[0].end == run[1].start and run[0].value < run[2].value


def _check_clause(pieces: list[str], run: list[Lexeme]) -> None:
    """Refuse where the clause has an earlier operator or count: "25 + his 1 + 1", "2 shirts at $10 + $5"."""
    label = run[0].label
    counts = "each" in label or (bool(label) and _last_three(pieces)[-1] in PREPOSITIONS - {"of"})
    for distance, piece in enumerate(reversed(pieces)):
        is_bullet = distance == len(pieces) - 1
        if (piece in _OPERATOR_SPELLINGS and not is_bullet) or (counts and distance <= 3 and _is_number(piece)):
            raise Refusal(f"the calculation may start at or before {piece!r}")
        if piece in CLAUSE_WORDS or not piece[0].isalpha():
            return


def _check_subject(pieces: list[str]) -> None:
    third, second, last = _last_three(pieces)
    if last in RESULT_NOUNS or (last in ("of", "to", "for") and second in RESULT_NOUNS):
        whole = third not in ("place", "face") and "of" not in pieces[-4:-1]
    elif last == "by":
        whole = second in ("start", "begin")
    elif last == "and":
        whole = not second[:1].isalpha()
    else:
        whole = last in SUBJECT_LEADS or last in CLAUSE_WORDS - {"when"} or not last[:1].isalpha()
    if not whole:
        raise Refusal(f"the sentence may be about more than the calculation, because of {last!r}")


def check_last_unit(run: list[Lexeme]) -> None:
    """Where no sign ends the calculation, words after it may ask for something else: "2 + 2 in French"."""
    label = [word for word in run[-1].label if word.isalpha()]
    known = (MEASURES, RATES, PER_WORDS, POWER_WORDS, ("people", "children"))
    for previous, word in zip(["", *label], label, strict=False):
        plain = any(word in table for table in known) or word.endswith("s") or previous in PER_WORDS
        if not plain or (word == "in" and len(label) > 1):
            raise Refusal(f"{word!r} may change the question")


def without_bullet(run: list[Lexeme], previous_line: str) -> list[Lexeme]:
    """Drop the bullet from an expression that starts its line, unless it may continue the line above."""
    first, previous_line = run[0], previous_line[-NEAR_CHARS:]
    in_list = previous_line.lstrip().startswith(first.text + " ")
    continues = first.kind in BINARY and _BARE_ARITHMETIC.fullmatch(previous_line)
    if continues or _OPEN_LINE.search(previous_line[-12:]):
        raise Refusal("the calculation may start on the line above")
    if len(run) == 1 or first.text not in ("-", "–", "*", "+"):
        return run
    if first.kind == "subtract" and first.end == run[1].start:
        return run
    if first.kind == "subtract" and not in_list and not run[1].label:
        raise Refusal("the dash may be a bullet or a minus sign")
    return run[1:]


def check_shape(text: str, run: list[Lexeme], *, in_prose: bool = False, alone: bool = False) -> None:
    """Refuse dates, ranges, scores and sizes, which only look like calculations.

    More shapes are in doubt before "is" (`in_prose`), and as a user's whole turn (`alone`).
    """
    if _DATE_OR_PHONE.fullmatch(text) or (alone and text in _IDIOMS):
        raise Refusal("this looks like a date, a phone number or a name")
    if " " in text and _MIXED_NUMBER.search(text):
        raise Refusal("a hyphen before a fraction may join a mixed number")
    bracketed = len(run) == 5 and run[0].kind == "open"
    pair = run[1:-1] if bracketed else run
    if len(pair) == 3 and pair[0].kind == pair[2].kind == "number":
        _check_pair(pair[0], pair[1], pair[2], in_prose, bracketed)
    signs = [index for index, lexeme in enumerate(run) if lexeme.kind != "number"]
    if in_prose and signs and all(_has_other_uses(run, index) for index in signs):
        raise Refusal("in a sentence this may be a score, a size or a fraction")


def _check_pair(first: Lexeme, sign: Lexeme, second: Lexeme, in_prose: bool, bracketed: bool) -> None:
    tight, en_dash = first.end == sign.start, sign.text == "–"
    shared_unit = bool(second.label) and not first.label
    rising = first.value < second.value
    if sign.text == "/" and tight and shared_unit and (rising or second.label[0] in MEASURES):
        raise Refusal("a fraction of a unit is a quantity, not a calculation")
    if sign.text not in "-–":
        return
    if (tight or en_dash or bracketed) and (first.text + second.text).isdigit() and 1000 <= first.value <= 2100:
        span = second.value - (first.value % 100 if len(second.text) == 2 else first.value)
        if 0 < span <= (150 if en_dash or len(second.text) > 2 else 1):
            raise Refusal("this looks like a span of years")
    if rising and (in_prose or (tight and (en_dash or shared_unit))):
        raise Refusal("this looks like a range")


def _has_other_uses(run: list[Lexeme], index: int) -> bool:
    lexeme = run[index]
    tight = index == 0 or run[index - 1].end == lexeme.start
    return lexeme.text == "–" or (lexeme.text in ("-", "/", "x", "×") and tight)


def check_topic(context: str, text: str, operations: frozenset[str], value: Fraction) -> None:
    """Refuse where the text nearby speaks of another kind of arithmetic."""
    context = context.lower()
    if found := _OTHER_ARITHMETIC.search(context):
        raise Refusal(f"the text mentions {found[0].strip()!r}, so this may not be ordinary arithmetic")
    if not re.search("[2-9]", text) and _BINARY_NUMBERS.search(context):
        raise Refusal("the numbers may be binary")
    if "divide" in operations and value.denominator != 1 and _WHOLE_DIVISION.search(context):
        raise Refusal("the text may want a quotient and a remainder")
    bare_angle = operations & INVERSE_TRIGONOMETRIC or (operations & TRIGONOMETRIC and "π" not in operations)
    if bare_angle and ("degree" in context or "°" in context):
        raise Refusal("the angle may be meant in degrees")
    in_equation = operations & {"add", "subtract"} and operations <= _LINEAR
    if "e" in operations and (in_equation or _VARIABLE_E.search(context)):
        raise Refusal("e may be a variable")
