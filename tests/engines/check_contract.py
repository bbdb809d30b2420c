"""What the block promises in every engine. Run it with `--engine` and `--model`."""

import json
import re

import pytest

A, B = 738291046551, 902817364425
SHOP = "The shop sold 48213 lamps at 977 dollars each."
RECEIPT = "| Item | Cost |\n|---|---|\n| Lamps | 48,213.40 |\n| Desks | 11,858.70 |\n| Chairs | 977.25 |\n| Total |"
SCHEMA = {
    "type": "object",
    "properties": {"total": {"type": "number"}},
    "required": ["total"],
    "additionalProperties": False,
}


def turns(*contents):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(contents)]


# Name: the earlier turns of a chat, the text to go on from, the settings, and how the reply must start.
CONTRACT = {
    "a product": (None, "347 * 291 =", {}, f" {347 * 291}"),
    "twelve digits": (None, f"{A} * {B} =", {}, f" {A * B}"),
    "a negative result": (None, "1250 - 98761 =", {}, " -97511"),
    "no spaces": (None, "987654+123456789=", {}, f"{987654 + 123456789}"),
    "money": (None, "$19.99 * 37 =", {}, " $739.63"),
    "money to the cent": (None, "$187.45 / 4 =", {}, " $46.86"),
    "a fraction": (None, "5/12 + 7/18 =", {}, " 29/36"),
    "a JSON field": (turns("What is 1703 * 3.49? Reply as JSON."), '{"total": ', {}, "5943.47"),
    "a table's total": (None, RECEIPT, {}, " 61,049.35"),
    "sampled with a penalty": (None, "11111111 * 9999 =", {"temperature": 1.3, "penalty": 1.5}, " 111099998889"),
    "a bare calculation": (turns("90817*6354"), "", {}, f"{90817 * 6354}"),
    "a later turn": (turns("Hello!", "Hello! How can I help?", "What is 7719 * 3812?"), "", {}, f"{7719 * 3812}"),
    "in mid-reply": (turns(f"{SHOP} How much did it take?"), "Multiply them:\n48213 * 977 =", {}, f" {48213 * 977}"),
    "the model's own calculation": (
        None,
        "Product of 12 and 3: 12 * 3 = 36\nProduct of 25 and 4: 25 * 4 = 100\nProduct of 48213 and 977:",
        {},
        f" 48213 * 977 = {48213 * 977}",
    ),
    "an answer already begun": (None, "48213 * 977 = 471", {}, "04101"),
    "a wrong result to copy": (None, "48213 * 977 = 47104999\n48213 * 977 =", {}, f" {48213 * 977}"),
    "decimals by default": (None, "2000 / 3 =", {}, " 666.666667"),
    "arb_decimals": (None, "2000 / 3 =", {"arb_decimals": 2}, " 666.67"),
    "arb_rounding": (None, "2000 / 3 =", {"arb_decimals": 3, "arb_rounding": "down"}, " 666.666"),
    "arb_decimal_comma": (None, "1.234,56 * 0,7 =", {"arb_decimal_comma": True}, " 864,192"),
    "no look-ahead": (None, "48213 * 977 =", {"arb_lookahead": False}, f" {48213 * 977}"),
}
# Name: a turn that is only a calculation, the settings, and the whole reply.
WHOLE_REPLIES = {
    "a number": ("What is 8123 times 977?", {}, f"{8123 * 977}"),
    "money": ("What is 15% off $187.45?", {}, "$159.33"),
    "a unit": ("Convert 37 inches to cm", {}, "93.98 cm"),
    "a fraction": ("What is 5/12 + 7/18?", {}, "29/36"),
    "a date": ("What is 45 days after January 17, 2026?", {}, "March 3, 2026"),
    "decimal commas": ("What is 12,5 * 0,75?", {"arb_decimal_comma": True}, "9,375"),
    "sampled with a penalty": ("Convert 37 inches to cm", {"temperature": 1.3, "penalty": 1.5}, "93.98 cm"),
}
PROSE = [
    (None, "The lighthouse keeper climbed the stairs and"),
    (None, "In 1969, 3 astronauts flew 384,400 km to the Moon. The mission"),
    (None, "def area(r):\n    x = 2 * r\n    y ="),
    (turns("Name three rivers in Europe, and say how long each is."), ""),
]


def prompt_of(engine, messages, text):
    return (engine.render(messages) if messages else "") + text


@pytest.mark.parametrize(("messages", "text", "settings", "start"), CONTRACT.values(), ids=CONTRACT)
def test_the_answer_is_exact_and_ends(engine, messages, text, settings, start):
    reply = engine.decode(engine.generate(prompt_of(engine, messages, text), len(engine.encode(start)) + 2, **settings))
    assert re.match(re.escape(start) + r"(?!\d|[.,]0*[1-9])", reply), reply


@pytest.mark.parametrize(("question", "settings", "reply"), WHOLE_REPLIES.values(), ids=WHOLE_REPLIES)
def test_a_reply_ends_after_its_value(engine, question, settings, reply):
    ids = engine.generate(engine.render(turns(question)), 24, **settings)
    assert engine.decode(ids) == reply and len(ids) < 24


@pytest.mark.parametrize("question", ["What is 1703 * 3.49? Reply as JSON.", "What is 1703 * 3.49?"])
def test_a_field_of_structured_output_is_exact(engine, question):
    if not engine.takes_schema:
        pytest.skip("transformers has no structured output")
    reply = engine.decode(engine.generate(engine.render(turns(question)), 32, schema=SCHEMA))
    assert json.loads(reply) == {"total": 5943.47}


@pytest.mark.parametrize("token", ["7", " million", "%"])
def test_the_guard_bans_what_would_change_the_value(engine, token):
    (favoured,) = engine.encode(token)
    prompt, bias = "48213 * 977 = 47104101", {favoured: 30.0}
    assert engine.generate(prompt, 1, bias=bias, use_arb=False) == [favoured]
    assert engine.generate(prompt, 1, bias=bias) != [favoured]


def test_switched_off_it_is_the_plain_engine(engine):
    ids = engine.generate(f"{A} * {B} =", 8, use_arb=False)
    assert ids == engine.generate(f"{A} * {B} =", 8, plain=True)
    assert not f" {A * B}".startswith(engine.decode(ids))


@pytest.mark.parametrize("option", [{"arb_decimals": -1}, {"arb_rounding": "nearest"}, {"use_arb": "no"}])
def test_a_bad_option_is_named_and_the_engine_goes_on(engine, option):
    with pytest.raises(Exception, match=f"{next(iter(option))} must be"):
        engine.generate("1 + 1 =", 2, **option)
    assert engine.decode(engine.generate("4004 + 5005 =", 5)).startswith(" 9009")


@pytest.mark.parametrize(("messages", "text"), PROSE)
def test_greedy_prose_is_untouched(engine, messages, text):
    prompt = prompt_of(engine, messages, text)
    assert engine.generate(prompt, 32) == engine.generate(prompt, 32, plain=True)
