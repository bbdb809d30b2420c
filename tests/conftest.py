"""A tiny random Llama with a tokenizer like SmolLM2's, and an adapter for it from the real trainer."""

import pytest

CORPUS = (
    "What is the total? So we get (3 + 4)=-7 - 2 -$5, $4.50 €40 £9 and€1 or£2 million cents boxes.\n\nQ: A: x * y ="
)
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture(scope="session")
def make_base(tmp_path_factory):
    """Returns a function that saves a random base model and gives its folder."""
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    def make(seed=0, split_digits=True):
        backend = Tokenizer(models.BPE())
        steps = [pre_tokenizers.Digits(individual_digits=True)] * split_digits
        backend.pre_tokenizer = pre_tokenizers.Sequence([*steps, pre_tokenizers.ByteLevel(add_prefix_space=False)])
        backend.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(
            special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        )
        backend.train_from_iterator([CORPUS, "-$", "€", "£", " $", " €", " £", " -"], trainer)
        tokenizer = PreTrainedTokenizerFast(
            tokenizer_object=backend, eos_token="<|im_end|>", pad_token="<|endoftext|>", chat_template=CHAT_TEMPLATE
        )
        torch.manual_seed(seed)
        config = LlamaConfig(
            vocab_size=len(tokenizer),
            hidden_size=64,
            intermediate_size=96,
            num_hidden_layers=2,
            num_attention_heads=4,
            num_key_value_heads=2,
            initializer_range=0.15,  # large enough that the next token depends on the context
            tie_word_embeddings=True,
            pad_token_id=0,
            eos_token_id=2,
        )
        folder = tmp_path_factory.mktemp("base")
        LlamaForCausalLM(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def tiny_base(make_base):
    return make_base()


@pytest.fixture(scope="session")
def train_tiny(tiny_base, tmp_path_factory):
    """Returns a function that trains an adapter for the tiny base and gives the run's folder."""
    from accelerate.state import AcceleratorState

    from arb_train.loop import train
    from arb_train.settings import Settings

    def run(**settings):
        defaults = {"base_model": str(tiny_base), "steps": 120, "device": "cpu"}
        settings = Settings(**{"output_dir": tmp_path_factory.mktemp("run"), **defaults, **settings})
        AcceleratorState._reset_state(reset_partial_state=True)  # Accelerate keeps one device per process
        train(settings)
        return settings.output_dir

    return run


@pytest.fixture(scope="session")
def tiny_run(train_tiny):
    return train_tiny()


@pytest.fixture(scope="session")
def tiny_folder(tiny_run, tmp_path_factory):
    from hub_card.export import export

    folder = tmp_path_factory.mktemp("export") / "tiny"
    export(str(tiny_run), folder)
    return folder


@pytest.fixture
def model(tiny_folder):
    from modeling_arb import ArbForCausalLM

    return ArbForCausalLM.from_pretrained(tiny_folder)


@pytest.fixture
def base(tiny_base):
    from transformers import LlamaForCausalLM

    return LlamaForCausalLM.from_pretrained(tiny_base)


@pytest.fixture
def tokenizer(tiny_base):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(tiny_base, padding_side="left")


@pytest.fixture(params=["cpu", "cuda", "mps"])
def device(request):
    from hub_card.devices import choose_device

    if request.param not in ("cpu", choose_device(None)):
        pytest.skip(f"no {request.param} device")
    return request.param
