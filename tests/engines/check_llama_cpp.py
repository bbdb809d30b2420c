"""What is particular to llama.cpp. Run it with `--engine llama.cpp --model FILE`."""

import json
import pickle
import subprocess
import sys

import pytest
from llama_cpp import LlamaGrammar, LlamaRAMCache
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

from arb_calculator import ArithmeticRules, Formula
from arb_engines.llama_cpp import ArbLlama

PRODUCT, ANSWER = "738291046551 * 902817364425 =", f" {738291046551 * 902817364425}"
THIRDS = [{"role": "user", "content": "What is 2000 / 3?"}]


@pytest.fixture
def llama(engine):
    engine.model.reset()
    return engine.model


def load(llama, **arguments):
    return ArbLlama(llama.model_path, n_threads=1, n_threads_batch=1, verbose=False, **arguments)


def text_of(completion):
    return completion["choices"][0]["text"]


def joined(chunks):
    return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)


@pytest.fixture
def batches(llama, monkeypatch):
    batches, evaluate = [], llama.eval
    monkeypatch.setattr(llama, "eval", lambda tokens: batches.append(list(tokens)) or evaluate(tokens))
    return batches


def test_an_answer_is_evaluated_with_its_prompt(engine, llama, batches):
    answer = engine.encode(ANSWER)
    assert text_of(llama(PRODUCT, max_tokens=len(answer) + 1, temperature=0)).startswith(ANSWER)
    assert batches == [engine.encode(PRODUCT) + answer]


def test_an_answer_that_ends_the_reply_is_not_evaluated(engine, llama, batches):
    (choice,) = llama.create_chat_completion(THIRDS)["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("666.666667", "stop")
    assert batches in ([], [engine.encode(engine.render(THIRDS))])  # a model with tools may call one in its place


def test_a_chat_in_prose_is_the_plain_engines(engine, llama):
    engine.plain.reset()
    messages = [{"role": "user", "content": "Say hello."}]
    ours, plain = (
        each.create_chat_completion(messages, temperature=0, max_tokens=32) for each in (llama, engine.plain)
    )
    assert (ours["choices"], ours["usage"]) == (plain["choices"], plain["usage"])


def test_a_completion_gives_what_generate_gives(engine, llama):
    prompt = "Product of 12 and 3: 12 * 3 = 36\nProduct of 25 and 4: 25 * 4 = 100\nProduct of 48213 and 977:"
    assert text_of(llama(prompt, max_tokens=28, temperature=0)) == engine.decode(engine.generate(prompt, 28))


def test_look_ahead_changes_nothing_under_penalties(llama):
    prompt = "Product of 12 and 3: 12 * 3 = 36\nProduct of 25 and 4: 25 * 4 = 100\nProduct of 48213 and 977:"
    seen = {}
    for looks_ahead in (True, False):
        llama.reset()
        seen[looks_ahead] = text_of(
            llama(prompt, max_tokens=24, temperature=0, frequency_penalty=0.3, arb_lookahead=looks_ahead)
        )
    assert seen[True] == seen[False]
    assert f"= {48213 * 977}\n" in seen[True]


def test_no_penalty_outweighs_a_digit(llama):
    reply = llama("10^50 =", max_tokens=55, temperature=0, frequency_penalty=2.0, arb_lookahead=False)
    assert text_of(reply).startswith(f" {10**50}")


def test_each_stream_keeps_its_options_whenever_it_is_read(llama):
    settings = [{"arb_decimals": 1}, {}, {"arb_decimals": 2, "arb_rounding": "down"}]
    streams = [llama.create_chat_completion(THIRDS, stream=True, max_tokens=11, **each) for each in settings]
    for stream, answer in zip(streams[::-1], ["666.66", "666.666667", "666.7"], strict=True):
        assert joined(stream).split()[0].rstrip(".") == answer


def test_a_stream_that_is_dropped_inside_an_answer_leaves_the_model_usable(llama):
    stream = llama(PRODUCT, max_tokens=30, stream=True)
    next(stream)
    assert text_of(llama(PRODUCT, max_tokens=30)).startswith(ANSWER)


def test_generate_goes_on_without_a_reset(engine, llama):
    llama.eval(engine.encode("48213 *"))
    tokens, answer = llama.generate(engine.encode(" 977 ="), reset=False), engine.encode(f" {48213 * 977}")
    assert [next(tokens) for _ in answer] == answer


def test_tokens_sent_into_generate_are_read(engine, llama):
    tokens, answer = llama.generate(engine.encode(PRODUCT)), engine.encode(f" {48213 * 977}")
    next(tokens)
    assert [tokens.send(engine.encode("…\n48213 * 977 =")), *(next(tokens) for _ in answer[1:])] == answer


def test_stop_strings_and_criteria_end_an_answer(engine, llama):
    assert text_of(llama(PRODUCT, max_tokens=30, stop="54")) == ANSWER.partition("54")[0]
    length = len(engine.encode(PRODUCT))
    reply = llama(PRODUCT, max_tokens=30, stopping_criteria=lambda ids, _: len(ids) >= length + 3)
    assert text_of(reply) == engine.decode(engine.encode(ANSWER)[:3])


def test_a_grammar_is_kept(llama):
    grammar = LlamaGrammar.from_string('root ::= " " [0-9]+ " apples"', verbose=False)
    assert text_of(llama(PRODUCT, max_tokens=40, grammar=grammar, temperature=0)) == f"{ANSWER} apples"
    grammar = LlamaGrammar.from_string('root ::= [0-9]+ " apples"', verbose=False)
    assert text_of(llama(PRODUCT, max_tokens=40, grammar=grammar, temperature=0)) == f"{ANSWER.strip()} apples"
    schema = {"type": "object", "properties": {"done": {"type": "boolean"}}, "required": ["done"]}
    reply = llama.create_chat_completion(
        THIRDS, response_format={"type": "json_object", "schema": schema}, temperature=0
    )
    assert list(json.loads(reply["choices"][0]["message"]["content"])) == ["done"]


def test_an_answer_longer_than_the_context_is_cut(engine, llama):
    prompt = "Note. " * ((llama.n_ctx() - 40) // 2) + "\n7^200 ="
    reply = llama(prompt, max_tokens=None)
    assert reply["choices"][0]["finish_reason"] == "length"
    assert f" {7**200}".startswith(text_of(reply)) and len(text_of(reply)) > 20


def test_a_draft_model_a_cache_and_logprobs(llama):
    model = load(llama, draft_model=LlamaPromptLookupDecoding(num_pred_tokens=4), logits_all=True, n_ctx=256)
    model.set_cache(LlamaRAMCache())
    prompt = "Product of 48213 and 3: 48213 * 3 = 144639\nProduct of 25 and 4: 25 * 4 = 100\nProduct of 48213 and 977:"
    for _ in range(2):
        reply = model(prompt, max_tokens=22, temperature=0, logprobs=1)["choices"][0]
        assert reply["text"].startswith(f" 48213 * 977 = {48213 * 977}")
        assert "".join(reply["logprobs"]["tokens"]) == reply["text"]


def test_defaults_and_formulas_survive_pickling(llama):
    rules = ArithmeticRules(formulas=(Formula("third", ("x",), "x / 3"),))
    model = pickle.loads(pickle.dumps(load(llama, rules=rules, arb_decimals=2)))
    assert text_of(model("third(20.0) =", max_tokens=5)).startswith(" 6.67")
    assert text_of(model("third(20.0) =", max_tokens=6, arb_decimals=3)).startswith(" 6.667")


def test_a_misspelled_option_is_refused(llama):
    with pytest.raises(ValueError, match="'arb_decimal' is not an option"):
        load(llama, arb_decimal=2)


def test_arb_run_imports_no_torch(llama):
    script = "import sys, arb_cli.main as cli; cli.main(); assert not {'torch', 'transformers'} & set(sys.modules)"
    command = [sys.executable, "-c", script, "run", "--model", llama.model_path, "--max-new-tokens", "8"]
    chat = subprocess.run(command, input="What is 347 times 291?\n9*1001\n", capture_output=True, text=True, check=True)
    assert chat.stdout.startswith("100977") and "\n9009" in chat.stdout
