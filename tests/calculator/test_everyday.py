"""Money, units, dates and totals, against decimal, pint and datetime."""

import datetime
import random
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

import pint
import pytest

from arb_calculator import ArithmeticRules, explain, solve
from arb_calculator.computing.measures import SIZES
from arb_calculator.reading.english.language import ENGLISH
from arb_calculator.reading.everyday.rows import MAX_ROWS
from arb_calculator.steps import Write, next_step
from arb_calculator.writing.guard import Choice

END = "<|im_end|>"
UNITS = pint.UnitRegistry(non_int_type=Fraction)
PINT_NAMES = {
    "floz": "fluid_ounce",
    "wh": "Wh",
    "kwh": "kWh",
    "kpa": "kPa",
    "kib": "KiB",
    "mib": "MiB",
    "gib": "GiB",
}


def chat(*turns, system=None):
    roles = ["user", "assistant"] * len(turns)
    rendered = "".join(f"<|im_start|>{role}\n{turn}{END}\n" for role, turn in zip(roles, turns, strict=False))
    return (f"<|im_start|>system\n{system}{END}\n" if system else "") + rendered + "<|im_start|>assistant\n"


def reply(prompt, **rules):
    """All that the block writes, one character at a time. It stops where the model gets a choice."""
    written = ""
    while not written.endswith(END):
        step = next_step(prompt + written, ArithmeticRules(**rules))
        if isinstance(step, Write):
            written += step.text[0]
        elif isinstance(step, Choice) and len(step.tokens) == 1:
            written += step.tokens[0]
        else:
            break
    return written


def cents(amount):
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def test_money_agrees_with_decimal():
    rng = random.Random(0)
    for _ in range(100):
        price, rate = Decimal(rng.randint(500, 10**6)) / 100, Decimal(rng.randint(10, 400)) / 10
        count, share = rng.randint(2, 99), rate / 100
        for request, expected in {
            f"What is {rate}% off ${price:.2f}?": price * (1 - share),
            f"Add {rate}% VAT to ${price:.2f}": price * (1 + share),
            f"Remove {rate}% VAT from ${price:.2f}": price / (1 + share),
            f"a {rate}% tip on ${price:.2f}": price * share,
            f"Split ${price:,.2f} between {count} people": price / count,
            f"{count} @ ${price:.2f}": price * count,
            f"${price:.2f} * {1 + share}^{count % 20}": price * (1 + share) ** (count % 20),
        }.items():
            assert Decimal(solve(chat(request)).lstrip("$").replace(",", "")) == cents(expected), request


@pytest.mark.parametrize(
    ("text", "rules", "answer"),
    [
        ("$187.45 / 4 =", {}, "$46.86"),
        ("$187.45 / 4 =", {"decimals": 4}, "$46.8625"),
        ("$187.45 / 4 =", {"decimals": 0}, "$47"),
        ("$187.46 / 4 =", {"rounding": "half_even"}, "$46.86"),
        ("$3.459 * 12.5 =", {}, "$43.2375"),
        ("$1 / 800 =", {}, "$0.00125"),
        ("¥1000 / 3 = ¥", {}, "333"),
        ("1.23456789 * 9.87654321 =", {}, "12.1932631112635269"),
        ("1.23456789 * 9.87654321 =", {"decimals": 3}, "12.193"),
        ("1/3 + 1/4 =", {"decimals": 2}, "0.58"),
        ("round(2.5) =", {"rounding": "down"}, "3"),
        ("1.234,56 * 2 =", {"decimal_comma": True}, "2.469,12"),
        ("10 / 3 =", {"decimal_comma": True}, "3,333333"),
        ("1.5 * 2 =", {"decimal_comma": True}, None),
        ("Milk: 1,29 €\nBread: 2,49 €\nTotal: ", {"decimal_comma": True}, "3,78"),
    ],
)
def test_spelling(text, rules, answer):
    assert solve(text, **rules) == answer


def test_each_unit_agrees_with_pint():
    rng, families = random.Random(1), {}
    for spelling, (name, family) in ENGLISH.measures.items():
        if name in SIZES and len(spelling) > 2:
            is_calendar = name in ("month", "year", "decade", "century")
            families.setdefault((family, is_calendar), {}).setdefault(name, spelling)
    for units in families.values():
        for source, spelling in units.items():
            target = rng.choice([unit for unit in units if unit != source])
            amount = Fraction(rng.randint(1, 10**5), 100)
            names = [PINT_NAMES.get(name, name) for name in (source, target)]
            names = [
                {"acre": "43560 * foot**2", "furlong": "660 * foot", "decade": "10 * year"}.get(name, name)
                for name in names
            ]
            if {"celsius", "fahrenheit"} & set(names):
                expected = UNITS.Quantity(amount, names[0]).to(names[1]).magnitude
            else:  # pint's acre and furlong are the US survey's, and its decade is a logarithm
                expected = (amount * UNITS(names[0]) / UNITS(names[1])).to("").magnitude
            request = f"Convert {float(amount)} {spelling} to {units[target]}"
            assert (reading := explain(chat(request)).reading), request
            assert float(reading.value) == pytest.approx(float(expected), rel=1e-12), request


def test_dates_and_times_agree_with_datetime():
    rng = random.Random(2)
    layouts = ("{0:%Y-%m-%d}", "{0.day} {0:%B %Y}", "{0:%B} {0.day}, {0.year}")
    for _ in range(100):
        start = datetime.datetime(1900, 1, 1) + datetime.timedelta(minutes=rng.randrange(10**8))
        days, minutes, layout = rng.randint(2, 5000), rng.randint(2, 1400), rng.choice(layouts)
        first, last = layout.format(start), layout.format(start + datetime.timedelta(days))
        assert reply(chat(f"What is {days} days after {first}?")) == last + END
        assert solve(chat(f"{last} - {days} days")) == first
        assert solve(chat(f"How many days between {first} and {last}?")) == str(days)
        now, later = (
            f"{time.hour % 12 or 12}:{time:%M} {'am' if time.hour < 12 else 'pm'}"
            for time in (start, start + datetime.timedelta(minutes=minutes))
        )
        assert reply(chat(f"{now} + {minutes} minutes")) == later + END
        assert solve(chat(f"How many minutes from {now} to {later}?")) == str(minutes)


def test_numbers_in_words():
    assert solve(chat("one hundred and twenty-three thousand four hundred fifty six plus one")) == "123457"
    assert solve(chat("two and a half million / twelve point five")) == "200000"


@pytest.mark.parametrize("rule", ENGLISH.everyday.manners, ids=lambda rule: rule.name)
def test_each_manner_reads_its_examples(rule):
    for text, answer in rule.examples.items():
        explanation = explain(text if text[-1] in "= " else chat(text))
        assert explanation.text == answer, explanation.reason
        assert rule.name in explanation.reading.rule.split("; ")


@pytest.mark.parametrize(
    ("turn", "written"),
    [
        ("347*291", "100977" + END),
        ("What percent of 240 is 54?", "22.5%" + END),
        ("1/3 + 1/4", "7/12" + END),
        ("5 km + 3 km", "8 km" + END),
        ("Convert 100 km/h to mph", "62.137119 mph" + END),
        ("what is 350F in °C", "176.666667°C" + END),
        ("3 feet * 4 feet", "12"),
    ],
)
def test_a_reply_ends_after_the_value_and_its_unit(turn, written):
    assert reply(chat(turn)) == written


@pytest.mark.parametrize(
    ("turns", "answer"),
    [
        (("10/3", "3.333333", "times 2", "6.666667", "times 3"), "20"),
        (("10/3", "3.33", "times 3"), "9.99"),
        (("$10/3", "$3.33", "times 3"), "$9.99"),
        (("10/3 to 1 decimal place", "3.3", "times 3"), "9.9"),
        (("3-10", "-7", "squared"), "49"),
        (("sqrt(2)", "1.414214", "square it"), "2"),
        (("1/3+1/4", "7/12", "divide 7 by that"), "12"),
        (("10/3", "3.333333", "as a fraction"), "10/3"),
        (("1 mile in km", "1.609344 km", "in meters"), "1609.344"),
        (("Share it out.", "Each gets 10 / 3 = 3.333333.", "times 3"), "10"),
        (("Share it out.", "Each of the 3 gets 4", "times 3"), None),
        (("2+2", "4", "plus 2 times 3"), None),
        (("2+2", "4", "add 3 and 4"), "7"),
    ],
)
def test_follow_ups(turns, answer):
    assert solve(chat(*turns)) == answer


def test_totals_agree_with_decimal():
    rng = random.Random(3)
    for size in (*rng.choices(range(2, 30), k=30), MAX_ROWS):
        rows = [(rng.randint(1, 9), Decimal(rng.randint(1, 10**6)) / 100) for _ in range(size)]
        table = "".join(f"| Pen | {count} | ${price:,.2f} |\n" for count, price in rows)
        answer = solve(chat(f"| Item | Qty | Price |\n|---|---|---|\n{table}What is the total?"))
        assert Decimal(answer.lstrip("$").replace(",", "")) == sum(count * price for count, price in rows)
        bullets = "".join(f"- Pen: {price:.2f}\n" for _, price in rows)
        assert solve(bullets + "Total: ") == f"{sum(price for _, price in rows):.2f}"


def test_a_table_past_the_limit_is_refused():
    assert "rows" in explain("- Pen: 1.50\n" * (MAX_ROWS + 1) + "Total: ").reason
    assert "longer" in explain(f"- {'Pen ' * 25}: 1.50\n" * 1500 + "Total: ").reason


def test_a_format_keeps_the_block_from_starting_the_reply():
    prompt = chat("What is 1,700 * 3.49?", system="Reply in JSON.")
    assert solve(prompt) is None
    assert solve(prompt + '{"result": ') == "5933"
    assert solve(prompt + '{"steps": [{"result": ') is None
