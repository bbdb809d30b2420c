"""Replies in a format such as JSON. No number is forced first, and a key that plainly names the result is filled in."""

import json
import re
from dataclasses import replace

from arb_calculator.expressions import Apply, Calculation, Refusal
from arb_calculator.reading.passages import Passage
from arb_calculator.reading.phrases import PLAIN


def check_no_format(passage: Passage) -> None:
    words = passage.language.everyday.fields
    for role, text in passage.history:
        if role in ("system", "user") and re.search(words.cue, text.lower()):
            raise Refusal("the reply is to come in a format of its own")
        if role == "system" and re.search(words.task, text.lower()):
            raise Refusal("the system asks for something other than a plain answer")


def question_of_field(passage: Passage) -> Passage:
    """The calculation that the open object is about: one of its own values, or the user's turn."""
    words, text = passage.language.everyday.fields, passage.original
    start = text.rfind("{")
    try:
        *earlier, _ = json.loads(text[start:] + ": 0}", object_pairs_hook=list)
    except (ValueError, RecursionError):
        raise Refusal("the key is not in a flat JSON object") from None
    sources = [
        str(value)
        for key, value in earlier
        if re.fullmatch(words.source, key.lower()) and re.search("[0-9]", str(value))
    ]
    turns = [(role, turn) for role, turn in passage.history if role in ("system", "user")]
    if any(re.search(words.rescaled, each.lower()) for each in (text[start:], *(turn for _, turn in turns))):
        raise Refusal("the result may be wanted in another form")
    if not sources:
        if [role for role, _ in passage.history[:1]] != ["user"] or text[:start].strip(" \n`").lower() not in (
            "",
            "json",
        ):
            raise Refusal("no calculation comes before the key")
        sources = [re.sub(f"(?i){words.instruction}", "", passage.history[0][1]).strip(" ,\n")]
    if len(sources) > 1:
        raise Refusal("the object holds several calculations")
    return replace(passage, kind="reply", original=sources[0], history=())


def as_field(calculation: Calculation, passage: Passage) -> Calculation:
    form, last = calculation.form, calculation.expression[-1]
    name = calculation.rule.partition(";")[0]
    if name == PLAIN and isinstance(last, Apply) and "%" not in calculation.text:
        name = last.name
    wanted = passage.language.everyday.fields.results[passage.trigger]
    if not re.fullmatch(wanted, name):
        raise Refusal(f"{passage.trigger!r} may name something else than the result")
    if form.percent or form.manner.notation not in ("", "decimal"):
        raise Refusal("the result is no JSON number")
    bare = form._replace(forced=False, spaced=True, signed=False, in_fractions=False, ends_reply=False, in_json=True)
    return calculation._replace(form=bare)
