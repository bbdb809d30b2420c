"""From the text before a trigger to the spelled answer: reading, computing and writing in a row."""

from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

from arb_calculator.computing.evaluator import Residues, Value, evaluate
from arb_calculator.reading.chat import ChatFormat
from arb_calculator.reading.english.language import ENGLISH
from arb_calculator.reading.formulas import formula_body
from arb_calculator.reading.language import NumberFormat
from arb_calculator.reading.passages import Passage, passage_before
from arb_calculator.reading.reader import read
from arb_calculator.reading.triggers import Trigger, Triggers
from arb_calculator.writing.guard import Ending
from arb_calculator.writing.spelling import MINOR_PLACES, endless_places, spell

from .expressions import Apply, Calculation, Form, Refusal
from .rules import ArithmeticRules

_WRITTEN_SIGNS = ("$", "€", "£")
_CURRENCIES = tuple(MINOR_PLACES)


@dataclass(frozen=True)
class Reading:
    """A calculation as written, its residues (None after a real function), its answer and value, and its rule."""

    expression: str
    residues: Residues | None
    answer: str
    value: Fraction
    rule: str


class Answer(NamedTuple):
    """An answer as it must go on from the trigger and lead that the text already has."""

    reading: Reading
    opening: str  # the space and signs that are due before the first digit
    spellings: tuple[str, ...]  # the block's own first; it also finishes the others
    suffix: str  # what a guard demands after the digits, such as a percent sign
    ending: Ending
    forced: bool  # if not, the model picks the form
    waits_for: str  # the whole part and the point of decimals that do not end, which the model must write itself
    unit: str  # the text that the block writes after the digits
    ends_reply: bool


@lru_cache(maxsize=32)
def triggers(chat: ChatFormat) -> Triggers:
    return Triggers(ENGLISH, chat)


@lru_cache(maxsize=512)
def _calculate_or_explain(passage: Passage, rules: ArithmeticRules) -> tuple[Calculation, Value] | str:
    try:
        calculation = read(passage, rules.strict, partial(_recall, rules=rules))
        formulas = {f"{formula.name}()": formula_body(formula) for formula in rules.formulas}
        places_of = partial(endless_places, manner=calculation.form.manner, rules=rules)
        return calculation, evaluate(calculation.expression, rules, formulas, places_of)
    except Refusal as refusal:
        return str(refusal)  # a cache keeps no exceptions


def _recall(passage: Passage, rules: ArithmeticRules) -> tuple[Calculation, tuple[str, ...]] | None:
    """An earlier calculation, and the digits that the block gave for it."""
    result = _calculate_or_explain(passage, rules)
    if not isinstance(result, str):
        with suppress(Refusal):
            return result[0], _answer(passage, Trigger(passage.kind, "", 0, "", False, ""), rules).spellings
    return None


def _ending(calculation: Calculation, whole: bool) -> Ending:
    form, operations = calculation.form, {item.name for item in calculation.expression if isinstance(item, Apply)}
    may_be_cents = form.mentions_cents and form.money not in _CURRENCIES and whole
    topics = {
        "cents": not (form.money == "cent" or may_be_cents),
        "remainder": "divide" in operations,
        "degrees": not operations.isdisjoint(("asin", "acos", "atan")),
    }
    return Ending(tuple(topic for topic, banned in topics.items() if banned), whole, step=form.on_next_line)


def _currency_in_lead(trigger: Trigger, form: Form) -> str:
    if form.latex and trigger.currency == "$" and "\\$" not in trigger.lead and not form.money:
        return ""  # it opens or closes LaTeX
    is_other_money = form.money in (*_CURRENCIES, "cent") and form.money != trigger.currency
    if trigger.currency and (form.percent or form.priceless or is_other_money):
        raise Refusal(f"the result is not an amount in {trigger.currency}")
    return trigger.currency


@lru_cache(maxsize=512)
def _answer(passage: Passage, trigger: Trigger, rules: ArithmeticRules) -> Answer:
    result = _calculate_or_explain(passage, rules)
    if isinstance(result, str):
        raise Refusal(result)
    calculation, (number, exact, residues) = result
    form = calculation.form
    if rules.strict and trigger.lead.strip():
        raise Refusal("the strict contract allows only spaces before the answer")
    currency = _currency_in_lead(trigger, form)
    money = currency or (form.money if form.money in _CURRENCIES else "")
    negative, spellings, is_cut_short = spell(number * 100 if form.percent else number, exact, money, form, rules)
    if trigger.minus and not negative:
        raise Refusal("the text has departed from the answer")
    minus, percent = "-" if negative else "", "%" if form.percent else ""
    sign = form.money if form.signed and form.money in _WRITTEN_SIGNS and not currency and not rules.strict else ""
    whole, point, _ = spellings[0].partition("," if rules.decimal_comma else ".")
    shown = minus + (currency or sign) + spellings[0] + percent
    return Answer(
        Reading(calculation.text, residues, shown, number, calculation.rule),
        opening=(" " if form.spaced and not trigger.lead else "") + ("" if trigger.minus else minus) + sign,
        spellings=spellings,
        suffix="\\%" if percent and form.latex else percent,
        ending=_ending(calculation, whole=spellings[0].replace(",", "").isdigit() and not rules.decimal_comma),
        forced=form.forced,
        waits_for=whole + (point or ".") if is_cut_short and not form.decimal_wanted else "",
        unit="" if currency or sign or form.in_json else form.manner.unit,
        # Markup that the model has opened is the model's to close.
        ends_reply=form.ends_reply and not trigger.lead.strip(f" -−{currency}"),
    )


def answer_after(text: str, trigger: Trigger, rules: ArithmeticRules, chat: ChatFormat) -> Answer:
    """The answer that belongs after a trigger and its lead. Raises a Refusal if there is none."""
    numbers = NumberFormat(",", ".") if rules.decimal_comma else NumberFormat()
    passage = passage_before(text, trigger, chat, ENGLISH, numbers, rules.formulas)
    return _answer(passage, trigger._replace(start=0), rules)
