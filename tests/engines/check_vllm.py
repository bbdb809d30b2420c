"""What is particular to vLLM. Run it with `--engine vllm --model NAME`."""

import json
import random
import re
from decimal import ROUND_DOWN, Decimal

import pytest
from vllm import SamplingParams
from vllm.sampling_params import BeamSearchParams, StructuredOutputsParams


def texts(engine, prompts, params):
    return [[each.text for each in result.outputs] for result in engine.model.generate(prompts, params, use_tqdm=False)]


def counter(engine, name):
    return sum(metric.value for metric in engine.model.get_metrics() if metric.name == f"vllm:{name}")


def test_a_crowded_batch_with_preemption_shared_prefixes_and_several_samples(engine):
    rng, prompts, params, answers = random.Random(0), [], [], []
    for index in range(8):
        a, b, decimals = rng.randrange(10**5, 10**6), rng.choice([7, 13, 17]), rng.randrange(8, 16)
        options = {"arb_decimals": decimals, "arb_rounding": "down"} if index % 4 else {"use_arb": False}
        # Each prompt is longer than one step, and its answer needs a new block of the cache.
        start = engine.encode("Some notes come first. " * 8)[:32] + engine.encode(f"Page {index}. " * 20)
        end = engine.encode(f"\n{a} / {b} =")
        prompts.append({"prompt_token_ids": start[: 94 - len(end)] + end})
        params.append(SamplingParams(n=2, temperature=1.3, max_tokens=24, ignore_eos=True, extra_args=options))
        answers.append(f" {(Decimal(a) / b).quantize(Decimal(10) ** -decimals, ROUND_DOWN)}")
    before = {name: counter(engine, name) for name in ("num_preemptions", "prefix_cache_hits")}
    for index, (samples, answer) in enumerate(zip(texts(engine, prompts, params), answers, strict=True)):
        exact = [bool(re.match(re.escape(answer.rstrip("0")) + r"0*(?!\d)", text)) for text in samples]
        assert exact == [bool(index % 4)] * 2, (answer, samples)
    assert all(counter(engine, name) > count for name, count in before.items())


def test_no_penalty_outweighs_a_digit(engine):
    params = SamplingParams(temperature=0, max_tokens=54, frequency_penalty=2, presence_penalty=2, repetition_penalty=2)
    assert texts(engine, ["10^50 ="], params)[0][0].startswith(f" {10**50}")


def test_structured_output_is_kept(engine):
    schema = {"type": "object", "properties": {"done": {"type": "boolean"}}, "required": ["done"]}
    forms = [{"regex": r" \d+ apples"}, {"choice": [" yes", " no"]}, {"json": schema | {"additionalProperties": False}}]
    params = [
        SamplingParams(temperature=0, max_tokens=24, structured_outputs=StructuredOutputsParams(**f)) for f in forms
    ]
    question = engine.render([{"role": "user", "content": "What is 48213 * 977?"}])
    (number,), (choice,), (document,) = texts(engine, ["48213 * 977 =", "48213 * 977 =", question], params)
    assert number == f" {48213 * 977} apples"
    assert choice in (" yes", " no")
    assert list(json.loads(document)) == ["done"]


def test_a_draft_is_accepted_only_where_it_is_right(engine):
    if "speculative_config" not in engine.arguments:
        pytest.skip("needs a speculative_config in --engine-arguments")
    before = [counter(engine, f"spec_decode_num_{kind}_tokens") for kind in ("draft", "accepted")]
    prompts = [f"48213 * 977 = {shown}\n48213 * 977 =" for shown in (47104999, 47104101, 471041012, 47904101)]
    for (text,) in texts(engine, prompts, SamplingParams(temperature=0, max_tokens=11)):
        assert re.match(rf" {48213 * 977}(?!\d)", text), text
    drafted, accepted = (counter(engine, f"spec_decode_num_{kind}_tokens") for kind in ("draft", "accepted"))
    assert drafted - before[0] > accepted - before[1] > 0


def test_beam_search_is_refused(engine):
    with pytest.raises(Exception, match="beam search bypasses"):
        engine.model.beam_search([{"prompt": "48213 * 977 ="}], BeamSearchParams(beam_width=2, max_tokens=4))
