"""The adapter's bookkeeping on made-up batches, without vLLM. `check_vllm.py` runs the engine itself."""

import random
import runpy
import sys
from types import SimpleNamespace as Fields

import numpy as np
import pytest
import torch

from arb_calculator import Calculator, Options
from arb_calculator.logits import LogitShaper

SLOTS = 4


@pytest.fixture(scope="module")
def tokenizer(make_tokenizer):
    return make_tokenizer("single digits")


@pytest.fixture
def make_processor(tokenizer, monkeypatch):
    for name, module in {
        "vllm.tokenizers": Fields(cached_tokenizer_from_config=lambda config: tokenizer),
        "vllm.v1.worker.gpu.sample.logits_processor": Fields(LogitsProcessor=object),
        "vllm.v1.sample": None,  # as in the releases that have only the newer runner
    }.items():
        monkeypatch.setitem(sys.modules, name, module)
    processor = runpy.run_module("arb_engines.vllm")["ArbLogitsProcessor"]

    def make(states=None, speculation=None, **model):
        switches = {"skip_tokenizer_init": False, "enable_prompt_embeds": False, "is_diffusion": False} | model
        config = Fields(
            model_config=Fields(get_vocab_size=tokenizer.__len__, **switches), speculative_config=speculation
        )
        return processor(config, states or Fields(device=torch.device("cpu")))

    return make


def test_every_row_gets_what_its_own_tokens_call_for(tokenizer, make_processor):
    """Slots are reused, prompts come in chunks, requests sit steps out, and drafts are accepted or rejected."""
    rng, calculator = random.Random(0), Calculator.from_tokenizer(tokenizer)
    shaper = LogitShaper(calculator.vocabulary, len(tokenizer), torch)
    history, prefill = torch.zeros(SLOTS, 200, dtype=torch.int32), np.zeros(SLOTS, dtype=np.int32)
    processor = make_processor(Fields(device="cpu", all_token_ids=Fields(gpu=history), prefill_len=Fields(np=prefill)))
    requests, changed_rows = {}, 0
    for _ in range(150):
        rows = []
        for slot in rng.sample(range(SLOTS), rng.randint(1, SLOTS)):
            if slot not in requests or requests[slot].seen + 8 > len(requests[slot].ids):
                given = rng.choice([{"use_arb": 0}, {"arb_decimals": 2}, {}, {"other_plugin": 1}])
                a, b = rng.randrange(100), rng.randrange(100)
                ids = tokenizer.encode(f"{a} * {b} = {a * b} boxes.\n20 / 3 = 6.666667 and so on, and on")
                prefill[slot] = rng.randint(1, 12)
                requests[slot] = Fields(ids=ids, options=Options().updated(given), seen=rng.randint(1, prefill[slot]))
                assert processor.add_request(slot, Fields(extra_args=given)) == requests[slot].options.use_arb
            request = requests[slot]
            known, is_sampling = request.ids[: request.seen], request.seen >= prefill[slot]
            committed = request.ids[: max(request.seen, prefill[slot])]
            history[slot, : len(committed)] = torch.tensor(committed)
            accepted = request.ids[request.seen :][: rng.randrange(3) * is_sampling]
            draft = accepted + tokenizer.encode("9 =")[: rng.randrange(3) * is_sampling]
            for depth in range(len(draft) + 1):
                rows.append((slot, depth, known + draft[:depth], request.options, is_sampling))
            request.seen += len(accepted) + 1
        slots, depths, texts, _, _ = zip(*rows, strict=True)
        layout = Fields(
            idx_mapping_np=np.unique(slots),
            expanded_idx_mapping=torch.tensor(slots, dtype=torch.int32),
            expanded_local_pos=torch.tensor(depths, dtype=torch.int32),
            pos=torch.tensor([len(ids) - 1 for ids in texts]),
            input_ids=torch.tensor([ids[-1] for ids in texts], dtype=torch.int32),
        )
        logits = torch.randn(len(rows), len(tokenizer), generator=torch.manual_seed(0))
        actions = [
            calculator.action(ids, opts.rules) if opts.use_arb and acts else None for *_, ids, opts, acts in rows
        ]
        shaper.apply(expected := logits.clone(), actions)
        changed_rows += int((expected != logits).any(-1).sum())
        assert torch.equal(processor.apply(logits, layout), expected)
    assert changed_rows > 100


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"skip_tokenizer_init": True}, "skip_tokenizer_init"),
        ({"enable_prompt_embeds": True}, "enable_prompt_embeds"),
        ({"is_diffusion": True}, "diffusion"),
        ({"speculation": Fields(rejection_sample_method="synthetic")}, "can accept a wrong digit"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(make_processor, settings, reason):
    with pytest.raises(ValueError, match=reason):
        make_processor(**settings)
