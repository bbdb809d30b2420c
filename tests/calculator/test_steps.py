"""Writing an answer symbol by symbol, guarding its end, and finding firings."""

import random
import re
from pathlib import Path

import pytest

from arb_calculator.firings import find_firings
from arb_calculator.rules import ArithmeticRules, Formula
from arb_calculator.steps import CONTEXT_CHARS, TAIL_CHARS, Guard, Write, may_act, next_step

RULES = ArithmeticRules(formulas=(Formula("drag", ("v", "c"), "c * v^2 / 2"),))
ROWS = (Path(__file__).parent / "accepted.txt").read_text(encoding="utf-8").splitlines()
TEXTS = [row.rsplit(" → ", 1)[0].replace("⏎", "\n").replace("␣", " ") for row in ROWS if " → " in row]
PIECES = [*{piece for text in TEXTS for piece in re.findall(r"\\?[A-Za-z]+|.|\n", text)}]
PIECES = [*sorted(PIECES), "drag(", "\ufffd", "٣", "İ", "ſ", "\x00", "1e999", "<|im_end|>\n<|im_start|>assistant\n"]


def passes(text, tokens):
    """Whether the guard lets all of these tokens follow the text."""
    for token in tokens:
        step = next_step(text, RULES)
        assert not isinstance(step, Write)
        if step is not None and not step.allows(token):
            return False
        text += token
    return True


def mutations(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        text = rng.choice(TEXTS)
        for _ in range(rng.randint(1, 4)):
            start = rng.randint(0, len(text))
            text = text[:start] + rng.choice(PIECES) + text[start + rng.choice([0, 0, 1, 3]) :]
        yield text


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("347 * 291 =", " 100977"),
        ("347*291=", "100977"),
        ("347 * 291 = 1009", "77"),
        ("347 * 291 =1", "00977"),
        ("347 * 291 = 100,", "977"),
        ("1,850 * 12 = 22", ",200"),
        ("1,850 * 12 = 222", "00"),
        ("3 - 10 =", " -7"),
        ("$5 - $8 = -", "$3"),
        ("$1.50 * 3 =", " $4.50"),
        ("$1.50 * 3 = $4.5", "0"),
        ("It costs $2. 9/2 = $", "4.50"),
        ("Q: What is 6 times 7?\nA:", " 42"),
    ],
)
def test_what_is_left_to_write(text, rest):
    assert next_step(text, RULES).text == rest


@pytest.mark.parametrize(
    "text", ["2+2=5", "2+2=45", "2+2=-", "3-10=7", "2+2=four", "2+2=4\n", "2+2=4 and", "2+2=4, ", "2+2=4. ", ""]
)
def test_the_block_lets_go(text):
    assert next_step(text, RULES) is None


def test_symbol_by_symbol_gives_the_same_answer():
    for text in TEXTS:
        first = next_step(text, RULES)
        if isinstance(first, Write):
            for length in range(1, len(first.text)):
                step = next_step(text + first.text[:length], RULES)
                assert (step.text, step.reading) == (first.text[length:], first.reading), text
            assert isinstance(next_step(text + first.text, RULES), Guard), text


@pytest.mark.parametrize(
    "tokens",
    [
        *([token] for token in ("0", "7", "%", " %", "½", "²", "e", "k", "!", "(", "+", " -", "*", " ×", "/", "^")),
        *([token] for token in (" x", " million", " Million", " cents", " percent", " squared", " \ufffd", "\\%")),
        [".", "5"],
        [".", "0", "5"],
        [".", "0", "0", "1"],
        [".", "0", "0", "%"],
        [",", "0"],
        [":", "3"],
        [" ", "1"],
        ["  ", " ", "1"],
        [" R", " ", "2"],
        [" r", "2"],
        [" mill", "ion"],
        [" per", " cent"],
        [" times", " ", "2"],
        [" times", " ", "¼"],
        [" times", " ("],
        [" times", " ", " ("],
        [" R", " ", " ", "2"],
        [" with", " a", " remainder"],
        [",", " remainder"],
        [" \\", "times"],
        ["**", "2"],
        ["**", " million"],
        ["}", "\\", "%"],
        [" \\", "text", "{", " million"],
    ],
    ids=repr,
)
def test_the_guard_bans_what_changes_the_value(tokens):
    assert passes("84 / 7 = 12", tokens[:-1])
    assert not passes("84 / 7 = 12", tokens)


@pytest.mark.parametrize(
    "tokens",
    [
        *([token] for token in ("\n", "<|im_end|>", "<|endoftext|>", ")", " =", " dollars", " centimeters", "cm")),
        [".", "0", "0", "."],
        [".", " ", "5"],
        [",", " ", "5"],
        [" R", "oses"],
        [" mill", "imeters"],
        [" per", " day"],
        [" times", " a", " day"],
        ["**", ".", "\n"],
        ["}", "$", "."],
        [" \\", ")"],
    ],
    ids=repr,
)
def test_the_guard_allows_the_rest(tokens):
    assert passes("84 / 7 = 12", tokens)


def test_bans_that_depend_on_the_calculation():
    assert not passes("13 / 50 = 0.26", [" cents"])
    assert not passes("17 / 5 = 3.4", ["0"])
    assert not passes("17 / 5 = 3.4", [".", "0"])
    assert passes("25 cents * 3 = 75", [" cents"])
    assert not passes("atan(1) = 0.785398", [" degrees"])
    assert passes("20 + 5 = 25", [" degrees"])


def test_a_percentage_gets_its_sign():
    assert passes("50% - 25% = 25", ["%", " of"])
    assert not passes("50% - 25% = 25", ["."])
    assert not passes("50% - 25% = 25", ["%", " +"])
    assert passes("\\(50\\% - 25\\% = 25", ["\\", "%"])


@pytest.mark.parametrize(
    ("text", "rest", "forced"),
    [
        ("347 * 291 =", " 100977", True),
        ("Q: What is 6 times 7?\nA:", " 42", True),
        ("\\(3 \\times 4 =", " 12", True),
        ("It costs $2.\n2*148 =", " 296", False),
        ("so the area is 3 * 4 =", " 12", False),
        ("We expand it:\nx = 5\n\\[ 3 \\times 4 =", " 12", False),
        ("347 times 291 is", " 100977", False),
        ("Total = 3 * 4 + 5\nTotal =", " 17", False),
        ("so the area is 3 * 4 = 1", "2", True),
    ],
)
def test_in_running_text_the_model_picks_the_form(text, rest, forced):
    step = next_step(text, RULES)
    assert (step.text, step.forced) == (rest, forced)


def test_endless_decimals_wait_for_the_whole_part_and_the_point():
    text = "so the radius is $r = \\sqrt{18} ="
    assert [next_step(text + more, RULES) for more in ("", " ", " 4", " 3", " 3.")] == [None] * 5
    assert next_step(text + " 4.", RULES).text == "242641"
    assert next_step(text.replace("18} =", "18} \\approx"), RULES).text == " 4.242641"


@pytest.mark.parametrize("tokens", [[" +"], [" \\", "times"], [" (", "5"], ["\\left"], ["\\", "sin"], ["x"]], ids=repr)
def test_a_result_on_the_next_line_cannot_become_a_step(tokens):
    assert not passes("Total = 3 * 4 + 5\nTotal = 17", tokens)


def test_equal_guards_are_shared():
    assert len({next_step(f"{n} * 3 = {n * 3}{tail}", RULES) for n in range(50) for tail in ("", "}", "**")}) <= 2


def test_only_the_window_matters():
    product = f"{10**200 - 1} * {10**200 - 7:,} ="
    text = "Lorem ipsum. " * 500 + product + next_step(product, RULES).text + " million"
    for end in range(len(text) - 560, len(text), 7):
        assert next_step(text, RULES, end) == next_step(text[end - CONTEXT_CHARS : end], RULES)


def test_may_act_is_conservative_and_a_fuzz_raises_nothing():
    acted = 0
    for text in mutations(seed=0, count=3000):
        step = next_step(text, RULES)
        text += step.text + " R 2" if isinstance(step, Write) else ""
        for end in range(max(0, len(text) - 12), len(text) + 1):
            if next_step(text, RULES, end) is not None:
                acted += 1
                assert may_act(text[:end][-TAIL_CHARS:])
        list(find_firings(text, RULES))
    assert acted > 1000


def test_may_act_is_false_for_most_prose():
    prose = "In 1969 the crew of three landed, and the world watched as it is said to have never done before."
    assert (
        sum(may_act(prose[: match.end()]) for match in re.finditer(r"\w+|\S", prose)) == 3
    )  # after the year, "is" and "to"


def test_firings():
    text = "2+2=4, 1/2 = 50%, 2/3 = 0.67, 2*3+4 = 6 + 4 = 10, 7 times 8 is 54, 3+3 = ?, 3 + 4 is odd, 1 + 1 == 2"
    firings = list(find_firings(text))
    assert [(firing.reading.answer, firing.found, firing.verdict) for firing in firings] == [
        ("4", "4", "agrees"),
        ("0.5", "50%", "same value"),
        ("0.666667", "0.67", "same value"),
        ("10", "6 + 4", "same value"),
        ("10", "10", "agrees"),
        ("56", "54", "disagrees"),
    ]
    assert all(isinstance(next_step(text, RULES, firing.position), Write) for firing in firings)


def test_a_result_on_the_next_line_is_not_made_a_step_after_its_unit():
    guard = next_step("Height = (23 + 27 + 28) / 3\nHeight = 26 inches", RULES)
    assert [guard.allows(token) for token in (" /", " +", " tall", ".", "/year")] == [False, False, True, True, True]
    assert next_step("(23 + 27 + 28) / 3 = 26 inches", RULES) is None


def test_a_proportion_may_follow_a_quotient_with_units():
    assert not next_step("We set up a proportion.\n\n5 miles / 2 pounds of coal =", RULES).forced
