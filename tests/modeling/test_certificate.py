import pytest
import torch

from modeling_arb import ArbForCausalLM, certify
from modeling_arb.block.certificate import DTYPES, MarginBound


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("with_lora", [False, True])
def test_the_bound_holds_against_the_worst_hidden_state(model, dtype, with_lora):
    """For each pair of symbol and rival, run the real norm and head on the state that favours the rival most."""
    torch.manual_seed(0)
    model.model.norm.weight.data.uniform_(-2, 2)
    model.to(dtype).requires_grad_(False)
    head, gain, ids = model.lm_head.weight, model.final_norm_weight, model.block.vocabulary.symbol_ids
    vectors = model.block.injector()[-1]
    down, up = torch.randn(2, head.shape[1]) * 0.05 * with_lora, torch.randn(len(head), 2) * 0.05 * with_lora
    lora = (down.double(), up.double()) if with_lora else None
    bound = MarginBound(head.double(), gain.double(), ids)(vectors.double(), dtype, lora)

    whole_head = head.float() + up @ down
    for symbol, token in enumerate(ids):
        worst = model.model.norm(((whole_head - whole_head[token]) * gain).to(dtype))
        hidden = (worst.float() + vectors[symbol]).to(dtype)
        logits = (model.lm_head(hidden) + hidden.float() @ down.T @ up.T).to(dtype).double()
        rivals = torch.arange(len(head)) != token
        slack = (logits[:, token] - logits.diagonal() - bound[symbol])[rivals]
        assert slack.min() >= 0
        assert with_lora or dtype != torch.float32 or slack.max() < 0.1  # and the bound is tight


def test_a_trained_adapter_is_certified(model):
    certificate = certify(model)
    assert certificate.holds
    assert list(certificate.margins) == ["float32", "bfloat16", "float16"]


def test_an_untrained_adapter_is_not(tiny_base):
    assert certify(ArbForCausalLM.from_base(str(tiny_base))).worst < 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda injector: injector.embedding[3].copy_(injector.embedding[4]),
        lambda injector: injector.embedding[3, 0].fill_(torch.nan),
        lambda injector: injector.projection.mul_(1e3),  # overflows float16
    ],
)
def test_a_damaged_adapter_is_not(model, damage):
    damage(model.block.injector)
    assert not certify(model).holds
