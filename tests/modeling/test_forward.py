"""One pass: what the block changes, and all that it leaves alone."""

import random

import pytest
import torch
from peft import LoraConfig, get_peft_model

from configuration_arb import SOURCE_PRIMES
from modeling_arb import ArbForCausalLM, certify
from modeling_arb.internals import CACHE_ARGUMENT


def encode(tokenizer, text):
    return tokenizer(text, return_tensors="pt").input_ids


def continuation(model, tokenizer, prompt, count=12, **options):
    ids = encode(tokenizer, prompt)
    return tokenizer.decode(model.generate(ids, max_new_tokens=count, **options)[0, ids.shape[1] :])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_logits_are_the_bases_outside_an_answer_and_its_end(model, base, tokenizer, device, dtype):
    before, answer, after = "So we get 12 * 34 =", " 408", "\nWhat is the total? 5 boxes, 2 + 2"
    ids = encode(tokenizer, before + answer + after).to(device)
    differs = (model.to(device, dtype)(ids).logits != base.to(device, dtype)(ids).logits).any(-1)[0]
    first = len(tokenizer.encode(before)) - 1
    assert differs.nonzero().flatten().tolist() == list(range(first, first + len(answer) + 1))


def test_switched_off_it_is_the_base(model, base, tokenizer):
    ids = encode(tokenizer, "3 + 4 = 7")
    assert torch.equal(model(ids, use_arb=False).logits, base(ids).logits)


def test_a_false_equation_has_a_bounded_cost_and_the_block_lets_go(model, base, tokenizer):
    ids = encode(tokenizer, "2+2=5")
    logits = model(ids).logits[0]
    assert 60 < -logits[-2].log_softmax(-1)[ids[0, -1]] <= 100
    assert torch.equal(logits[-1], base(ids).logits[0, -1])


@pytest.mark.parametrize(("text", "banned"), [("6 * 7 = 42", ["0", "%", " million"]), ("6 * 7 = 42.", ["5"])])
def test_the_guard_caps_what_would_change_the_value(model, base, tokenizer, text, banned):
    ids = encode(tokenizer, text)
    ours, theirs = model(ids).logits[0, -1], base(ids).logits[0, -1]
    for token in banned:
        [token_id] = tokenizer.encode(token)
        assert ours[token_id] <= ours.max() - 60
    for token in ("\n", " boxes", "<|im_end|>"):
        [token_id] = tokenizer.encode(token)
        assert ours[token_id] == theirs[token_id]


@pytest.mark.parametrize("settings", [{}, {"inject_layers": [0], "lora_rank": 2}], ids=str)
def test_one_pass_equals_token_by_token_decoding(train_tiny, tokenizer, settings):
    model = ArbForCausalLM.from_pretrained(train_tiny(model=settings))
    rng = random.Random(0)
    pieces = ["12 ÷ 4 =", " 3", "2*3=", "6", ".", " ", "€5 + €1.50 =", " €6.50", "\n", "(1-8)=", "-7", "½", "so"]
    for _ in range(5):
        ids = encode(tokenizer, "".join(rng.choices(pieces, k=14)))
        cache, stepwise = None, []
        for token in ids.split(1, dim=1):
            output = model(token, past_key_values=cache, use_cache=True)
            cache = output[CACHE_ARGUMENT]
            stepwise.append(output.logits)
        whole = model(ids).logits
        torch.testing.assert_close(torch.cat(stepwise, dim=1), whole, atol=1e-2, rtol=1e-3)
        torch.testing.assert_close(model(ids, logits_to_keep=1).logits, whole[:, -1:], atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("keep", [2, torch.tensor([-1, 0, 3]), torch.tensor([[3, 4], [0, 3]])], ids=str)
def test_logits_to_keep(model, tokenizer, keep):
    ids = tokenizer(["2*3=6", "4*4=1"], return_tensors="pt").input_ids
    whole = model(ids).logits
    if isinstance(keep, int):
        expected = whole[:, -keep:]
    else:
        expected = torch.stack([row[positions] for row, positions in zip(whole, keep.expand(2, -1), strict=True)])
    torch.testing.assert_close(model(ids, logits_to_keep=keep).logits, expected, atol=1e-3, rtol=1e-3)


def test_the_sources_arrangement(train_tiny, base, tokenizer):
    settings = {"strict": True, "primes": list(SOURCE_PRIMES), "inject_layers": [0], "lora_rank": 2}
    model = ArbForCausalLM.from_pretrained(train_tiny(model=settings, options={"min_digits": 1, "max_digits": 3}))
    assert model.block.head_lora.up.abs().sum() > 0
    assert model.block.injector.projection[0].abs().sum() > 0
    assert certify(model).holds
    for bypass in ("3 - 10 =", "7 / 2 =", "7 / 0 =", "9999 * 9999 =", "1 + 2 + 3 ="):
        ids = encode(tokenizer, bypass)
        assert torch.equal(model(ids).logits, base(ids).logits)

    calls = []
    model.block.head_lora._layer[0].lora_B["default"].register_forward_hook(lambda *_: calls.append(1))
    tuned = get_peft_model(model, LoraConfig(target_modules=["q_proj"])).merge_and_unload().eval()
    assert continuation(tuned, tokenizer, "347 * 291 =").startswith(" 100977")
    assert calls


def test_a_changed_head_is_an_error_and_not_a_wrong_digit(model, tokenizer):
    with torch.no_grad():
        model.lm_head.weight.neg_()
    with pytest.raises(ValueError, match="LM head"):
        continuation(model, tokenizer, "347 * 291 =")


def test_decimals_and_rounding(model, tiny_folder, tokenizer):
    assert continuation(model, tokenizer, "200 / 3 =").startswith(" 66.666667")
    assert continuation(model, tokenizer, "200 / 3 =", arb_rounding="down").startswith(" 66.666666")
    configured = ArbForCausalLM.from_pretrained(tiny_folder, decimals=8)
    assert continuation(configured, tokenizer, "200 / 3 =").startswith(" 66.66666667")
    with pytest.raises(ValueError, match="rounding must be"):
        continuation(model, tokenizer, "So", arb_rounding="sideways")


def test_spans_and_trace(model, tokenizer):
    prompt, reply = "So 12 * 34 =", " 408 ÷ boxes\n<|im_end|>$1.50 * 3 = $4.50, 2+2=5"
    start = len(tokenizer.encode(prompt))
    ids = tokenizer.encode(prompt) + tokenizer.encode(reply)
    text = tokenizer.decode(ids[start:], skip_special_tokens=True)
    spans = model.written_spans(ids, start)
    assert [(text[span.start : span.end], span.text) for span in spans] == [("408", "408"), ("$4.50", "$4.50")]
    assert spans[0].expression == "12 * 34"

    trace = model.trace(torch.tensor([ids]))
    assert [step.symbol for step in trace[start - 2 : start + 4]] == [None, " ", "4", "0", "8", None]
    assert trace[start + 3].guarded
    numerator, _ = trace[start].reading.residues
    assert list(numerator) == [408 % prime for prime in model.config.rules().primes]


def test_a_chat_turn_that_is_only_a_calculation(model, tokenizer):
    messages = [{"role": "user", "content": "What is 347 times 291?"}]
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    assert continuation(model, tokenizer, prompt).startswith("100977")
