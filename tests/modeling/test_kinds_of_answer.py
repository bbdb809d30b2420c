"""Answers that are more than digits, and the end of a reply, with an injector and on each kind of tokenizer."""

import pytest
import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from arb_calculator.writing.vocabulary import Vocabulary
from modeling_arb import ArbForCausalLM, ArbLogitsProcessor, attach

END = "<|im_end|>"
REPLIES = {
    "Simplify 6/8": "3/4",
    "What is 13:20 + 45 minutes?": "14:05",
    "What is 30 days after February 1, 2026?": "March 3, 2026",
    "What is 30 days after 1 February 2026?": "3 March 2026",
    "What is 30 days after 2026-02-01?": "2026-03-03",
    "Convert 5 inches to cm": "12.7 cm",
    "What is €187.45 / 4?": "€46.86",
    "What percent of 240 is 54?": "22.5%",
}


@pytest.fixture(scope="module", params=["injector", "single digits", "digit groups", "joined space", "sentencepiece"])
def built(request, make_tokenizer):
    if request.param == "injector":
        folder = request.getfixturevalue("tiny_folder")
        return ArbForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder, padding_side="left")
    tokenizer = make_tokenizer(request.param)
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "bos", "eos")}
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    return attach(LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **ids, **shape)).eval(), tokenizer), tokenizer


@pytest.fixture
def setup(built, device):
    model, tokenizer = built
    return model.to(device), tokenizer


def chat(question):
    return f"<|im_start|>user\n{question}{END}\n<|im_start|>assistant\n"


def replies(model, tokenizer, prompts, **options):
    inputs = tokenizer(prompts, return_tensors="pt", padding=True, return_token_type_ids=False).to(model.device)
    output = model.generate(**inputs, **{"max_new_tokens": 16, **options})[:, inputs.input_ids.shape[1] :]
    # Unlike SentencePiece's decoder, this one keeps a valid byte that stands beside a random model's invalid one.
    texts = map(Vocabulary.from_tokenizer(tokenizer).decode, output.tolist())
    return [text.replace(tokenizer.pad_token, "") for text in texts]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"arb_lookahead": False},
        {"num_beams": 2, "early_stopping": True},
        {"do_sample": True, "temperature": 1.3, "repetition_penalty": 1.3},
    ],
    ids=str,
)
def test_a_batch_of_replies_that_end_after_their_values(setup, options):
    torch.manual_seed(0)
    written = replies(*setup, list(map(chat, REPLIES)), **options)
    assert ["".join(text.partition(END)[:2]) for text in written] == [reply + END for reply in REPLIES.values()]


@pytest.mark.parametrize(("question", "reply"), REPLIES.items())
def test_a_whole_reply_costs_no_pass_and_is_one_span(built, question, reply):
    (model, tokenizer), passes = built, []
    with model.model.register_forward_hook(lambda *_: passes.append(1)):
        assert replies(model, tokenizer, [chat(question)]) == [reply + END]
    assert len(passes) == reply.count("%")  # the model chooses among the tokens of a sign
    ids, start = tokenizer.encode(chat(question) + reply + END), len(tokenizer.encode(chat(question)))
    assert [(span.start, span.text) for span in model.written_spans(ids, start)] == [(0, reply.removesuffix("%"))]


def test_a_decimal_comma(setup):
    prompts = [chat("What is 1.000,50 + 234,06?"), "So we get 2 boxes.\n1.000,50 + 234,06 ="]
    in_chat, in_text = replies(*setup, prompts, arb_decimal_comma=True)
    assert in_chat == "1.234,56" + END
    assert in_text.lstrip().startswith("1.234,56")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("lookahead", [True, False])
def test_min_new_tokens_goes_on_in_a_new_line(setup, lookahead):
    written = replies(*setup, list(map(chat, REPLIES)), min_new_tokens=16, arb_lookahead=lookahead)
    assert [text.partition("\n")[0] for text in written] == list(REPLIES.values())


@pytest.mark.parametrize("as_processor", [False, True])
def test_a_reply_that_may_not_end_keeps_its_value(base, tokenizer, as_processor):
    """The model wants a word that would change the value, and a penalty has lowered the line break."""
    [million] = tokenizer.encode(" million")
    options = {
        "min_new_tokens": 3,
        "max_new_tokens": 3,
        "repetition_penalty": 1.3,
        "sequence_bias": [[[million], 10.0]],
    }
    if as_processor:
        options["logits_processor"] = [ArbLogitsProcessor(tokenizer)]
    [text] = replies(base if as_processor else attach(base, tokenizer), tokenizer, [chat("6 * 7")], **options)
    assert text.startswith("42")
    assert text[2:] not in (" million", "!", "%")
