"""The contract: every way of decoding gives the tokens of an uncached, unpadded loop, or says why it cannot."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, DynamicCache, StaticCache, TextIteratorStreamer, pipeline

from modeling_arb import ArbForCausalLM
from modeling_arb.internals import CACHE_ARGUMENT

ANSWERS = {
    "347 * 291 =": " 100977",
    "So we get this.\n3-10=": "-7",
    "$1,850 * 12 =": " $22,200",
    "144 ÷ 12 =": " 12",
    "What is the total?\n123456789 * 987654321 =": " 121932631112635269",
    "So we get boxes": "",
}
PROMPT, ANSWER = "347 * 291 =", " 100977"
NEW = 24


@torch.no_grad()
def reference(model, ids, count=NEW):
    ids, start = list(ids), len(ids)
    while len(ids) < start + count and ids[-1] != model.config.eos_token_id:
        logits = model(torch.tensor([ids], device=model.device), use_cache=False).logits
        ids.append(int(logits[0, -1].argmax()))
    return ids[start:]


def generate(model, tokenizer, prompts, **options):
    inputs = tokenizer(prompts, return_tensors="pt", padding=True).to(model.device)
    output = model.generate(**inputs, **{"max_new_tokens": NEW, **options})
    return output[:, inputs.input_ids.shape[1] :].tolist()


def assert_answer(tokenizer, ids, answer):
    text = tokenizer.decode(ids)
    assert text.startswith(answer)
    assert not answer or not text[len(answer) :][:1].isdigit()


def assert_matches_reference(model, tokenizer, batched=True, **options):
    for prompts in [list(ANSWERS)] if batched else [[prompt] for prompt in ANSWERS]:
        for prompt, ids in zip(prompts, generate(model, tokenizer, prompts, **options), strict=True):
            expected = reference(model, tokenizer.encode(prompt))
            assert ids[: len(expected)] == expected
            assert_answer(tokenizer, ids, ANSWERS[prompt])


def count_passes(model):
    passes = []
    model.model.register_forward_hook(lambda *_: passes.append(1))
    return passes


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"arb_lookahead": False},
        {"use_cache": False},
        {"cache_implementation": "static", "disable_compile": True},
        {"prefill_chunk_size": 3},
    ],
    ids=str,
)
def test_greedy(model, tokenizer, device, batched, options):
    assert_matches_reference(model.to(device), tokenizer, batched, **options)


def test_eager_attention_with_a_static_cache(tiny_folder, tokenizer):
    model = ArbForCausalLM.from_pretrained(tiny_folder, attn_implementation="eager")
    assert_matches_reference(model, tokenizer, cache_implementation="static")


def test_padding_on_the_right_is_not_read(model, tokenizer):
    tokenizer.padding_side = "right"
    for answer, ids in zip(ANSWERS.values(), generate(model, tokenizer, list(ANSWERS)), strict=True):
        assert_answer(tokenizer, ids, answer)


@pytest.mark.parametrize("side", ["left", "right"])
def test_padded_logits_equal_unpadded_ones(model, tokenizer, side):
    tokenizer.pad_token = "7"  # the mask decides what is padding, not the token
    texts = [prompt + answer for prompt, answer in ANSWERS.items()]
    inputs = tokenizer(texts, return_tensors="pt", padding=True, padding_side=side)
    logits = model(**inputs, position_ids=(inputs.attention_mask.cumsum(1) - 1).clamp(min=0)).logits
    for text, row, mask in zip(texts, logits, inputs.attention_mask, strict=True):
        alone = model(**tokenizer(text, return_tensors="pt")).logits[0]
        torch.testing.assert_close(row[mask.bool()], alone, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("options", [{}, {"early_stopping": True}, {"do_sample": True}], ids=str)
def test_beams(model, tokenizer, options):
    outputs = []
    for use_cache in (True, False):
        torch.manual_seed(0)
        outputs.append(
            generate(
                model, tokenizer, list(ANSWERS), num_beams=3, num_return_sequences=2, use_cache=use_cache, **options
            )
        )
    assert outputs[0] == outputs[1]
    for index, ids in enumerate(outputs[0]):
        assert_answer(tokenizer, ids, list(ANSWERS.values())[index // 2])


@pytest.mark.parametrize("options", [{"temperature": 1.5, "top_k": 0}, {"repetition_penalty": 1.3}], ids=str)
def test_sampling(model, tokenizer, options):
    prompts, outputs = [prompt for prompt, answer in ANSWERS.items() if answer], []
    for use_cache in (True, False):
        torch.manual_seed(0)
        outputs.append(
            generate(model, tokenizer, prompts, do_sample=True, num_return_sequences=4, use_cache=use_cache, **options)
        )
    assert outputs[0] == outputs[1]
    for index, ids in enumerate(outputs[0]):
        assert_answer(tokenizer, ids, ANSWERS[prompts[index // 4]])


def test_prompt_lookup(model, tokenizer):
    assert_matches_reference(model, tokenizer, batched=False, prompt_lookup_num_tokens=4)
    [ids] = generate(model, tokenizer, [f"{PROMPT} 100877\n{PROMPT}"], prompt_lookup_num_tokens=8)
    assert_answer(tokenizer, ids, ANSWER)


@pytest.mark.parametrize("assistant_has_block", [False, True])
def test_assisted(model, base, tokenizer, assistant_has_block):
    assistant = copy.deepcopy(model) if assistant_has_block else base
    assert_matches_reference(model, tokenizer, batched=False, assistant_model=assistant)


@pytest.mark.parametrize("first_turn_tokens", [1, 3, 7, 12])
def test_a_cache_kept_over_turns(model, tokenizer, first_turn_tokens):
    cache, ids = DynamicCache(), tokenizer.encode(PROMPT)
    for count, more in [(first_turn_tokens, ""), (4, "\nSo 12 * 34 ="), (NEW, "")]:
        output = model.generate(
            torch.tensor([ids]),
            attention_mask=torch.ones(1, len(ids), dtype=torch.long),
            max_new_tokens=count,
            **{CACHE_ARGUMENT: cache},
        )[0].tolist()
        assert output[len(ids) :] == reference(model, ids, count)
        assert cache.get_seq_length() == len(output) - 1
        ids = output + tokenizer.encode(more)


@pytest.mark.parametrize("kind", ["made by the model", "dynamic", "static"])
@torch.no_grad()
def test_manual_loop(model, tokenizer, kind):
    caches = {"dynamic": DynamicCache(), "static": StaticCache(config=model.config, max_cache_len=64)}
    cache, ids, written = caches.get(kind), tokenizer(PROMPT, return_tensors="pt").input_ids, []
    for _ in range(10):
        output = model(ids, past_key_values=cache, use_cache=True)
        cache, ids = output[CACHE_ARGUMENT], output.logits[:, -1:].argmax(-1)
        written.append(int(ids))
    assert written == reference(model, tokenizer.encode(PROMPT), 10)


def test_a_static_cache_can_be_reset(model, tokenizer):
    cache = StaticCache(config=model.config, max_cache_len=64)
    for prompt in (PROMPT, "So we get this.\n3-10="):
        [ids] = generate(model, tokenizer, [prompt], **{CACHE_ARGUMENT: cache})
        assert_answer(tokenizer, ids, ANSWERS[prompt])
        cache.reset()


def test_a_stop_string_inside_an_answer_leaves_the_cache_in_step(model, tokenizer):
    inputs = tokenizer(PROMPT, return_tensors="pt")
    output = model.generate(
        **inputs, max_new_tokens=NEW, stop_strings=["009"], tokenizer=tokenizer, return_dict_in_generate=True
    )
    assert tokenizer.decode(output.sequences[0]) == f"{PROMPT} 1009"
    assert output[CACHE_ARGUMENT].get_seq_length() == output.sequences.shape[1] - 1


@pytest.mark.parametrize("beams", [1, 2])
@pytest.mark.parametrize(
    ("prompt", "ban", "start"), [(PROMPT, "bad_words_ids", " 100\n"), ("10 * 99999 =", "no_repeat_ngram_size", " 99\n")]
)
def test_a_banned_digit_is_reported_and_no_other_takes_its_place(model, tokenizer, prompt, ban, start, beams):
    options = {ban: [tokenizer.encode("9")] if ban == "bad_words_ids" else 4, "num_beams": beams}
    with pytest.warns(UserWarning, match="cut short"):
        cached, uncached = (generate(model, tokenizer, [prompt], use_cache=use, **options) for use in (True, False))
    assert cached == uncached
    assert beams > 1 or tokenizer.decode(cached[0]).startswith(start)


def test_eight_threads_on_one_model(model, tokenizer):
    prompts = [tokenizer(f"{1000 + n} * {77 + n} =", return_tensors="pt").input_ids for n in range(24)]
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(lambda ids: model.generate(ids, max_new_tokens=10), prompts))
    for n, (ids, output) in enumerate(zip(prompts, outputs, strict=True)):
        written = output[0, ids.shape[1] :].tolist()
        assert written == reference(model, ids[0].tolist(), 10)
        assert_answer(tokenizer, written, f" {(1000 + n) * (77 + n)}")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("cast_later", [False, True])
def test_half_precision(tiny_folder, tokenizer, device, dtype, cast_later):
    model = ArbForCausalLM.from_pretrained(tiny_folder, dtype=None if cast_later else dtype).to(device)
    model = model.to(dtype) if cast_later else model
    assert model.dtype == dtype
    for answer, ids in zip(ANSWERS.values(), generate(model, tokenizer, list(ANSWERS)), strict=True):
        assert_answer(tokenizer, ids, answer)


@pytest.mark.parametrize("offload", [False, True])
def test_device_map(tiny_folder, tokenizer, tmp_path, offload):
    places = {"model.layers.1": "disk", "model.layers.0": "cpu", "model.embed_tokens": "cpu", "lm_head": "cpu"}
    device_map = {**places, "model.norm": "disk", "model.rotary_emb": "cpu"} if offload else "auto"
    model = AutoModelForCausalLM.from_pretrained(tiny_folder, device_map=device_map, offload_folder=tmp_path)
    assert_matches_reference(model, tokenizer)


def test_torch_compile(model, tokenizer):
    expected = generate(model, tokenizer, [PROMPT], max_new_tokens=10)
    model.forward = torch.compile(model.forward, backend="eager", dynamic=True)
    assert generate(model, tokenizer, [PROMPT], max_new_tokens=10) == expected


def test_gradient_checkpointing(model, tokenizer):
    inputs, gradients = tokenizer(f"So {PROMPT}{ANSWER} boxes.", return_tensors="pt"), []
    model.train()
    for switch in (model.gradient_checkpointing_disable, model.gradient_checkpointing_enable):
        switch()
        model.zero_grad()
        model(**inputs, labels=inputs.input_ids).loss.backward()
        gradients.append(model.model.layers[0].mlp.up_proj.weight.grad.clone())
    assert gradients[0].abs().sum() > 0
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("merged", [False, True])
def test_a_users_lora(model, tokenizer, merged):
    before = generate(model, tokenizer, list(ANSWERS))
    torch.manual_seed(0)
    tuned = get_peft_model(
        model, LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear", init_lora_weights=False)
    )
    tuned = tuned.merge_and_unload() if merged else tuned
    assert_matches_reference(tuned.eval(), tokenizer)
    assert generate(tuned, tokenizer, list(ANSWERS)) != before


@pytest.mark.parametrize("by_name", [False, True])
def test_a_users_saved_lora_loads_onto_the_block(model, tiny_folder, tokenizer, tmp_path, by_name):
    tuned = get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", target_modules=["v_proj"], init_lora_weights=False))
    tuned.save_pretrained(tmp_path)
    if by_name:
        loaded = AutoModelForCausalLM.from_pretrained(tmp_path)
    else:
        loaded = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(tiny_folder), tmp_path)
    assert generate(loaded, tokenizer, list(ANSWERS)) == generate(tuned, tokenizer, list(ANSWERS))


def test_streamer_and_pipeline(model, tokenizer):
    streamer = TextIteratorStreamer(tokenizer, skip_prompt=True)
    [ids] = generate(model, tokenizer, [PROMPT], streamer=streamer)
    assert "".join(streamer) == tokenizer.decode(ids)
    generator = pipeline("text-generation", model=model, tokenizer=tokenizer, max_new_tokens=12)
    assert generator(PROMPT)[0]["generated_text"].startswith(PROMPT + ANSWER)
    assert generator("2 / 3 =", arb_decimals=8, arb_rounding="down")[0]["generated_text"].startswith(
        "2 / 3 = 0.66666666"
    )
    assert not generator(PROMPT, use_arb=False)[0]["generated_text"].startswith(PROMPT + ANSWER)


@pytest.mark.parametrize(
    ("prompts", "new_tokens", "options", "expected"),
    [
        ([PROMPT], 8, {}, 1),
        ([PROMPT], 3, {}, 0),
        ([PROMPT], 3, {"return_dict_in_generate": True}, 1),
        ([PROMPT], 8, {"do_sample": True}, 1),
        ([PROMPT], 8, {"arb_lookahead": False}, 8),
        ([PROMPT, "3470 * 291 ="], 9, {}, 2),
    ],
)
def test_known_tokens_cost_no_pass(model, tokenizer, prompts, new_tokens, options, expected):
    passes = count_passes(model)
    model.generate(**tokenizer(prompts, return_tensors="pt", padding=True), max_new_tokens=new_tokens, **options)
    assert len(passes) == expected


def test_look_ahead_in_the_middle_of_a_reply(model, tokenizer):
    script, passes = tokenizer.encode("347 * 291 ="), count_passes(model)

    def write_the_equation(_, ids):
        return [script[len(ids) - 1]] if len(ids) <= len(script) else list(range(len(tokenizer)))

    [ids] = generate(
        model, tokenizer, ["\n"], max_new_tokens=len(script) + 8, prefix_allowed_tokens_fn=write_the_equation
    )
    assert_answer(tokenizer, ids, PROMPT + ANSWER)
    assert len(passes) == len(script) + 1


def test_per_step_outputs_keep_their_shapes(model, tokenizer):
    options = {"max_new_tokens": 9, "return_dict_in_generate": True, "output_logits": True}
    inputs = tokenizer(PROMPT, return_tensors="pt")
    stepwise = model.generate(**inputs, **options, output_hidden_states=True)
    assert [states[0].shape[1] for states in stepwise.hidden_states] == [inputs.input_ids.shape[1]] + [1] * 8
    torch.testing.assert_close(model.generate(**inputs, **options).logits, stepwise.logits, atol=1e-3, rtol=1e-3)


def test_what_cannot_work_says_so(model, base, tokenizer):
    ids = tokenizer(PROMPT, return_tensors="pt").input_ids
    embeds = model.get_input_embeddings()(ids)
    with pytest.raises(ValueError, match="inputs_embeds alone"):
        model.generate(inputs_embeds=embeds, max_new_tokens=2)
    assert torch.equal(model(inputs_embeds=embeds, use_arb=False).logits, base(ids).logits)
    assert torch.equal(model(ids, inputs_embeds=embeds).logits, model(ids).logits)
    with pytest.raises(ValueError, match="another model"):
        model(ids[:, -1:], past_key_values=base(ids[:, :-1], use_cache=True)[CACHE_ARGUMENT])
    shared = model(ids[:, :3], use_cache=True)[CACHE_ARGUMENT]
    base(ids[:, 3:-1], **{CACHE_ARGUMENT: shared})
    with pytest.raises(ValueError, match="another model"):
        model(ids[:, -1:], past_key_values=shared)
    with pytest.raises(ValueError, match="Continuous batching"):
        model.generate_batch(ids.tolist())
