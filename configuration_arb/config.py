"""The configs of a hub folder: of a Llama with an adapter, and of any model with the block attached."""

import sys
from dataclasses import fields
from functools import lru_cache
from typing import Any, ClassVar

from transformers import LlamaConfig, PreTrainedConfig

from arb_calculator.rules import DEFAULT_PRIMES, ArithmeticRules, Formula

FORMAT_VERSION = 1
# Every class is named through one module, or transformers would import the shared files twice.
REMOTE_ENTRY = "arb_storage_auto_classes"
DOWNLOAD_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "proxies", "token")

_shared_rules = lru_cache(maxsize=64, typed=True)(ArithmeticRules)


class BlockConfig(PreTrainedConfig):
    """Where the base model is, and how the block computes and writes.

    Args:
        base_model: The Hub name or folder of the base model.
        base_revision: The commit of the base.
        standalone: Whether the folder holds the base weights. If not, they load from `base_model`.
        primes, strict, rounding, formulas, decimal_comma: See `ArithmeticRules`. `primes=None` is its default.
        decimals: The places kept of a value whose decimals do not end.
        format_version: The version of the folder's layout.
    """

    remote_classes: ClassVar[dict[str, str]] = {}

    base_model: str | None = None
    base_revision: str | None = None
    standalone: bool = False
    primes: list[int] | None = None
    strict: bool = False
    decimals: int = 6
    rounding: str = "half_up"
    formulas: list[dict[str, Any]] | None = None
    decimal_comma: bool = False
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        # transformers keeps and saves any argument that it does not know, even an access token.
        for name in (*DOWNLOAD_ARGUMENTS, "use_auth_token"):
            kwargs.pop(name, None)
        super().__post_init__(**kwargs)
        # TRL and `transformers serve` look this name up in transformers, which has no remote class.
        self.architectures = ["AutoModelForCausalLM"]
        self.check()

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        try:
            return super().from_dict(config_dict, **kwargs)
        except Exception as error:  # transformers checks few fields, and trips over the others in many ways
            raise ValueError(f"config.json is not valid: {error}") from error

    @classmethod
    def own_settings(cls) -> set[str]:
        """The names of the fields that are not the base model's."""
        return {field.name for field in fields(cls)} - {field.name for field in fields(LlamaConfig)}

    def check(self) -> None:
        """Raise a `ValueError` that names the first setting that is wrong."""
        if self.format_version != FORMAT_VERSION:
            raise ValueError(
                f"format_version is {self.format_version!r}, and this release of arb-lm reads "
                f"{FORMAT_VERSION}. Upgrade arb-lm to open a newer folder."
            )
        self._require("text", str | None, "base_model", "base_revision")
        self._require("true or false", bool, "standalone", "decimal_comma")
        self._require("a list", list | tuple | None, "primes", "formulas")
        try:
            self.rules()
        except TypeError as error:
            raise ValueError(f"primes, strict, decimals, rounding or formulas is malformed: {error}") from error

    def _require(self, description: str, kind: Any, *names: str) -> None:
        for name in names:
            if not isinstance(getattr(self, name), kind):
                raise ValueError(f"{name} must be {description}, not {getattr(self, name)!r}")

    def rules(self) -> ArithmeticRules:
        """The arithmetic settings as one immutable value."""
        return _shared_rules(
            primes=DEFAULT_PRIMES if self.primes is None else tuple(self.primes),
            strict=self.strict,
            rounding=self.rounding,
            formulas=tuple(Formula(**formula) for formula in self.formulas or ()),
            endless_decimals=self.decimals,
            decimal_comma=self.decimal_comma,
        )

    def to_dict(self) -> dict[str, Any]:
        auto_map = {auto: f"{REMOTE_ENTRY}.{name}" for auto, name in self.remote_classes.items()}
        return {**super().to_dict(), "architectures": ["AutoModelForCausalLM"], "auto_map": auto_map}


class ArbConfig(BlockConfig, LlamaConfig):
    """A Llama's config, the block's settings, and those of its learned interface.

    Args:
        injector_width: The hidden width of the injector's MLP.
        inject_layers: Decoder layers, counted from 0, after which to inject too. The injection after the
            final norm is always made.
        lora_rank: The rank of a LoRA on the LM head that acts where the block writes; 0 for none.
        guard: False lets any token follow an answer. For studies: the base model may then spoil the answer.
        raw_logits: True leaves the logits of a written symbol as the interface gives them: unchecked and unshifted.
        solver: Whether the folder holds a solver LoRA for word problems.
    """

    model_type = "arb"
    remote_classes: ClassVar[dict[str, str]] = {"AutoConfig": "ArbConfig", "AutoModelForCausalLM": "ArbForCausalLM"}

    injector_width: int = 32
    inject_layers: list[int] | None = None
    lora_rank: int = 0
    guard: bool = True
    raw_logits: bool = False
    solver: bool = False

    def check(self) -> None:
        super().check()
        self._require("true or false", bool, "guard", "raw_logits", "solver")
        self._require("a list", list | tuple | None, "inject_layers")
        for name, least in (("injector_width", 1), ("lora_rank", 0), ("num_hidden_layers", 1)):
            value = getattr(self, name)
            if type(value) is not int or value < least:
                raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
        layers = self.inject_layers or []
        known = all(type(layer) is int and 0 <= layer < self.num_hidden_layers for layer in layers)
        if not known or len(set(layers)) < len(layers):
            raise ValueError(
                f"inject_layers must be distinct layers from 0 to {self.num_hidden_layers - 1}, not {layers}"
            )

    def to_dict(self) -> dict[str, Any]:
        # peft calls this, then looks the model type up for its default targets. Importing it here would slow loading.
        constants = sys.modules.get("peft.utils.constants")
        for table in vars(constants).values() if constants else ():
            if isinstance(table, dict) and "llama" in table:
                table.setdefault(self.model_type, table["llama"])
        return super().to_dict()


class AttachedConfig(BlockConfig):
    """The folder of any model with the block attached.

    It has a model type of its own, so that loading it without the block is an error and not a silent loss.

    Args:
        base_config: The base model's own config, in a standalone folder.
    """

    model_type = "arb_attached"
    remote_classes: ClassVar[dict[str, str]] = {"AutoConfig": "AttachedConfig", "AutoModelForCausalLM": "AttachedModel"}

    base_config: dict[str, Any] | None = None

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        """Take the block's settings alone. Others, such as `attn_implementation`, are meant for the base model."""
        taken = {*cls.own_settings(), "return_unused_kwargs", "name_or_path"}
        others = {name: kwargs.pop(name) for name in kwargs.keys() - taken}
        loaded = super().from_dict(config_dict, **kwargs)
        return (loaded[0], others) if isinstance(loaded, tuple) else loaded

    def check(self) -> None:
        super().check()
        self._require("the base model's config", dict if self.standalone else dict | None, "base_config")
