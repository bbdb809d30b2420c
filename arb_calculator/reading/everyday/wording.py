"""What a language supplies for everyday calculations. Every pattern is matched without regard to case."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from arb_calculator.expressions import Manner


class Numerals(NamedTuple):
    """Numbers in words.

    Attributes:
        parts: Denominators, such as "thirds".
        suffixes: Scales that touch a number, as in "45k". All but "k" need a currency sign.
        particles: The words inside a number, by the letters that `numerals.py` gives them.
    """

    values: Mapping[str, int]
    parts: Mapping[str, int]
    suffixes: Mapping[str, int]
    particles: Mapping[str, str]


class MannerRule(NamedTuple):
    """Words that say how to give an answer. The pattern may have the groups places, digits, step, up and down."""

    name: str
    pattern: str
    manner: Manner
    examples: Mapping[str, str]


class FollowUps(NamedTuple):
    """`completions` rewrite a turn that leaves the last result out, so that it has one of the `pronouns`."""

    pronouns: str
    correction: str  # in a turn that may replace the last request
    completions: tuple[tuple[str, str], ...]


class Totals(NamedTuple):
    """Patterns for lists and tables.

    Attributes:
        label, request, title: A whole label of a total, a line that asks for one, and a harmless line above rows.
        whole: Words in that label that narrow nothing down.
        separator: Between rows on one line.
        opening: The label of a subtotal that may be the first row.
        subtotal: In the label of a row that may sum up those above it.
        no_part: In the label of a row that is not plainly a part to add.
        deduction: In the label of a row that is a part only if it is negative.
        no_sum: In a heading over numbers whose sum means nothing, or that are only some of the parts.
        numbered: Numbers that a label may hold, since they count nothing.
        income, basis: In a label: money coming in, and a period or unit. Rows must agree in these.
        additive, kind: In a heading: over numbers that add up, and over words that tell kinds of rows apart.
        quantity, cost, price, amount: Whole headings of columns.
        multiplied: The headings of a quantity and of a price for each, joined by "|".
    """

    label: str
    request: str
    title: str
    whole: str
    separator: str
    opening: str
    subtotal: str
    no_part: str
    deduction: str
    no_sum: str
    numbered: str
    quantity: str
    cost: str
    price: str
    amount: str
    multiplied: str
    income: str
    basis: str
    additive: str
    kind: str


class Fields(NamedTuple):
    """Patterns for replies in a format such as JSON.

    Attributes:
        cue: In a text that asks for a format.
        task: In a system's turn that wants something other than plain answers.
        instruction: A whole sentence that only asks for one.
        source: A key whose value is a calculation.
        results: The keys that name a result, and the rules or last operations whose result they name.
        rescaled: In a text that changes how the result is given.
    """

    cue: str
    task: str
    instruction: str
    source: str
    results: Mapping[str, str]
    rescaled: str


class Everyday(NamedTuple):
    numerals: Numerals
    manners: tuple[MannerRule, ...]
    manner_cues: tuple[str, ...]  # one is in any text with a manner, in lower case
    manner_verbs: str  # these only open a request with a manner, as "round" does
    steps: Mapping[str, Fraction]  # what one may round to
    months: tuple[str, ...]
    halves: tuple[str, str]  # of a day
    clock_words: Mapping[str, int]  # hours that have names
    between_names: Mapping[str, str]  # words that are operators between named operands
    any_item: frozenset[str]  # "per piece" is a price of whatever is counted
    follow_ups: FollowUps
    totals: Totals
    fields: Fields
