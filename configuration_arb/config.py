"""The model's config: a Llama's, plus the settings of the block."""

from functools import lru_cache
from typing import Any

from transformers import LlamaConfig

from arb_calculator.rules import DEFAULT_PRIMES, ArithmeticRules, Formula

FORMAT_VERSION = 1
# Both classes are named through one module, or transformers would import the shared files twice.
AUTO_MAP = {"AutoConfig": "arb_llama.ArbConfig", "AutoModelForCausalLM": "arb_llama.ArbForCausalLM"}

_shared_rules = lru_cache(maxsize=64, typed=True)(ArithmeticRules)


class ArbConfig(LlamaConfig):
    """The base model's config, and how the block computes and writes.

    Args:
        base_model: The Hub name or folder of the base model.
        base_revision: The commit of the base that the adapter was trained on.
        standalone: Whether the folder holds the base weights. If not, they load from `base_model`.
        primes, strict, decimals, rounding, formulas: See `ArithmeticRules`. `primes=None` is its default.
        injector_width: The hidden width of the injector's MLP.
        inject_layers: Decoder layers, counted from 0, after which to inject too. The injection after the
            final norm is always made.
        lora_rank: The rank of a LoRA on the LM head that acts where the block writes; 0 for none.
        guard: False lets any token follow an answer. For studies: the base model may then spoil the answer.
        raw_logits: True leaves the logits of a written symbol as the interface gives them: unchecked and unshifted.
        solver: Whether the folder holds a solver LoRA for word problems.
        format_version: The version of the folder's layout.
    """

    model_type = "arb"

    base_model: str | None = None
    base_revision: str | None = None
    standalone: bool = False
    primes: list[int] | None = None
    strict: bool = False
    decimals: int = 6
    rounding: str = "half_up"
    formulas: list[dict[str, Any]] | None = None
    injector_width: int = 32
    inject_layers: list[int] | None = None
    lora_rank: int = 0
    guard: bool = True
    raw_logits: bool = False
    solver: bool = False
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.check()

    def check(self) -> None:
        """Raise a `ValueError` that names the first setting that is wrong."""
        if self.format_version != FORMAT_VERSION:
            raise ValueError(
                f"format_version is {self.format_version!r}, and this release of arb-lm reads "
                f"{FORMAT_VERSION}. Upgrade arb-lm to open a newer folder."
            )
        for name, least in (("injector_width", 1), ("lora_rank", 0)):
            value = getattr(self, name)
            if type(value) is not int or value < least:
                raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
        for name in ("primes", "formulas", "inject_layers"):
            if not isinstance(getattr(self, name), list | tuple | None):
                raise ValueError(f"{name} must be a list, not {getattr(self, name)!r}")
        layers = self.inject_layers or []
        known = all(type(layer) is int and 0 <= layer < self.num_hidden_layers for layer in layers)
        if not known or len(set(layers)) < len(layers):
            raise ValueError(
                f"inject_layers must be distinct layers from 0 to {self.num_hidden_layers - 1}, not {layers}"
            )
        try:
            self.rules()
        except TypeError as error:
            raise ValueError(f"primes, strict, decimals, rounding or formulas is malformed: {error}") from error

    def rules(self, decimals: int | None = None, rounding: str | None = None) -> ArithmeticRules:
        """The arithmetic settings as one immutable value, with a single call's overrides."""
        return _shared_rules(
            DEFAULT_PRIMES if self.primes is None else tuple(self.primes),
            self.strict,
            self.decimals if decimals is None else decimals,
            self.rounding if rounding is None else rounding,
            tuple(Formula(**formula) for formula in self.formulas or ()),
        )

    def to_dict(self) -> dict[str, Any]:
        # `transformers serve` looks `architectures` up among its own classes, and fails on a remote one.
        return {**super().to_dict(), "architectures": None, "auto_map": dict(AUTO_MAP)}
