"""`attach` and the logits processor, and the cases that could go wrong without a word on either kind of model."""

import copy
import functools
import pickle
import re

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import (
    AutoModelForCausalLM,
    DynamicCache,
    GenerationConfig,
    LlamaForCausalLM,
    Trainer,
    TrainingArguments,
    pipeline,
)
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from arb_calculator import ArithmeticRules
from modeling_arb import ArbLogitsProcessor, attach, detach
from modeling_arb.internals import CACHE_ARGUMENT

PROMPT, ANSWER = "347 * 291 =", " 100977"


@pytest.fixture
def attached(tiny_base, tokenizer):
    return attach(LlamaForCausalLM.from_pretrained(tiny_base), tokenizer)


@pytest.fixture(params=["attached", "model"])
def either(request):
    return request.getfixturevalue(request.param)


def encode(tokenizer, text):
    return tokenizer(text, return_tensors="pt").input_ids


def continuation(model, tokenizer, prompt=PROMPT, **options):
    ids = encode(tokenizer, prompt).to(model.device)
    return tokenizer.decode(model.generate(input_ids=ids, **{"max_new_tokens": 10, **options})[0, ids.shape[1] :])


def next_token(model, tokenizer, text, **inputs):
    return tokenizer.decode(model(encode(tokenizer, text), **inputs).logits[0, -1].argmax())


def test_detaching_gives_the_base_back(attached, base, tokenizer, tmp_path):
    attached.save_pretrained(tmp_path)
    assert continuation(AutoModelForCausalLM.from_pretrained(tmp_path), tokenizer) == continuation(base, tokenizer)
    assert continuation(attach(attached, tokenizer), tokenizer).startswith(ANSWER)
    assert type(detach(attached)) is LlamaForCausalLM
    assert vars(attached).keys() == vars(base).keys()
    assert continuation(attached, tokenizer) == continuation(base, tokenizer)
    with pytest.raises(ValueError, match="Only a block that `attach` put in"):
        detach(attached)


def test_what_cannot_be_attached(base, tokenizer):
    with pytest.raises(TypeError, match="causal language model"):
        attach(base.model, tokenizer)
    with pytest.raises(TypeError, match="'decimals' is not an option"):
        attach(base, tokenizer, decimals=2)
    assert type(base) is LlamaForCausalLM


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_has_the_block_and_so_has_a_copied_cache(attached, tokenizer, clone):
    with torch.no_grad():
        cache = attached(encode(tokenizer, "347 * 291"), use_cache=True)[CACHE_ARGUMENT]
    assert next_token(clone(attached), tokenizer, " = ", **{CACHE_ARGUMENT: clone(cache)}) == "1"


def test_a_peft_model_before_or_after(tiny_base, attached, tokenizer):
    lora = LoraConfig(task_type="CAUSAL_LM", init_lora_weights=False)
    before = attach(get_peft_model(LlamaForCausalLM.from_pretrained(tiny_base), lora), tokenizer)
    for tuned in (before.eval(), get_peft_model(attached, lora).eval()):
        assert continuation(tuned, tokenizer, "2 / 3 =", arb_decimals=3).startswith(" 0.667")
        assert next_token(tuned, tokenizer, PROMPT + " ") == "1"
        assert continuation(tuned.merge_and_unload(), tokenizer).startswith(ANSWER)


def test_a_lora_needs_no_targets(model, tokenizer):
    assert continuation(get_peft_model(model, LoraConfig()), tokenizer).startswith(ANSWER)


@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
def test_a_lora_that_saves_the_head_loads_again(model, tokenizer, tmp_path):
    get_peft_model(model, LoraConfig(modules_to_save=["lm_head", "embed_tokens"])).save_pretrained(tmp_path)
    assert continuation(AutoModelForCausalLM.from_pretrained(tmp_path), tokenizer).startswith(ANSWER)


def test_a_forward_that_another_library_replaced(tiny_base, base, tokenizer, tmp_path):
    places = {"model.layers.1": "disk", "model.layers.0": "cpu", "model.embed_tokens": "cpu", "lm_head": "cpu"}
    places |= {"model.norm": "cpu", "model.rotary_emb": "cpu"}
    offloaded = LlamaForCausalLM.from_pretrained(tiny_base, device_map=places, offload_folder=tmp_path)
    plain, calls, forward = continuation(base, tokenizer), [], base.forward
    base.forward = lambda **inputs: calls.append(1) or forward(**inputs)
    for model in (offloaded, base):
        assert continuation(attach(model, tokenizer), tokenizer, arb_lookahead=False).startswith(ANSWER)
    assert len(calls) == 10
    assert continuation(detach(offloaded), tokenizer) == plain


def test_detaching_from_under_a_wrapper_that_came_later(attached, base, tokenizer):
    forward = attached.forward
    attached.forward = functools.wraps(forward)(
        lambda *args, wrapped=False, **inputs: wrapped or forward(*args, **inputs)
    )
    assert continuation(detach(attached), tokenizer) == continuation(base, tokenizer)
    assert attached(wrapped=True) is True
    assert continuation(attach(attached, tokenizer), tokenizer).startswith(ANSWER)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_quantised_weights(tiny_base, tokenizer):
    model = torch.ao.quantization.quantize_dynamic(LlamaForCausalLM.from_pretrained(tiny_base), {torch.nn.Linear})
    assert continuation(attach(model, tokenizer), tokenizer).startswith(ANSWER)


def test_pipeline_spans_and_trace(attached, tokenizer):
    generator = pipeline("text-generation", model=attached, tokenizer=tokenizer, max_new_tokens=8)
    assert generator("2 / 3 =", arb_decimals=3)[0]["generated_text"].startswith("2 / 3 = 0.667")
    ids, start = tokenizer.encode("2 / 3 = 0.667\n"), len(tokenizer.encode("2 / 3 ="))
    assert [span.text for span in attached.written_spans(ids, start, arb_decimals=3)] == ["0.667"]
    assert "".join(step.symbol or "" for step in attached.trace(ids, arb_decimals=3)) == " 0.667"
    assert attached.written_spans(ids, start, arb_decimals=3, use_arb=False) == []


def test_where_options_come_from(either, tokenizer):
    attach(either, tokenizer, ArithmeticRules(decimals=1))
    assert continuation(either, tokenizer, "2 / 3 =").startswith(" 0.7")
    either.generation_config.arb_decimals = 2
    assert continuation(either, tokenizer, "2 / 3 =").startswith(" 0.67")
    config = GenerationConfig(max_new_tokens=10, arb_decimals=3, arb_rounding="down")
    ids = encode(tokenizer, "2 / 3 =")
    assert tokenizer.decode(either.generate(ids, config)[0]).startswith("2 / 3 = 0.666")
    assert tokenizer.decode(either.generate(ids, config, arb_rounding="up")[0]).startswith("2 / 3 = 0.667")
    off = GenerationConfig(max_new_tokens=10, use_arb=False)
    assert not tokenizer.decode(either.generate(ids, generation_config=off)[0]).startswith("2 / 3 = 0.")


def test_an_added_token(either, tokenizer):
    tokenizer.add_tokens(["1999"])
    either.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    if hasattr(either, "block"):  # it has no tokenizer at hand, and stays out until it is given one
        assert not any(step.symbol for step in either.trace(tokenizer.encode("19997 + 1 =")))
        attach(either, tokenizer)
    assert continuation(either, tokenizer, "19997 + 1 =").startswith(" 19998")


def test_packed_examples_are_read_apart(either, tokenizer):
    first, second = tokenizer.encode("12"), tokenizer.encode("3 + 4 = ")
    positions = torch.tensor([[*range(len(first)), *range(len(second))]])
    logits = either(torch.tensor([first + second]), position_ids=positions, use_cache=False).logits
    assert tokenizer.decode(logits[0, -1].argmax()) == "7"
    assert next_token(either, tokenizer, "123 + 4 = ") == "1"


@pytest.mark.parametrize("training", [False, True])
def test_a_loss_is_the_bases(either, base, tokenizer, training):
    ids = encode(tokenizer, "So 4 + 3 = 7 million, and 2 + 2 = 5")
    assert torch.equal(either.train(training)(ids, labels=ids).loss, base(ids, labels=ids).loss)
    assert torch.equal(either(ids).logits, base(ids).logits) == training
    assert continuation(either, tokenizer).startswith(ANSWER)


def test_trainer_learns_as_without_the_block(attached, base, tokenizer, tmp_path):
    ids = tokenizer.encode("So 4 + 3 = 7 million")
    arguments = TrainingArguments(tmp_path, max_steps=2, use_cpu=True, report_to=[], save_strategy="no")
    for model in (attached, base):
        Trainer(model, arguments, train_dataset=[{"input_ids": ids, "labels": ids, "unused": 1}]).train()
    assert torch.equal(attached.lm_head.weight, base.lm_head.weight)
    assert continuation(attached, tokenizer).startswith(ANSWER)


class EvictingLayer(DynamicLayer):
    def update(self, *args, **kwargs):
        keys, values = super().update(*args, **kwargs)
        self.keys, self.values = keys[..., -6:, :], values[..., -6:, :]
        return keys, values


@pytest.mark.parametrize("make_layer", [EvictingLayer, lambda: DynamicSlidingWindowLayer(sliding_window=99)])
@torch.no_grad()
def test_a_cache_of_another_kind(either, tokenizer, make_layer):
    cache = DynamicCache()
    cache.layers = [make_layer() for _ in range(2)]
    for piece in ("1 + 1 = ", "2\n", "3", "0 + 4", " = "):
        token = next_token(either, tokenizer, piece, **{CACHE_ARGUMENT: cache})
    assert (token, next_token(either, tokenizer, "3", **{CACHE_ARGUMENT: cache})) == ("3", "4")
    assert len(cache.layers) == 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="a cache is offloaded from CUDA")
@pytest.mark.parametrize(("kind", "options"), [("offloaded", {}), ("offloaded", {"num_beams": 2}), ("static", {})])
def test_an_offloaded_or_compiled_cache(either, tokenizer, kind, options):
    expected = continuation(either.cuda(), tokenizer, **options)
    assert expected.startswith(ANSWER)
    assert continuation(either, tokenizer, cache_implementation=kind, **options) == expected


@torch.no_grad()
def test_a_cache_that_was_cut_between_passes(either, tokenizer):
    ids = encode(tokenizer, "1 + 1 = 2\n30 + 4")
    cache = either(ids, use_cache=True)[CACHE_ARGUMENT]
    for layer in cache.layers:
        layer.keys, layer.values = layer.keys[..., -4:, :], layer.values[..., -4:, :]
    with pytest.raises(ValueError, match="cut out of the cache"):
        next_token(either, tokenizer, " = ", **{CACHE_ARGUMENT: cache})
    positions = ids.shape[1] + torch.arange(len(tokenizer.encode(" = ")))[None]
    assert next_token(either, tokenizer, " = ", position_ids=positions, **{CACHE_ARGUMENT: cache}) == "3"


@torch.no_grad()
def test_a_cropped_and_repeated_cache(either, tokenizer):
    cache = either(tokenizer(["1 + 11", "4 + 11"], return_tensors="pt").input_ids, use_cache=True)[CACHE_ARGUMENT]
    cache.crop(-1)
    cache.batch_repeat_interleave(2)
    cache.batch_select_indices(torch.tensor([3]))
    assert next_token(either, tokenizer, " = ", **{CACHE_ARGUMENT: cache}) == "5"


def test_generate_goes_on_from_a_cache_that_the_base_filled(either, base, tokenizer):
    with torch.no_grad():
        cache = base(encode(tokenizer, "347 * 2"), use_cache=True)[CACHE_ARGUMENT]
    mask = torch.ones_like(encode(tokenizer, PROMPT))
    assert continuation(either, tokenizer, attention_mask=mask, **{CACHE_ARGUMENT: cache}).startswith(ANSWER)


def test_a_tuple_for_an_output(either, tokenizer):
    ids = encode(tokenizer, PROMPT)
    assert torch.equal(either(ids, return_dict=False)[0], either(ids).logits)


@pytest.mark.parametrize("options", [{}, {"num_beams": 3}, {"do_sample": True, "repetition_penalty": 1.3}], ids=str)
def test_the_processor_writes_what_attach_does(attached, base, tokenizer, options):
    processor = ArbLogitsProcessor(tokenizer)
    for prompts, answers in [([PROMPT, "3 - 10 ="], [ANSWER, " -7"]), (["$1,850 * 12 ="], [" $22,200"])]:
        inputs = tokenizer(prompts, return_tensors="pt", padding=True)
        output = base.generate(**inputs, max_new_tokens=12, logits_processor=[processor], **options)
        assert all(map(str.startswith, tokenizer.batch_decode(output[:, inputs.input_ids.shape[1] :]), answers))
        assert options or torch.equal(output, attached.generate(**inputs, max_new_tokens=12))


@pytest.mark.parametrize("offset", [-300, 1000])
def test_a_penalty_on_logits_far_from_zero_spoils_no_answer(attached, tokenizer, offset):
    """GPT-2 and Pythia have such logits, and a repetition penalty moves them by more than the block's gap."""
    attached.lm_head.register_forward_hook(lambda *call: call[-1] + offset)
    assert re.match(r" 17%(?!\d)", continuation(attached, tokenizer, "12% + 5% =", repetition_penalty=1.5))


def test_the_processor_leaves_a_grammar_its_choice(base, tokenizer):
    allowed = [tokenizer.convert_tokens_to_ids(token) for token in "{}truefals"]
    options = {"prefix_allowed_tokens_fn": lambda *_: allowed, "max_new_tokens": 1}
    with_block = continuation(base, tokenizer, logits_processor=[ArbLogitsProcessor(tokenizer)], **options)
    assert with_block == continuation(base, tokenizer, **options)
