"""A tiny random Llama with a tokenizer like SmolLM2's, and an adapter for it from the real trainer."""

import json

import pytest

CORPUS = (
    "What is the total? So we get (3 + 4)=-7 - 2 -$5, $4.50 €40 £9 and€1 or£2 million cents boxes.\n\nQ: A: x * y ="
)
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

# How each kind of tokenizer splits a text before it merges.
SPLITS = {
    "single digits": r"\d| ?[^\s\d]+|\s+",
    "digit groups": r"\d{1,3}| ?\p{L}+| ?[^\s\d\p{L}]+|\s+",
    "joined space": r" ?\d+| ?\p{L}+| ?[^\s\d\p{L}]+|\s+",
    "sentencepiece": r"\d|\n|▁?[^▁\d\n]+|▁",
}


@pytest.fixture(scope="session")
def make_tokenizer():
    """Returns a function that trains a small tokenizer of one of the kinds in `SPLITS`."""
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    def make(kind, chat_template=CHAT_TEMPLATE, special=("<|im_start|>", "<|im_end|>")):
        backend, split = (
            Tokenizer(models.BPE(byte_fallback=True)),
            pre_tokenizers.Split(Regex(SPLITS[kind]), "isolated"),
        )
        if kind == "sentencepiece":
            first = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
            backend.pre_tokenizer, alphabet = pre_tokenizers.Sequence([first, split]), list("0123456789")
            steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
            backend.decoder = decoders.Sequence(steps)
        else:
            as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
            backend.pre_tokenizer, alphabet = pre_tokenizers.Sequence([split, as_bytes]), as_bytes.alphabet()
            backend.decoder = decoders.ByteLevel()
        numbers = " ".join(f"{number} {number}{number}" for number in range(0, 1000, 17))
        trainer = trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False)
        backend.train_from_iterator([CORPUS.replace("€", ""), numbers, "100 977 100977"], trainer)
        description = json.loads(backend.to_str())
        ids = description["model"]["vocab"]
        for byte in range(256 * (kind == "sentencepiece")):
            ids[f"<0x{byte:02X}>"] = len(ids)
        return PreTrainedTokenizerFast(
            tokenizer_object=Tokenizer.from_str(json.dumps(description)),
            eos_token=special[-1],
            pad_token="<pad>",
            bos_token="<s>",
            extra_special_tokens=list(special),
            chat_template=chat_template,
            padding_side="left",
        )

    return make


@pytest.fixture(scope="session", params=SPLITS)
def any_tokenizer(request, make_tokenizer):
    return make_tokenizer(request.param)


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


@pytest.fixture(scope="session")
def own_problems(tmp_path_factory):
    path = tmp_path_factory.mktemp("problems") / "own.jsonl"
    question = "Ann has {} pens and buys {} more. How many pens does she have?"
    records = [{"question": question.format(a, b), "answer": f"{a} + {b} = {a + b}"} for a, b in [(12, 30), (7, 81)]]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(scope="session")
def solver_settings(tiny_run, own_problems):
    return {
        "recipe": "solver",
        "base_model": str(tiny_run),
        "steps": 12,
        "batch_size": 4,
        "learning_rate": 0.01,
        "options": {"problems": str(own_problems), "rank": 4},
    }


@pytest.fixture(scope="session")
def solver_run(train_tiny, solver_settings):
    return train_tiny(**solver_settings)


@pytest.fixture
def solver(solver_run):
    from modeling_arb import ArbForCausalLM

    return ArbForCausalLM.from_pretrained(solver_run)


@pytest.fixture(scope="session")
def plain_model(tiny_base, tmp_path_factory):
    """The folder of a model that no adapter fits."""
    import torch
    from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

    folder, tokenizer = tmp_path_factory.mktemp("plain"), AutoTokenizer.from_pretrained(tiny_base)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"vocab_size": len(tokenizer), "n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 512}
    GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=None, eos_token_id=2)).save_pretrained(folder)
    return folder
