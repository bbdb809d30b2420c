"""The total of a list or table, where its rows are plainly all of the parts."""

import re
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from arb_calculator.expressions import MULTIPLY, Calculation, Form, Manner, Refusal
from arb_calculator.reading.contexts import (
    SENTENCE_CHARS,
    SIGHT_CHARS,
    check_contexts,
    check_number_format,
    is_in_language,
)
from arb_calculator.reading.language import classes_of
from arb_calculator.reading.passages import Passage
from arb_calculator.reading.triggers import TABLE_CHARS
from arb_calculator.reading.units import Quantity, Terms, without_units

from .columns import table_sum
from .lists import check_earlier_text, list_sum
from .meanings import chain
from .parts import NOT_ALIKE, NOT_ALL, Sum, has, subject_of
from .rows import cells_of


def _calculation(passage: Passage, total: Sum, label: str) -> Calculation:
    language, amounts = passage.language, [amount for amount in total.amounts if amount]
    heading = next((line for line in reversed(total.above) if line.strip()), "")
    if len(amounts) < max(2, len(total.amounts)) or has(language.everyday.totals.no_sum, f"{heading[-200:]} {label}"):
        raise Refusal(NOT_ALL)
    currencies = {amount.currency for amount in amounts} - {""}
    units = {amount.unit.rstrip("s") for amount in amounts if amount.value}
    unit = max((amount.unit for amount in amounts), key=len)
    is_unit = not classes_of(unit, language).isdisjoint(("measure", "noun", "plural")) and unit not in ("m", "s")
    if len(currencies) > 1 or len(units) > 1 or (unit and (not is_unit or "reserved" in classes_of(unit, language))):
        raise Refusal(NOT_ALIKE)
    sight = "\n".join(total.above)[-SIGHT_CHARS:]
    check_contexts(f"{sight}\n{label}", set(), language)
    if passage.numbers.point == ".":
        written = " ".join(f"{float(amount.value):.{amount.places}f}" for amount in amounts)
        check_number_format(written, is_in_language(f"{sight} {label}", language), "", language)
    operands: list[Terms] = [
        (Quantity(amount.value), *(() if count == 1 else (Quantity(count), MULTIPLY)))
        for amount, count in zip(amounts, total.counts, strict=True)
    ]
    places, is_reply = max(amount.places for amount in amounts), passage.kind == "reply"
    currency = "".join(currencies)
    is_measured = unit.lower() in language.measures and language.measures[unit.lower()].family != "money"
    keeps_places = all(count.denominator == 1 for count in total.counts) and not (currency and places == 1)
    form = Form(
        forced=is_reply,
        decimal_wanted=True,
        spaced=not is_reply,
        grouped=any(amount.grouped for amount in amounts),
        money=currency,
        signed=all(amount.signed for amount in amounts),
        priceless=is_measured or not (currency or places or unit or len(amounts) > 3),
        manner=Manner(
            step=Fraction(1, 10**places) if keeps_places else None, unit=f" {unit}" * bool(unit and is_reply)
        ),
        ends_reply=is_reply,
    )
    text = " + ".join(
        ("" if count == 1 else f"{float(count):g} * ") + cell
        for amount, count in zip(amounts, total.counts, strict=True)
        for cell in [str(Decimal(int(amount.value * 10**amount.places)).scaleb(-amount.places))]
    )
    return Calculation(text, "total", without_units(chain(operands)), form)


def _lines(passage: Passage) -> list[str]:
    if len(passage.original) >= TABLE_CHARS:
        raise Refusal(f"the text with the rows is longer than {TABLE_CHARS:,} characters")
    return passage.text.replace("**", "").replace("\\$", "$").split("\n")


def _without_blanks_at_end(lines: list[str]) -> list[str]:
    return "\n".join(lines).rstrip().split("\n")


def read_total(passage: Passage) -> Calculation:
    """After a label such as "Total:", or in a cell of a table's row of totals."""
    words, (*lines, label) = passage.language.everyday.totals, _lines(passage)
    lines = _without_blanks_at_end(lines)
    if passage.trigger == "|":
        return _calculation(passage, table_sum(lines, label, words), cells_of(label)[0])
    total = (
        table_sum(lines, None, words) if "|" in lines[-1] else list_sum(lines, label.strip(" -*•#>"), passage.language)
    )
    earlier = "".join(text for _, text in passage.history)
    check_earlier_text(earlier, "\n".join(total.above)[-SENTENCE_CHARS:], lines[len(total.above) :])
    # "Total apples" after a list of fruit asks for only some of it.
    heading = " ".join(total.above[-3:]).lower()
    rows = [line.lower() for line in lines[len(total.above) :] if re.search("[0-9]", line)]
    for word in subject_of(label, words):
        if word[:5] not in heading and not all(word[:5] in row for row in rows):
            raise Refusal(f"the total of {word!r} may not be that of these rows")
    return _calculation(passage, total, label)


def on_several_lines(passage: Passage) -> Passage:
    """A request such as "Add up these: rent 950, gym 35" with a line for each row. Any other passage stays as it is."""
    request, colon, rows = passage.original.strip().partition(": ")
    if (
        "\n" in request + rows
        or not colon
        or not re.fullmatch(f"(?i){passage.language.everyday.totals.request}", request)
    ):
        return passage
    lines = re.split(passage.language.everyday.totals.separator, rows.removesuffix("."))
    return replace(passage, original="\n".join([request, *lines])) if len(lines) > 1 else passage


def read_request_for_total(passage: Passage) -> Calculation:
    """A user's turn with rows, and a request for their total above or below them."""
    words, lines = passage.language.everyday.totals, _without_blanks_at_end(_lines(passage))
    lines = lines[next(place for place, line in enumerate(lines) if line.strip()) :]
    first, last = (re.fullmatch(f"(?i){words.request}", line.strip()) for line in (lines[0], lines[-1]))
    lines = _without_blanks_at_end(lines[bool(first) : len(lines) - bool(last)])
    if not (first or last):
        raise Refusal("the user's turn is more than a calculation")
    total = table_sum(lines, None, words) if "|" in lines[-1] else list_sum(lines, "", passage.language)
    if not re.fullmatch(f"(?i)(?:{words.title})?", " ".join(total.above).strip()):
        raise Refusal("the user's turn is more than a calculation")
    return _calculation(passage, total, "")
