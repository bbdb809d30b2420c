"""The calculation with which a text ends, before an equals sign or a word such as "is"."""

import re
from functools import cache

from arb_calculator.expressions import Refusal

from .boundaries import NEAR_CHARS, boundary_before
from .grammar import Parser, unaccounted
from .language import Language, classes_of
from .markup import CLOSES, FILL, OPENS
from .passages import NO_CALCULATION, Line, Passage, Place
from .phrases import PLAIN, Found, Outline, any_phrase, ends_in_share, is_calculation, phrase_words
from .scanner import BINARY, Lexeme
from .shapes import check_shape
from .units import NO_UNIT

_CLAUSE_START = re.compile(rf".*(?:[=≈;{OPENS}](?!>)|\\approx|: |[.?!] (?=[A-Z]))")
_BLANK = f" {FILL}{OPENS}{CLOSES}"
_ENDS_IN_EQUATION = re.compile(r"= *-?\D?[0-9.,]+\s*\Z")
_SPLIT_NUMBER = re.compile(r"(?<![0-9.,])[0-9]{1,3}[,，] ?\Z")
_NAME_AND_DASH = re.compile(r"[0-9]+ ?[-–]")
_LETTER = re.compile(r"(?<![^ ])[A-Za-z] +\Z")  # as a word it would come before a number
_PLAIN_NAME = re.compile(r"(?!.*[0-9)] ?[-+*/×÷^x] ?[0-9($])(?:[-*•] )?[^=.\[\]\"#;]*")
_MOST_SKIPPED_LINES = 6
_MOST_CLOSING_WORDS = 6  # of a phrase, after its last operand


@cache
def _phrase_at_end(language: Language, asked: bool) -> re.Pattern[str]:
    return re.compile(
        rf"(?<![^ ])(?P<calculation>(?:{language.questions.article} )?(?:{any_phrase(language, asked)}))\Z"
    )


def _without_bullet(run: list[Lexeme], above: str) -> list[Lexeme]:
    """Drop a list's bullet, unless it may be an operator that continues the line above, or a minus sign."""
    first, above = run[0], above.rstrip("\n").rpartition("\n")[2]
    if len(run) == 1 or first.text not in ("-", "–", "*") or not run[1].spaced:
        return run
    if not above.lstrip().startswith(first.text + " "):
        if above.rstrip()[-1:] in tuple("0123456789)"):
            raise Refusal("the calculation may start on the line above")
        if first.kind == "subtract" and run[1].unit is NO_UNIT:
            raise Refusal("the dash may be a bullet or a minus sign")
    return run[1:]


def _phrase(pieces: list[list[Lexeme]], line: Line, passage: Passage, asked: bool = False) -> Found | None:
    if not any(is_calculation(piece) or piece[0].layout for piece in pieces[-_MOST_CLOSING_WORDS:]):
        return None
    # Only a phrase's words or signs can stand before its last operand.
    word, ends_in_operand = pieces[-2:][0][-1], is_calculation(pieces[-1]) and pieces[-1][0].kind not in BINARY
    if ends_in_operand and word.kind == "word" and word.text.lower() not in phrase_words(passage.language):
        return None
    outline = Outline(pieces, passage.language, passage.arities, line.latex)
    if not (match := _phrase_at_end(passage.language, asked).search(outline.text)):
        return None
    before = outline.pieces[: outline.text.count(" ", 0, match.start())]
    if before and before[-1][-1].kind in BINARY and (len(before) > 1 or before[0][0].text not in "-*"):
        raise unaccounted(before[-1][-1].text)
    return outline.read(match)


def _find(line: Line, passage: Passage, verb: str) -> tuple[Found, str]:
    """The calculation that ends a line, and the text before it."""
    text = line.text.rstrip(_BLANK).removesuffix("," if " " in verb else "")
    clause = _CLAUSE_START.match(text)
    pieces = line.pieces(passage, clause.end() if clause else 0, len(text))
    if not pieces:
        raise Refusal(NO_CALCULATION)
    run, found = pieces[-1], None
    if passage.is_priced and run[0].unit.money and ends_in_share(run):
        found = _phrase([run], line, passage, asked=True)  # "$80 + 10% = $" can mean only one thing
    elif len(pieces) > 1 and not any(lexeme.kind in BINARY and lexeme.spaced for lexeme in run[1:]):
        found = _phrase(pieces, line, passage)
    if found is None:
        if not is_calculation(run):
            raise unaccounted(run[0].text) if any(map(is_calculation, pieces)) else Refusal(NO_CALCULATION)
        if not text[: run[0].start].strip(_BLANK.replace(OPENS, "")):
            run = _without_bullet(run, line.above)
            text = text[run[0].start :].rjust(len(text))
        elif len(pieces) > 1 and run[0].kind in BINARY and (run[0].text != "-" or text[run[0].end :][:1] == " "):
            raise unaccounted(pieces[-2][0].text)
        # Only within one formula does LaTeX multiply what stands side by side.
        latex = line.latex and CLOSES not in text[run[0].start :]
        found = Found(PLAIN, Parser(run, passage.arities, latex).expression(), run)
    return found, text[: found.run[0].start]


def _line_with_calculation(passage: Passage) -> tuple[Line, set[str]]:
    """The last line or, if that only starts another step of it, the line above."""
    line = last = passage.line(len(passage.text))
    name = last.text.strip(_BLANK)
    if passage.kind != "sign" or (name and not _PLAIN_NAME.fullmatch(name)):
        return last, set()
    for _ in range(_MOST_SKIPPED_LINES):
        if not line.start:
            break
        line = passage.line(line.start - 1)
        is_remark = name and line.text.rstrip().endswith(":") and not re.search("[0-9=]", line.text)
        if line.text.strip(_BLANK) and not is_remark:
            left, equals, _ = line.text.partition("=")
            if not name and (equals or line.start + len(line.text) + 1 == last.start):
                return line, {"next line"}
            if equals and left.replace(FILL, "").strip(_BLANK) == name.replace(FILL, ""):
                return line, {"next line", "repeat"}
            break
    return last, set()


def read_statement(passage: Passage) -> Place:
    if passage.text.endswith("!"):
        raise unaccounted("!=")
    line, features = _line_with_calculation(passage)
    verb = passage.trigger if passage.kind == "word" else ""
    found, before = _find(line, passage, verb)
    first, written = found.run[0], line.text[found.run[0].start : found.run[-1].end]
    # "which is" looks back at the calculation alone, wherever that stands.
    roles = [classes_of(word, passage.language) for word in verb.split()]
    is_aside = len(roles) > 1 and "relative" in roles[0] and ("equating" in roles[1] or found.place == "subject")
    is_subject = (bool(verb) and not is_aside) or passage.has_manner
    # An earlier amount in the line may belong to the phrase, as in "a tea for $3 and 2 buns at $4".
    is_subject = is_subject or (found.place == "subject" and re.search("[0-9]", before) is not None)
    near = line.above[-NEAR_CHARS - 1 :] + before
    boundary = boundary_before(near, passage.language, first.kind == "subtract", is_subject)
    if len(first.text) == 3 and first.text.isdigit() and _SPLIT_NUMBER.search(before[-6:]):
        raise Refusal("a space may have slipped into the first number")
    if first.kind != "number" and (letter := _LETTER.search(before[-8:])):
        raise unaccounted(letter[0].strip())
    if boundary.names and _NAME_AND_DASH.match(written):
        raise Refusal("the first number may be a name")
    if found.rule == PLAIN and not passage.has_manner:
        check_shape(written, found.run, in_prose=bool(verb) and "equality" not in roles[0])
    is_bare = not before.strip(_BLANK) and not features
    return Place(line, found, boundary.name, is_bare, frozenset(features))
