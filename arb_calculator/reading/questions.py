"""A question that asks for one calculation and nothing else: a user's turn, or the line before an answer label."""

import re
from functools import cache

from arb_calculator.expressions import Refusal

from .language import Language
from .passages import Passage, Place
from .phrases import PLAIN, Outline, any_phrase
from .shapes import check_shape

# These also answer "Which date?" or "Which size?".
_LOOK_ALIKE = re.compile(r"[0-9]+(?: ?[-–/x×] ?[0-9]+){1,2}")
_CALCULATED = re.compile(r"(?:\A|= ?)-?\W?[0-9]")
_PHONE = re.compile("[0-9]{3}(?:[0-9]{2})?-[0-9]{4}")
_IDIOMS = ("24/7", "9/11", "50/50", "50-50", "20/20", "7-11", "7/11", "9-5", "10/10", "50/30/20", "4-4-2", "4-3-3")


@cache
def _patterns(language: Language, has_manner: bool) -> tuple[re.Pattern[str], re.Pattern[str], str]:
    """For outlines: the words that open a question, a whole one with plain arithmetic, and the frame of any."""
    words = language.questions
    request = words.request + f"|{language.everyday.manner_verbs}" * has_manner
    opening = rf"(?:(?:{words.courtesy}) (?:[-,!.:] )?){{0,6}}(?P<request>(?:(?:{request}) (?:: )?){{1,3}})?"
    closing = rf"(?P<closing>(?:(?:[,.?!] )?(?:{words.closing}) ){{0,4}})(?:[?.!] ){{0,3}}"
    plain = rf"(?P<calculation>(?:{words.article} )?(?P<plain>[NMPQE] ))"
    return re.compile(opening), re.compile(opening + plain + closing), opening + "{}" + closing


@cache
def _with_phrase(language: Language, has_manner: bool) -> re.Pattern[str]:
    phrase = rf"(?P<calculation>(?:{language.questions.article} )?(?:{any_phrase(language, asked=True)}))"
    return re.compile(_patterns(language, has_manner)[2].replace("{}", phrase))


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
    opening, plain, _ = _patterns(passage.language, passage.has_manner)
    match = plain.fullmatch(outline.text) or _with_phrase(passage.language, passage.has_manner).fullmatch(outline.text)
    if not match:
        raise outline.complaint(start.end() if (start := opening.match(outline.text)) else 0)
    found = outline.read(match)
    written = line.text[found.run[0].start : found.run[-1].end]
    is_worded = found.rule != PLAIN and found.run[0].kind == "word"
    is_equated = re.search(passage.language.questions.equals, match["closing"])
    is_request = bool(label or match["request"] or is_equated or is_worded or passage.has_manner)
    is_exclaimed = written.endswith("!") and not line.text[found.run[-1].end :].strip()
    if is_exclaimed and (len(found.run) > 2 or not is_request) and written.count("!") == 1:
        raise Refusal("the exclamation mark may or may not be a factorial")
    if not (is_turn or label or match["request"]):
        raise Refusal("no question comes before the answer label")
    if not is_request and (found.rule == "ratio" or _PHONE.fullmatch(written)):
        raise Refusal("the numbers may be a score, a reading or a phone number")
    if is_turn and not is_request and not passage.recalled:
        _check_conversation(passage, written)
    # "What is 9/11?" asks about a thing, unlike "Calculate 9/11".
    about_a_thing = re.fullmatch(passage.language.questions.about, (match["request"] or "").strip())
    if is_turn and not label and "=" not in match["closing"] and about_a_thing and not passage.has_manner:
        if written in _IDIOMS or (found.rule == "difference" and not re.search("[-,$€£]", written)):
            raise Refusal("the numbers may be names")
        if found.rule == PLAIN:
            check_shape(written, found.run, in_prose=False)
    return Place(line, found, "a question", True, frozenset())
