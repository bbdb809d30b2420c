"""Real engines for the `check_*.py` files. They are slow, so they run only when named: see the scripts beside them."""

import json
import os
from functools import cached_property
from types import SimpleNamespace

import pytest

CONTEXT = 256


def pytest_addoption(parser):
    parser.addoption("--engine", choices=list(ENGINES))
    parser.addoption("--model", help="a Hub name, or a GGUF file for llama.cpp")
    parser.addoption("--engine-arguments", type=json.loads, default={}, help="more arguments for vLLM, as JSON")
    parser.addoption("--interpret-triton", action="store_true", help="run vLLM's runner for GPUs on a CPU, slowly")


def pytest_configure(config):
    if config.getoption("--interpret-triton", False):
        # Triton reads this when it is first imported.
        os.environ.update(TRITON_INTERPRET="1", VLLM_USE_V2_MODEL_RUNNER="1", VLLM_ENABLE_V1_MULTIPROCESSING="0")
        from triton.backends import backends
        from triton.runtime.interpreter import InterpreterBuilder

        # vLLM looks for this back end. The interpreter needs none.
        backends["cpu"] = SimpleNamespace(driver=SimpleNamespace(is_active=lambda: False))
        # The interpreter makes integers of a mask that is joined with a scalar, and then refuses it.
        load = InterpreterBuilder.create_masked_load
        InterpreterBuilder.create_masked_load = lambda builder, pointers, mask, *rest: load(
            builder, pointers, SimpleNamespace(data=mask.data.astype(bool)), *rest
        )


class Transformers:
    takes_schema = False

    def __init__(self, name):
        from transformers import AutoModelForCausalLM, AutoTokenizer

        import modeling_arb

        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.plain, model = (AutoModelForCausalLM.from_pretrained(name, dtype="float32") for _ in range(2))
        self.model = modeling_arb.attach(model, self.tokenizer)

    def generate(self, prompt, tokens, temperature=0, penalty=1.0, bias=None, plain=False, **options):
        inputs = self.tokenizer(prompt, return_tensors="pt", add_special_tokens=False)
        sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
        bias = bias and [[[token], value] for token, value in bias.items()]
        output = (self.plain if plain else self.model).generate(
            **inputs, **sampling, **options, max_new_tokens=tokens, repetition_penalty=penalty, sequence_bias=bias
        )
        return output[0, inputs.input_ids.shape[1] :].tolist()

    def render(self, messages):
        return self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def decode(self, ids):
        return self.tokenizer.decode(ids, skip_special_tokens=True)


class Vllm(Transformers):
    """The cache and each step are small, so that long prompts come in chunks and a full batch is preempted."""

    takes_schema = True

    def __init__(self, name, **arguments):
        from vllm import LLM

        sizes = {"max_model_len": CONTEXT, "max_num_seqs": 16, "max_num_batched_tokens": 64, "block_size": 32}
        self.arguments = {"model": name, "dtype": "float32", "enforce_eager": True, "num_gpu_blocks_override": 16}
        # With free white space in JSON, a small model may write nothing else.
        compact = {"structured_outputs_config": {"backend": "xgrammar", "disable_any_whitespace": True}}
        self.arguments |= sizes | compact | arguments
        self.model = LLM(
            **self.arguments, logits_processors=["arb_engines.vllm:ArbLogitsProcessor"], disable_log_stats=False
        )
        self.tokenizer = self.model.get_tokenizer()

    @cached_property
    def plain(self):
        from vllm import LLM

        return LLM(**self.arguments)

    def generate(self, prompt, tokens, temperature=0, penalty=1.0, bias=None, plain=False, schema=None, **options):
        from vllm.sampling_params import SamplingParams, StructuredOutputsParams

        sampling = {"temperature": temperature, "repetition_penalty": penalty, "logit_bias": bias}
        form = schema and StructuredOutputsParams(json=schema)
        params = SamplingParams(max_tokens=tokens, structured_outputs=form, extra_args=options, **sampling)
        engine = self.plain if plain else self.model
        engine.reset_prefix_cache()  # a cached prefix changes the rounding
        (result,) = engine.generate({"prompt_token_ids": self.encode(prompt)}, params, use_tqdm=False)
        return list(result.outputs[0].token_ids)


class LlamaCpp:
    takes_schema = True

    def __init__(self, path):
        from llama_cpp import Llama

        from arb_engines.llama_cpp import ArbLlama

        sizes = {"n_ctx": CONTEXT, "n_threads": 1, "n_threads_batch": 1, "verbose": False}
        self.plain, self.model = Llama(path, **sizes), ArbLlama(path, **sizes)
        self.render = self.model.render_chat

    def generate(self, prompt, tokens, temperature=0, penalty=1.0, bias=None, plain=False, schema=None, **options):
        from llama_cpp import LlamaGrammar

        def add_bias(_, logits):
            logits[list(bias)] += list(bias.values())
            return logits

        model, ids = self.plain if plain else self.model, []
        model.reset()  # a cached prefix changes the rounding
        sampling = {"temp": temperature, "repeat_penalty": penalty, "logits_processor": bias and [add_bias]}
        grammar = schema and LlamaGrammar.from_json_schema(json.dumps(schema), verbose=False)
        for token in model.generate(self.encode(prompt), grammar=grammar, **sampling, **options):
            ids.append(token)
            if len(ids) == tokens or token == model.token_eos():
                return ids
        raise AssertionError("generate has no end of its own")

    def encode(self, text):
        return self.model.tokenize(text.encode(), add_bos=False, special=True)

    def decode(self, ids):
        return self.model.detokenize(ids).decode()


ENGINES = {"transformers": Transformers, "llama.cpp": LlamaCpp, "vllm": Vllm}


@pytest.fixture(scope="session")
def engine(pytestconfig):
    option = pytestconfig.getoption
    return ENGINES[option("--engine")](option("--model"), **option("--engine-arguments"))
