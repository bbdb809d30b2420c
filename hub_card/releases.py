"""Find and load a model: a released one by name, a training run, an exported folder or any language model."""

from pathlib import Path
from typing import Any

RELEASED = Path(__file__).parent / "released"


def released_names() -> list[str]:
    return sorted(path.parent.name for path in RELEASED.glob("*/config.json"))


def locate(model: str) -> str:
    """What to pass to `from_pretrained`. A folder of the user's wins over a released model of the same name."""
    if Path(model, "config.json").is_file():
        return model
    if model.lower() in released_names():
        return str(RELEASED / model.lower())
    if Path(model).is_dir():
        raise ValueError(f"{model} has no config.json: it is not a model folder or a finished training run.")
    if model.count("/") == 1 and not Path(model).parent.is_dir():
        return model
    raise ValueError(
        f"{model} is not a folder, a Hub name such as openai-community/gpt2, "
        f"or a released model ({', '.join(released_names())})."
    )


def load(model: str, device: str | None = None, dtype: str = "auto") -> tuple[Any, Any]:
    """The model with the block, on `device` or else the best one present, and its tokenizer, which pads on the left."""
    location = locate(model)  # before the slow imports, so that a wrong name fails at once

    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoModelForCausalLM

    from configuration_arb.config import BlockConfig
    from modeling_arb import attach

    from .devices import choose_device

    device, config = choose_device(device), load_config(location)
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING or config.is_encoder_decoder:
        raise ValueError(f"{model} is of type {config.model_type!r}, and the block needs a causal language model.")
    tokenizer = load_tokenizer(location, config)
    loaded: Any = AutoModelForCausalLM.from_pretrained(location, dtype=dtype, trust_remote_code=False)
    if not isinstance(config, BlockConfig):
        attach(loaded, tokenizer)
    tokenizer.padding_side = "left"
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return loaded.to(device), tokenizer


def load_rules(model: str) -> Any:
    """The block's settings in this model, or None if it has no block."""
    config = load_config(locate(model))

    from configuration_arb.config import BlockConfig

    return config.rules() if isinstance(config, BlockConfig) else None


def load_config(location: str) -> Any:
    from transformers import AutoConfig

    import modeling_arb  # noqa: F401  # it registers the model types

    try:
        return AutoConfig.from_pretrained(location, trust_remote_code=False)
    except (OSError, ValueError):
        raise
    except Exception as error:  # transformers checks few fields, and trips over the others in many ways
        raise ValueError(f"The config.json of {location} is not valid: {error}") from error


def load_tokenizer(location: str, config: Any) -> Any:
    """The tokenizer as it is stored. A training run's folder leaves it to its base."""
    from transformers import AutoTokenizer

    if config.model_type == "arb" and Path(location).is_dir() and not Path(location, "tokenizer.json").exists():
        return AutoTokenizer.from_pretrained(config.base_model, revision=config.base_revision)
    return AutoTokenizer.from_pretrained(location, trust_remote_code=False)
