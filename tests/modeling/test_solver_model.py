"""The solver's LoRA in a model: where it acts, and what it survives."""

import shutil

import pytest
import torch
from peft import LoraConfig, get_peft_model, inject_adapter_in_model, set_peft_model_state_dict

from hub_card.export import export
from modeling_arb import ArbForCausalLM
from modeling_arb.storage.adapter import read_tensors
from modeling_arb.storage.loading import SOLVER_NAME

PROBLEM = "Tom had 17 cups and broke 5. How many cups are left?"


def chat(tokenizer, *turns):
    messages = [{"role": ("user", "assistant")[index % 2], "content": turn} for index, turn in enumerate(turns)]
    return tokenizer.apply_chat_template(messages, add_generation_prompt=len(turns) % 2, tokenize=False)


@torch.no_grad()
def logits(model, tokenizer, text, **options):
    return model(**tokenizer(text, return_tensors="pt"), **options).logits[0]


def test_it_acts_only_in_the_reply_to_a_word_problem(solver, model, tokenizer):
    ordinary = chat(tokenizer, "Name 3 rivers", "The Nile.", "What happened in 1969?")
    assert torch.equal(logits(solver, tokenizer, ordinary), logits(model, tokenizer, ordinary))

    text = chat(tokenizer, PROBLEM, "So we get some")
    ours, plain = logits(solver, tokenizer, text), logits(model, tokenizer, text)
    question = len(tokenizer.encode(text[: text.rindex("assistant")]))
    assert torch.equal(ours[:question], plain[:question])
    assert not torch.allclose(ours[-3], plain[-3], atol=1e-3)
    assert torch.equal(logits(solver, tokenizer, text, use_solver=False), plain)


def test_it_leaves_a_turn_to_the_block_under_the_calls_rules(solver, model, tokenizer):
    text = chat(tokenizer, "How much is $19,99 + $4,50?", "So we get some")
    for comma in (False, True):
        ours, plain = (logits(each, tokenizer, text, arb_decimal_comma=comma) for each in (solver, model))
        assert torch.equal(ours, plain) == comma


def test_it_adds_what_peft_would(solver, solver_run, model, tokenizer, monkeypatch):
    weights, _ = read_tensors(solver_run / SOLVER_NAME)
    inject_adapter_in_model(LoraConfig(r=4, lora_alpha=32, target_modules=r"model\.layers.*_proj"), model)
    assert not set_peft_model_state_dict(model, weights).unexpected_keys
    monkeypatch.setattr(solver.solver.turns, "mask", lambda ids, length, rules: torch.ones(1, length, dtype=bool))
    torch.testing.assert_close(logits(solver, tokenizer, PROBLEM), logits(model, tokenizer, PROBLEM), atol=1e-4, rtol=0)


def test_cached_batched_decoding_equals_one_pass(solver, tokenizer):
    prompts = [chat(tokenizer, PROBLEM), chat(tokenizer, "Name 3 rivers")]
    inputs = tokenizer(prompts, return_tensors="pt", padding=True)
    output = solver.generate(**inputs, max_new_tokens=6, min_new_tokens=6)
    for row, mask in zip(output, inputs.attention_mask, strict=True):
        ids = row[(mask == 0).sum() :]
        scores = solver(ids[None]).logits[0, -7:-1].index_fill(1, torch.tensor([tokenizer.eos_token_id]), -torch.inf)
        assert torch.equal(scores.argmax(-1), ids[-6:])


@pytest.mark.parametrize("merged", [False, True])
def test_a_users_lora_does_not_replace_it(solver, tokenizer, merged):
    text = chat(tokenizer, PROBLEM)
    before = logits(solver, tokenizer, text)
    wrapped = get_peft_model(solver, LoraConfig(r=2, target_modules="all-linear"))
    wrapped = wrapped.merge_and_unload() if merged else wrapped
    torch.testing.assert_close(logits(wrapped, tokenizer, text), before)
    assert not torch.allclose(logits(wrapped, tokenizer, text, use_solver=False), before, atol=1e-3)


def test_it_acts_where_a_training_library_calls_the_decoder(solver, tokenizer):
    inputs = tokenizer(chat(tokenizer, PROBLEM, "So we get some"), return_tensors="pt")
    direct = solver.train().lm_head(solver.base_model(**inputs).last_hidden_state)
    assert torch.equal(direct, solver(**inputs).logits)
    assert not torch.allclose(direct, solver(**inputs, use_solver=False).logits, atol=1e-3)


@pytest.mark.parametrize("reentrant", [False, True])
def test_gradient_checkpointing_runs_it_again(solver, tokenizer, reentrant):
    inputs, gradients = tokenizer(chat(tokenizer, PROBLEM, "So we get some"), return_tensors="pt"), []
    for _ in range(2):
        solver.train().zero_grad()
        solver(**inputs, labels=inputs.input_ids).loss.backward()
        gradients.append(solver.model.layers[0].mlp.up_proj.weight.grad.clone())
        solver.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": reentrant})
    torch.testing.assert_close(*gradients)


def test_it_stays_inside_a_packed_example(solver, tokenizer):
    texts = [chat(tokenizer, PROBLEM) + "So we", "So we get boxes"]
    first, second = map(tokenizer.encode, texts)
    positions = torch.tensor([[*range(len(first)), *range(len(second))]])
    packed = solver(torch.tensor([first + second]), position_ids=positions, use_cache=False).logits[0]
    apart = torch.cat([logits(solver, tokenizer, text) for text in texts])
    torch.testing.assert_close(packed, apart, atol=1e-3, rtol=1e-3)


def test_it_survives_a_quantizer_and_a_replica(solver, tokenizer):
    text = chat(tokenizer, PROBLEM)
    before = logits(solver, tokenizer, text)
    for layer in solver.model.layers:  # a quantizer makes new projections
        weight = layer.mlp.up_proj.weight
        layer.mlp.up_proj = torch.nn.Linear(*weight.shape[::-1], bias=False)
        layer.mlp.up_proj.weight = weight
    assert torch.equal(logits(solver, tokenizer, text), before)

    def replicate(module):  # as DataParallel does on each GPU
        replica = module._replicate_for_data_parallel()
        replica._parameters = dict(module._parameters)
        replica._modules = {name: None if each is None else replicate(each) for name, each in module._modules.items()}
        return replica

    assert torch.equal(logits(replicate(solver), tokenizer, text), before)


def test_a_compiled_step_is_a_few_graphs(solver, tokenizer):
    text, runs = chat(tokenizer, PROBLEM), []
    before = logits(solver, tokenizer, text)

    def backend(graph, _):
        return lambda *args: runs.append(1) or graph(*args)

    torch.compiler.reset()
    solver.forward = torch.compile(solver.forward, backend=backend)
    torch.testing.assert_close(logits(solver, tokenizer, text), before)
    assert 1 <= len(runs) <= 2


def test_without_the_block_it_takes_embeddings(solver, tokenizer):
    ids = tokenizer(PROBLEM, return_tensors="pt").input_ids
    embedded = solver(inputs_embeds=solver.get_input_embeddings()(ids), use_arb=False).logits
    assert torch.equal(embedded, solver(ids).logits)


def test_it_survives_export_and_saving(solver, solver_run, tokenizer, tmp_path):
    export(str(solver_run), tmp_path / "thin")
    ArbForCausalLM.from_pretrained(tmp_path / "thin").save_pretrained(tmp_path / "whole")
    text = chat(tokenizer, PROBLEM)
    reloaded = ArbForCausalLM.from_pretrained(tmp_path / "whole")
    assert torch.equal(logits(reloaded, tokenizer, text), logits(solver, tokenizer, text))
    export(str(tmp_path / "thin"), tmp_path / "again")
    for folder in (tmp_path / "thin", tmp_path / "again"):
        assert "2 problems from own.jsonl" in (folder / "README.md").read_text()
        assert all(str(tmp_path.parent) not in (folder / name).read_text() for name in ("README.md", "training.json"))


def test_a_missing_or_damaged_lora_is_an_error(solver_run, tmp_path):
    folder = shutil.copytree(solver_run, tmp_path / "run")
    (folder / SOLVER_NAME).write_bytes((folder / SOLVER_NAME).read_bytes()[:-9])
    with pytest.raises(ValueError, match="damaged"):
        ArbForCausalLM.from_pretrained(folder)
    (folder / SOLVER_NAME).unlink()
    with pytest.raises(OSError, match=SOLVER_NAME):
        ArbForCausalLM.from_pretrained(folder)
