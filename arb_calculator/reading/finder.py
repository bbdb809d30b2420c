"""Where in a line the expression starts: in a statement that ends in it, or in a question that is only it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from arb_calculator.expressions import Expression, Refusal

from .grammar import Parser
from .lexicon import COURTESIES, PHRASES, QUESTION_LABELS, REQUESTS, RESULT_NOUNS
from .scanner import OPERAND_ENDS, Lexeme, any_of, scan
from .surroundings import check_last_unit, check_shape, check_start, without_bullet

NO_CALCULATION = "no calculation comes before the trigger"

_CLAUSE_START = re.compile(r".*(?:[=≈;]|\\approx|: |[.?!] (?=[A-Z]))")
_PHRASE_HEAD = re.compile(rf"\b(?:{any_of(PHRASES)}) ", re.IGNORECASE)
_QUESTION_START = re.compile(
    rf" *+(?P<label>(?:{any_of(QUESTION_LABELS)})(?: ?[0-9]{{1,3}})? *+[:.](?![0-9]))?"
    rf"(?: *+(?:{any_of(COURTESIES)})\b[,!.]?){{0,3}}"
    rf"(?P<request>(?: *+(?:{any_of(REQUESTS)})\b:?){{1,2}})?"
    rf"(?: *+(?:the )?(?:exact )?(?:{any_of(RESULT_NOUNS)}) (?:of|to)\b| *+the\b)? *+",
    re.IGNORECASE,
)
_QUESTION_END = re.compile(
    r"(?: *+(?:=|\bequals?(?: to)?|\bis))?(?: *+(?:_{2,9}|\bwhat))?(?:,? please| for me| exactly)?"
    r"(?: *+[?.]{1,3})? *+\Z"
)


class Found(NamedTuple):
    """An expression, its lexemes, and where it starts: before them, if a phrase such as "sum of" leads."""

    expression: Expression
    run: list[Lexeme]
    start: int

    @property
    def end(self) -> int:
        return self.run[-1].end

    @property
    def is_phrase(self) -> bool:
        return self.start < self.run[0].start


def _scan(line: str, start: int, arities: Mapping[str, int]) -> list[Lexeme]:
    return scan(line, dict.fromkeys(arities, "function"), start)


def _parse(run: list[Lexeme], arities: Mapping[str, int]) -> Found:
    if not run:
        raise Refusal(NO_CALCULATION)
    return Found(Parser(run, arities).expression(), run, run[0].start)


def _find_phrase(line: str, start: int, arities: Mapping[str, int]) -> Found | None:
    heads = list(_PHRASE_HEAD.finditer(line, start))
    if not heads or not (phrase := PHRASES.get(heads[-1][0].strip().lower())):
        return None
    run = _scan(line, heads[-1].end(), arities)
    try:
        return Found(Parser(run, arities).phrase(phrase), run, heads[-1].start())
    except Refusal:
        return None  # in "a total of 3 + 4" the words are only prose


def _trailing_run(lexemes: list[Lexeme]) -> list[Lexeme]:
    """The lexemes from the end back to the first that cannot belong to the same expression.

    The run is parsed whole or not at all. A shorter one would turn `x + 2 * 3` into `2 * 3`.
    """
    depth = 0
    for index in reversed(range(len(lexemes))):
        kind = lexemes[index].kind
        rest = lexemes[index + 1 : index + 2]
        beside = kind in OPERAND_ENDS and bool(rest) and rest[0].kind == "number"
        if kind in ("word", "other") or (depth == 0 and (beside or kind in ("open", "comma"))):
            return lexemes[index + 1 :]
        depth += (kind == "close") - (kind == "open")
    return lexemes


def find_in_statement(line: str, previous_line: str, arities: Mapping[str, int], verb: str) -> Found:
    """The expression that ends a line. `verb` is the word after it, such as "is", if no sign follows."""
    if " " in verb and verb.split()[0] in ("which", "we", "you"):
        line = line.removesuffix(",")
    clause = _CLAUSE_START.match(line)
    start = clause.end() if clause else 0
    found = _find_phrase(line, start, arities)
    if found is None:
        run = _trailing_run(_scan(line, start, arities))
        if run and not line[: run[0].start].strip():
            run = without_bullet(run, previous_line)
            line = line[run[0].start :].rjust(len(line))
        found = _parse(run, arities)
        check_shape(line[found.start : found.end], run, in_prose=verb not in ("", "equal", "equals"))
    check_start(line[: found.start], found.run, subject=bool(verb))
    if verb:
        check_last_unit(found.run)
    return found


def find_in_question(line: str, arities: Mapping[str, int], whole_turn: bool) -> Found:
    """The expression in a line that asks for nothing else. A chat turn needs no "What is" or "Q:"."""
    opening, closing = _QUESTION_START.match(line), _QUESTION_END.search(line, max(0, len(line) - 50))
    assert opening and closing  # both patterns match the empty string
    line = line[: closing.start()]
    found = _find_phrase(line, 0, arities)
    if found is None or found.start > opening.end():
        found = _parse(_scan(line, opening.end(), arities), arities)
        if not (opening["label"] or opening["request"]):
            if not whole_turn:
                raise Refusal("no question comes before the answer label")
            if "=" not in closing[0]:
                check_shape(line[found.start : found.end], found.run, alone=True)
        elif whole_turn and (opening["request"] or "").strip().lower().startswith("what"):
            check_shape(line[found.start : found.end], found.run, alone=True)
    check_last_unit(found.run)
    return found
