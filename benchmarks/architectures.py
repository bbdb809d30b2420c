"""Attach the block to a tiny random model of every causal architecture that the installed transformers has.

python benchmarks/architectures.py [MODEL_TYPE ...]
"""

import argparse
import copy
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from hub_card.evaluation.tables import Table
from modeling_arb import attach

SIZES = {
    64: "hidden_size d_model n_embd embedding_size word_embed_proj_dim lru_width attention_hidden_size",
    32: "intermediate_size moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size ffn_dim "
    "decoder_ffn_dim encoder_ffn_dim ffn_hidden_size dff d_inner dense_intermediate_size intermediate_size_mlp",
    16: "head_dim kv_lora_rank q_lora_rank v_head_dim qk_head_dim linear_key_head_dim linear_value_head_dim "
    "mamba_d_head mamba_head_dim",
    8: "qk_rope_head_dim qk_nope_head_dim rotary_dim mamba_n_heads mamba_num_heads mamba_d_state ssm_state_size "
    "mamba_chunk_size chunk_size state_size hidden_size_per_layer_input",
    4: "num_hidden_layers num_layers n_layer n_layers decoder_layers encoder_layers num_attention_heads n_head n_heads "
    "num_key_value_heads decoder_attention_heads encoder_attention_heads num_experts num_local_experts "
    "n_routed_experts linear_num_key_heads linear_num_value_heads",
    2: "num_experts_per_tok",
    1: "n_group topk_group",
}
MOST_PARAMETERS = 30_000_000
PROMPTS = {"347 * 291 =": " 100977", "12345 * 6789 =": " 83810205"}
NEW_TOKENS = 12


def byte_tokenizer() -> Any:
    names = ["<pad>", "<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    backend = Tokenizer(models.BPE({name: id_ for id_, name in enumerate(names)}, []))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    special = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    return PreTrainedTokenizerFast(tokenizer_object=backend, padding_side="left", **special)


def shrunk(config: Any, size: int) -> dict[str, Any]:
    """The fields that make a default config small."""
    small = {name: value for value, names in SIZES.items() for name in names.split()}
    small |= {"vocab_size": size, "vocab_size_per_layer_input": size, "is_decoder": True, "is_encoder_decoder": False}
    fields = {name: value for name, value in small.items() if name in vars(config) and vars(config)[name] is not None}
    for name in config.sub_configs:
        if (part := getattr(config, name, None)) is not None:
            fields[name] = {"model_type": part.model_type, **shrunk(part, size)}
    return fields | {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def tiny_model(model_type: str, size: int) -> Any:
    config = AutoConfig.for_model(model_type, **shrunk(AutoConfig.for_model(model_type), size))
    with torch.device("meta"):
        if AutoModelForCausalLM.from_config(config).num_parameters() > MOST_PARAMETERS:
            raise MemoryError
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config).eval()


def generate(model: Any, tokenizer: Any, prompts: list[str], **options: Any) -> list[str]:
    inputs = tokenizer(prompts, return_tensors="pt", padding=True, return_token_type_ids=False)
    output = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False, **options)
    return tokenizer.batch_decode(output[:, inputs.input_ids.shape[1] :])


def checks(base: Any, tokenizer: Any) -> dict[str, tuple[Callable[[Any], Any], Callable[[Any, Any], bool]]]:
    """By name: a call of a model, and whether its result with the block is right, given that without."""
    prose = tokenizer("So we get boxes", return_tensors="pt").input_ids
    script = tokenizer.encode("So\n347 * 291 =")

    def in_a_reply(model: Any, **options: Any) -> str:
        def allowed(_: int, ids: torch.Tensor) -> list[int]:
            return [script[len(ids)]] if len(ids) < len(script) else list(range(len(tokenizer)))

        settings = {"max_length": len(script) + NEW_TOKENS, "prefix_allowed_tokens_fn": allowed, "do_sample": False}
        return tokenizer.decode(model.generate(torch.tensor([script[:3]]), **settings, **options)[0, len(script) :])

    def answers(replies: list[str], _: Any) -> bool:
        return all(map(str.startswith, replies, PROMPTS.values()))

    def with_and_without_lookahead(model: Any) -> tuple[str, str]:
        return in_a_reply(model), in_a_reply(model, **({} if model is base else {"arb_lookahead": False}))

    run = partial(generate, tokenizer=tokenizer)
    return {
        "logits": (lambda model: model(prose).logits, torch.equal),
        "prose": (partial(run, prompts=["So we get boxes"]), list.__eq__),
        "answer": (partial(run, prompts=list(PROMPTS)[:1]), answers),
        "batch": (partial(run, prompts=list(PROMPTS)), answers),
        "beams": (partial(run, prompts=list(PROMPTS), num_beams=2), answers),
        "look-ahead": (with_and_without_lookahead, lambda pair, _: pair[0] == pair[1] and answers(pair[:1], _)),
    }


def faults_of(model_type: str, tokenizer: Any) -> list[str] | None:
    """The checks that fail among those that the base can run, or None if it cannot be made small or generate."""
    try:
        base = tiny_model(model_type, len(tokenizer))
        generate(base, tokenizer, ["So"])
    except Exception:
        return None
    model, faults = attach(copy.deepcopy(base), tokenizer), []
    for name, (call, is_right) in checks(base, tokenizer).items():
        try:
            plain = call(base)
        except Exception:
            continue
        try:
            faults += [] if is_right(call(model), plain) else [name]
        except Exception as error:
            faults.append(f"{name} ({error!r:.120})")
    return faults


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", default=list(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES))
    args = parser.parse_args()
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    warnings.simplefilter("ignore")

    tokenizer = byte_tokenizer()
    results = {}
    for model_type in args.types:
        results[model_type] = faults_of(model_type, tokenizer)
        print(model_type, results[model_type], file=sys.stderr)
    unbuilt = [model_type for model_type, faults in results.items() if faults is None]
    rows = [[model_type, ", ".join(faults)] for model_type, faults in results.items() if faults]
    title = f"{len(results) - len(unbuilt) - len(rows)} of {len(results) - len(unbuilt)} architectures pass"
    print(Table(title, ["architecture", "fails"], rows).markdown())
    print(f"\nNo tiny model that generates: {', '.join(unbuilt)}")


if __name__ == "__main__":
    main()
