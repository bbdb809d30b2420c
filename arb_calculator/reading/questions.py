"""A question that asks for one calculation and nothing else: a user's turn, or the line before an answer label."""

import re
from functools import cache

from arb_calculator.expressions import Refusal

from .contexts import check_shape
from .language import Language
from .passages import Passage, Place
from .phrases import PLAIN, Outline, any_phrase

# These also answer "Which date?" or "Which size?".
_LOOK_ALIKE = re.compile(r"[0-9]+(?: ?[-–/x×] ?[0-9]+){1,2}")
_CALCULATED = re.compile(r"(?:\A|= ?)-?\W?[0-9]")
_IDIOMS = ("24/7", "9/11", "50/50", "50-50", "20/20", "7-11", "7/11", "9-5")


@cache
def _patterns(language: Language) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """For outlines: the words that open a question, and the whole of one."""
    words = language.questions
    opening = rf"(?:(?:{words.courtesy}) (?:[,!.] )?){{0,4}}(?P<request>(?:(?:{words.request}) (?:: )?){{1,3}})?"
    calculation = rf"(?P<calculation>(?:{words.article} )?(?:(?P<plain>[NE] )|{any_phrase(language)}))"
    closing = rf"(?P<closing>(?:(?:, )?(?:{words.closing}) ){{0,4}})(?:[?.] ){{0,3}}"
    return re.compile(opening), re.compile(opening + calculation + closing)


def _check_conversation(passage: Passage, written: str) -> None:
    """A turn with no request in it may be the answer to what the assistant has asked."""
    words = passage.language.questions
    said = next((text.lower() for role, text in passage.history if role == "assistant"), "")
    asks = re.search(words.asks, said[-400:]) and not re.search(words.offers_help, said[-200:])
    if asks or (said and _LOOK_ALIKE.fullmatch(written) and not _CALCULATED.search(said[:200])):
        raise Refusal("the turn may answer the assistant's question")


def read_question(passage: Passage) -> Place:
    is_turn = passage.kind == "reply"
    line = passage.line(len(passage.text.rstrip(" *\n")))
    if is_turn and line.above.strip():
        raise Refusal("the user's turn is more than a calculation")
    label = re.match(rf"(?i)\W*?(?:{passage.language.questions.label})", line.text)
    outline = Outline(line.pieces(passage, label.end() if label else 0), passage.language, passage.arities, line.latex)
    opening, question = _patterns(passage.language)
    if not (match := question.fullmatch(outline.text)):
        raise outline.complaint(start.end() if (start := opening.match(outline.text)) else 0)
    found = outline.read(match)
    written = line.text[found.run[0].start : found.run[-1].end]
    is_request = bool(label or match["request"] or match["closing"] or found.rule != PLAIN)
    if not (is_turn or label or match["request"]):
        raise Refusal("no question comes before the answer label")
    if is_turn and not is_request:
        _check_conversation(passage, written)
    # "What is 9/11?" asks about a thing, unlike "Calculate 9/11".
    about_a_thing = re.fullmatch(passage.language.questions.about, (match["request"] or "").strip())
    if is_turn and not label and "=" not in match["closing"] and about_a_thing:
        if written in _IDIOMS or (found.rule == "difference" and not re.search("[-.,$€£]", written)):
            raise Refusal("the numbers may be names")
        check_shape(written, found.run, in_prose=False)
    return Place(line, found, "a question", True, frozenset())
