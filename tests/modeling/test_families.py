"""The contract of `attach`, on tiny random models of many families and with each kind of tokenizer."""

import copy
from itertools import cycle

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from modeling_arb import attach
from modeling_arb.decoding.history import find_cache

SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "initializer_range": 0.3,  # large enough that the next token depends on the context
}
WINDOW = {"sliding_window": 4, "head_dim": 16}
FAMILIES = {
    "llama": {},
    "qwen3": {"head_dim": 16},
    "gpt2": {},
    "mistral": WINDOW,
    "gemma2": {**WINDOW, "final_logit_softcapping": 5.0},
    "phi3": {},
    "gpt_neox": {},
    "bloom": {},  # it takes no position_ids
    "cohere": {"logit_scale": 0.1},
    "mixtral": {"num_local_experts": 2},
    "granitemoehybrid": {
        "layer_types": ["mamba", "attention"],
        "num_local_experts": 2,
        "shared_intermediate_size": 32,
        "mamba_n_heads": 4,
        "mamba_d_state": 4,
        "mamba_chunk_size": 8,
        "logits_scaling": 4.0,
    },
    "mamba": {"state_size": 4},
}
KINDS = ("single digits", "digit groups", "joined space", "sentencepiece")
ANSWERS = {"347 * 291 =": " 100977", "So we get boxes": "", "12345678 * 98765432 =": f" {12345678 * 98765432}"}
NEW = 20


@pytest.fixture(scope="module", params=zip(FAMILIES, cycle(KINDS)), ids="-".join)
def built(request, make_tokenizer):
    family, kind = request.param
    tokenizer = make_tokenizer(kind)
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "bos", "eos")}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, vocab_size=len(tokenizer) + 5, **ids, **SHAPE, **FAMILIES[family])
    base = AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    return attach(copy.deepcopy(base), tokenizer), base, tokenizer


@pytest.fixture
def setup(built, device):
    model, base, tokenizer = built
    return model.to(device), base.to(device), tokenizer


def generate(model, tokenizer, prompts, **options):
    inputs = tokenizer(prompts, return_tensors="pt", padding=True, return_token_type_ids=False).to(model.device)
    return model.generate(**inputs, **{"max_new_tokens": NEW, **options})[:, inputs.input_ids.shape[1] :].tolist()


def assert_answers(model, rows, answers):
    for ids, answer in zip(rows, answers, strict=True):
        text = model.calculator.vocabulary.decode(ids)
        assert text.startswith(answer)
        assert not answer or not text[len(answer) :][:1].isdigit()


def assert_one_pass_agrees(model, prompt_ids, ids):
    ids = ids[: ids.index(model.config.eos_token_id) + 1] if model.config.eos_token_id in ids else ids
    logits = model(torch.tensor([prompt_ids + ids[:-1]], device=model.device), use_cache=False).logits[0, -len(ids) :]
    assert logits.argmax(-1).tolist() == ids


def test_outside_an_answer_the_logits_are_the_bases(setup):
    model, base, tokenizer = setup
    before, answer = "So we get boxes.\n347 * 291 =", " 100977"
    ids = tokenizer(before + answer + "\nWhat is the total? 5 boxes, 2 + 2", return_tensors="pt").input_ids
    ids = ids.to(model.device)
    differs = (model(ids).logits != base(ids).logits).any(-1)[0].nonzero().flatten().tolist()
    assert differs == list(range(len(tokenizer.encode(before)) - 1, len(tokenizer.encode(before + answer))))
    assert torch.equal(model(ids, use_arb=False).logits, base(ids).logits)
    assert generate(model, tokenizer, ["So we get boxes"], max_new_tokens=5) == generate(
        base, tokenizer, ["So we get boxes"], max_new_tokens=5
    )


@pytest.mark.parametrize("prompts", [["347 * 291 ="], [prompt for prompt in ANSWERS if ANSWERS[prompt]], list(ANSWERS)])
def test_greedy_decoding_equals_one_pass(setup, prompts):
    model, _, tokenizer = setup
    rows = generate(model, tokenizer, prompts)
    assert_answers(model, rows, map(ANSWERS.get, prompts))
    for prompt, ids in zip(prompts, rows, strict=True):
        assert_one_pass_agrees(model, tokenizer.encode(prompt), ids)


@pytest.mark.parametrize(
    "options", [{"num_beams": 2}, {"do_sample": True, "temperature": 1.3, "repetition_penalty": 1.3}], ids=str
)
def test_beams_and_sampling(setup, options):
    model, _, tokenizer = setup
    torch.manual_seed(0)
    assert_answers(model, generate(model, tokenizer, list(ANSWERS), **options), ANSWERS.values())


def test_a_manual_loop_over_a_reordered_cache(setup):
    model, _, tokenizer = setup
    inputs = tokenizer(["347 * 291 =", "291 * 348 ="], return_tensors="pt", padding=True, return_token_type_ids=False)
    output = model(**inputs.to(model.device), use_cache=True)
    name = next(name for name, value in output.items() if value is find_cache(output))
    output[name].reorder_cache(torch.tensor([1, 0]))
    written, mask = output.logits[[1, 0], -1:].argmax(-1), inputs.attention_mask[[1, 0]]
    for _ in range(8):
        mask = torch.cat([mask, mask[:, -1:]], dim=1)
        padding = {} if model.config.model_type == "mamba" else {"attention_mask": mask}
        output = model(written[:, -1:], use_cache=True, **padding, **{name: output[name]})
        written = torch.cat([written, output.logits[:, -1:].argmax(-1)], dim=1)
    assert_answers(model, written.tolist(), [" 101268", " 100977"])


def test_a_chat_turn(setup):
    model, _, tokenizer = setup
    messages = [{"role": "user", "content": "What is 347 times 291?"}]
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    assert_answers(model, generate(model, tokenizer, [prompt], max_new_tokens=8), ["100977"])


def test_look_ahead_in_the_middle_of_a_reply(setup):
    """A recurrent state takes every token in a pass of its own, and the rest take an answer in one."""
    model, _, tokenizer = setup
    script, whole = (tokenizer.encode(text) for text in ("So\n347 * 291 =", "So\n347 * 291 = 100977"))
    start, passes = len(tokenizer.encode("So\n")), []

    def write_the_equation(_, ids):
        return [script[len(ids)]] if len(ids) < len(script) else list(range(len(tokenizer)))

    with model.get_input_embeddings().register_forward_hook(lambda *_: passes.append(1)):
        options = {"max_length": len(whole) + 1, "prefix_allowed_tokens_fn": write_the_equation}
        ids = model.generate(torch.tensor([script[:start]], device=model.device), **options)[0].tolist()
    assert ids[:-1] == whole
    assert_one_pass_agrees(model, script, ids[len(script) :])
    is_recurrent = model.config.model_type in ("mamba", "granitemoehybrid")
    assert len(passes) == len(whole if is_recurrent else script) - start + 1
