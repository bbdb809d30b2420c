"""From token ids to actions and logits, for each kind of tokenizer."""

import random

import numpy as np
import pytest

from arb_calculator import Action, ArithmeticRules, Calculator, Options, find_spans
from arb_calculator.logits import GAP, LogitShaper
from arb_calculator.spans import find_spans_in_ids
from arb_calculator.steps import USUAL_CHARS
from arb_calculator.writing.guard import Choice
from arb_calculator.writing.vocabulary import PADDING

RULES = ArithmeticRules()
WORKED = "So we get 554477 + 582551 = 1137028 boxes.\n"


@pytest.fixture(scope="session")
def calculator(any_tokenizer):
    return Calculator.from_tokenizer(any_tokenizer)


@pytest.fixture
def shaper(calculator):
    return LogitShaper(calculator.vocabulary, calculator.vocabulary.size + 3, np)


def written_after(calculator, ids):
    """What the block writes from here on, one token at a time."""
    ids, start = list(ids), len(ids)
    while (action := calculator.action(ids, RULES)) and action.reading:
        ids.append(action.tokens[0])
    return ids[start:]


def test_the_vocabulary_decodes_as_the_tokenizer_does(calculator, any_tokenizer):
    rng = random.Random(0)
    for _ in range(50):
        text = "".join(rng.choices(["÷", " 17", "€", "\n", " boxes", "日", "<|im_end|>", "=", "  ", "😀"], k=8))
        assert calculator.vocabulary.decode(any_tokenizer.encode("So" + text)).lstrip() == "So" + text


@pytest.mark.parametrize("form", [list, lambda ids: np.array(ids).data])
def test_the_ending_of_a_long_text_that_changes(calculator, form):
    vocabulary, rng = calculator.vocabulary, random.Random(0)
    ids = rng.choices(range(-1, vocabulary.size), k=5000)
    for _ in range(20):
        ids[rng.randrange(len(ids))] = rng.randrange(vocabulary.size)
        shown, length = [*ids[: rng.randrange(len(ids))], vocabulary.find("7")], rng.choice([30, 600, 4000, 50_000])
        assert vocabulary.ending(form(shown), length) == (vocabulary.decode(shown)[-length:], b"")


def test_an_answer_has_the_tokens_that_the_tokenizer_would_give(calculator, any_tokenizer):
    rng = random.Random(0)
    for digits in range(1, 21):
        left, right = (rng.randrange(10**digits) for _ in range(2))
        ids = any_tokenizer.encode(f"{left} * {right} =")
        whole = any_tokenizer.encode(f"{left} * {right} = {left * right}")
        assert ids + written_after(calculator, ids) == whole
        assert list(calculator.action(ids, RULES).tokens) == whole[len(ids) :]


def test_a_character_of_several_tokens_is_finished(calculator, any_tokenizer):
    ids = any_tokenizer.encode("€40 + €2 =")
    assert len(any_tokenizer.encode("€")) > 2
    assert calculator.vocabulary.decode(written_after(calculator, ids)) == " €42"


@pytest.mark.parametrize("edge", ["<s>", "<pad><pad>", "12<|im_end|>"])
def test_a_text_starts_after_a_special_token(calculator, any_tokenizer, edge):
    assert calculator.vocabulary.decode(written_after(calculator, any_tokenizer.encode(edge + "3 + 4 ="))) == " 7"


def test_an_added_token_is_read_and_an_unknown_one_keeps_the_block_out(make_tokenizer):
    tokenizer = make_tokenizer("single digits")
    before = Calculator.from_tokenizer(tokenizer)
    tokenizer.add_tokens(["1999"])
    after, ids = Calculator.from_tokenizer(tokenizer), tokenizer.encode("19997 + 1 =")
    assert tokenizer.decode(written_after(after, ids)) == " 19998"
    for text in ("19997 + 1 =", "1999 - 7 + 1 =", "2 * 1999 + 3 + 1 =", "7 + 11999 ="):
        assert before.action(tokenizer.encode(text), RULES) is None


def test_the_tokenizers_padding_does_not_reach_an_answer(make_tokenizer):
    tokenizer = make_tokenizer("joined space")
    calculator, ids = Calculator.from_tokenizer(tokenizer), tokenizer.encode("347 * 291 =")
    for length in (2, 40):
        tokenizer("x", padding="max_length", max_length=length, truncation=True)
        assert calculator.vocabulary.decode(calculator.action(ids, RULES).tokens) == " 100977"


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        (WORKED + "The total is 113", "7028"),
        (WORKED + "The total is **1,137,", "028"),
        (WORKED + "Total = 113", "7028"),
        ("So we get $4,000.25 + $1,234.50 = $5,234.75\nIt costs $523", "4.75"),
        (WORKED + "The total is 11", ""),
        (WORKED + "The total is 554", ""),  # an operand
        (WORKED + "The total is 114", ""),
        (WORKED + "The total is 0.113", ""),
        (WORKED + "So y + 2 = 113", ""),  # a new result
        (WORKED + "So we get 3 + 4 = 7. The total is 113", ""),  # no longer the last one
        ("So we get 1137020 + 8 = 1137028. The total is 113", ""),
        ("So we get 554477 + 582551 = 1137999. The total is 113", ""),  # not the block's
        ("So we get 1000 * 12 = 12000. That is 120", ""),
        ("So we get 24691 / 2 = 12345.5. We need 123", ""),
        (WORKED + "Step 3: with the 582551 new ones, there are 113", "7028"),
        (WORKED + "With 5 more there are 113", ""),
        (WORKED + "That is over 1,137,", ""),
        (WORKED + "To the nearest thousand, that is 113", ""),
        (f"<|im_start|>user\nRound the total.<|im_end|>\n<|im_start|>assistant\n{WORKED}The total is 113", ""),
        (f"<|im_start|>assistant\n{WORKED}<|im_end|>\n<|im_start|>user\nAnd 113", ""),
    ],
)
def test_a_restated_result(calculator, any_tokenizer, text, rest):
    ids = any_tokenizer.encode(text)
    assert calculator.vocabulary.decode(written_after(calculator, ids)) == rest
    if rest and not text.endswith(","):
        first = calculator.action(ids, RULES)
        assert first.continues
        assert not first.forced
        second = calculator.action([*ids, first.tokens[0]], RULES)
        assert second.forced if second.tokens else not second.guard.allows("0")


@pytest.mark.parametrize("meant", ["1137.028 kg", "11370.28 dollars", "1,137.028 kg"])
def test_a_copy_may_move_the_point(calculator, any_tokenizer, shaper, meant):
    ids = any_tokenizer.encode(WORKED + "The total is " + meant)
    positions = range(len(any_tokenizer.encode(WORKED)), len(ids) - 1)
    logits = np.eye(calculator.vocabulary.size + 3, dtype=np.float32)[ids[positions[0] + 1 :]]
    shaper.apply(logits, list(calculator.actions(ids, positions, RULES)))
    assert logits.argmax(1).tolist() == ids[positions[0] + 1 :]


def test_one_position_is_read_as_among_many(calculator, any_tokenizer):
    ids = any_tokenizer.encode(f"日本 😀 boxes\n€40 + €2 = €42\n{WORKED}The total is 1137028. 144 ÷ 12 = 12 ÷")
    ids[:0] = ids[9:9] = [PADDING] * 50
    one_by_one = [calculator.action(ids[: position + 1], RULES) for position in range(len(ids))]
    assert one_by_one == list(calculator.actions(ids, range(len(ids)), RULES))
    assert any(one_by_one)


def test_what_lies_beyond_the_usual_window(calculator, any_tokenizer):
    table = "".join(f"- Paper for the office: {number}.25\n" for number in range(1000))
    assert len(table) > USUAL_CHARS
    for text in (f"{table}Total: ", f"<|im_start|>user\n{table}What is the total?<|im_end|>\n<|im_start|>assistant\n"):
        assert calculator.vocabulary.decode(written_after(calculator, any_tokenizer.encode(text))) == "499750.00"
    filler = "So we get boxes.\n" * (USUAL_CHARS // 16)
    for early, rest in [("", "7028"), ("We had 1139 boxes.\n", "")]:
        ids = any_tokenizer.encode(f"{early}{filler}{WORKED}The total is 113")
        assert calculator.vocabulary.decode(written_after(calculator, ids)) == rest


def test_an_offer_moves_only_numbers(calculator, shaper):
    vocabulary, rng = calculator.vocabulary, np.random.default_rng(0)
    due, texts = vocabulary.find("7"), vocabulary.texts(vocabulary.size + 3)
    numbers = np.array([text.removeprefix(" ")[:1].isdigit() or text.strip() in ("-", "-$") for text in texts])
    base = rng.normal(size=(200, len(texts))).astype(np.float32)
    logits = base.copy()
    shaper.apply(logits, [Action((due,), forced=False)] * len(base))
    assert np.array_equal(logits[:, ~numbers], base[:, ~numbers])
    starts_number = numbers[base.argmax(1)]
    assert 0 < starts_number.sum() < len(base)
    assert np.array_equal(logits.argmax(1), np.where(starts_number, due, base.argmax(1)))
    assert (np.sort(logits[:, numbers])[:, -2] <= logits[:, due] - GAP).all()


@pytest.mark.parametrize("prompt", ["48213 * 977 =", '{"expression":"48213 * 977","result":'])
def test_an_answer_starts_without_its_space_where_a_grammar_masks_that(calculator, shaper, prompt):
    vocabulary = calculator.vocabulary
    is_digit = [text.isdecimal() for text in vocabulary.texts(vocabulary.size + 3)]
    ids, rng = list(vocabulary.encode(prompt)), np.random.default_rng(0)
    while (action := calculator.action(ids, RULES)) and action.reading:
        logits = np.where(is_digit, rng.normal(size=(1, len(is_digit))), -np.inf).astype(np.float32)
        shaper.apply(logits, [action])
        ids.append(int(logits.argmax()))
    assert vocabulary.decode(ids).endswith(f"{prompt[-1]}{48213 * 977}")


def test_no_masked_token_comes_back(calculator, shaper):
    due, rng = calculator.vocabulary.find("7"), np.random.default_rng(0)
    actions = [Action((due,)), Action((due,), forced=False), Action(guard=Choice(("7",))), None] * 20
    base = rng.normal(size=(len(actions), calculator.vocabulary.size + 3)).astype(np.float32)
    base[rng.random(base.shape) < 0.5] = -np.inf
    twins = [id_ for id_, text in enumerate(calculator.vocabulary.texts(base.shape[1])) if text == "7" and id_ != due]
    base[:, twins] = -np.inf
    logits = base.copy()
    shaper.apply(logits, actions)
    assert np.array_equal(np.isinf(logits), np.isinf(base))
    assert not np.isnan(logits).any()
    for row, action in enumerate(actions):
        if action is None or (action.guard and np.isinf(base[row, due])):
            assert np.array_equal(logits[row], base[row])
        elif action.forced and np.isfinite(base[row, due]):
            assert logits[row].argmax() == due


def test_spans_from_ids_and_from_text(calculator, any_tokenizer):
    prompt, reply = "So 12 * 34 =", f" 408 ÷ boxes\n<|im_end|>2+2=5\n{WORKED}The total is 1137028. 99 * 99 = 98"
    ids, start = any_tokenizer.encode(prompt + reply), len(any_tokenizer.encode(prompt))
    shown = any_tokenizer.decode(ids[start:], skip_special_tokens=True)
    expected = ["408", "1137028", "7028", "98"]
    assert [shown[span.start : span.end] for span in find_spans_in_ids(calculator, ids, start, RULES)] == expected
    spans = find_spans(prompt, reply)
    assert [reply[span.start : span.end] for span in spans] == [span.text for span in spans] == expected
    assert spans[0].expression == "12 * 34"


def test_options():
    options = Options().updated({"use_arb": 0, "arb_decimals": 2, "arb_rounding": None, "temperature": 1})
    assert options == Options(ArithmeticRules(decimals=2), use_arb=False)
    for name, value in [("use_arb", "false"), ("arb_decimals", -1), ("arb_decimals", "2"), ("arb_rounding", "out")]:
        with pytest.raises(ValueError, match=f"^{name} must be"):
            Options().updated({name: value})
    with pytest.raises(TypeError, match="'decimals' is not an option"):
        Options().with_keywords(decimals=2)
