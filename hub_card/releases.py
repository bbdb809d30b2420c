"""Find and load a model: a released one by name, a training run, an exported folder or a Hub repository."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from modeling_arb import ArbForCausalLM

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
    raise ValueError(f"{model} is not a folder, a Hub name or a released model ({', '.join(released_names())}).")


def load(model: str, device: str | None = None, dtype: str = "auto") -> tuple["ArbForCausalLM", Any]:
    """The model, on `device` or else the best one present, and its tokenizer, which pads on the left."""
    location = locate(model)  # before the slow imports, so that a wrong name fails at once

    from transformers import AutoTokenizer

    from modeling_arb import ArbForCausalLM

    from .devices import choose_device

    device = choose_device(device)
    loaded = ArbForCausalLM.from_pretrained(location, dtype=dtype).to(device)
    config = loaded.config
    if Path(location).is_dir() and not Path(location, "tokenizer.json").exists():
        tokenizer = AutoTokenizer.from_pretrained(config.base_model, revision=config.base_revision)
    else:
        tokenizer = AutoTokenizer.from_pretrained(location)
    tokenizer.padding_side = "left"
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return loaded, tokenizer
