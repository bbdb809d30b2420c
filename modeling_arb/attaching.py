"""Put the block into a causal language model that is already loaded, and take it out again."""

from dataclasses import replace
from types import MethodType
from typing import Any, TypeVar

from torch import nn
from transformers import GenerationMixin, PreTrainedModel

from arb_calculator.calculator import Calculator
from arb_calculator.options import Options
from arb_calculator.rules import ArithmeticRules
from modeling_arb.decoding.generation import ArbGenerationMixin

from .host import Pass
from .internals import forward_slot
from .mixing import Mixin
from .tracing import TracingMixin

Model = TypeVar("Model", bound=nn.Module)


class _Attached(TracingMixin, ArbGenerationMixin, Mixin):
    _arb_tokenizer: Any
    _arb_patched_forward: Any  # what another library had put in place of `forward`, if any

    def _arb_run(self, current: Pass) -> Any:
        patched = self._arb_patched_forward
        return super()._arb_run(current) if patched is None else patched(**current.inputs)

    def resize_token_embeddings(self: Any, *args: Any, **kwargs: Any) -> Any:
        """As the model's own. It follows `tokenizer.add_tokens`, so the block reads the tokenizer again."""
        self.calculator = Calculator.from_tokenizer(self._arb_tokenizer)
        return super().resize_token_embeddings(*args, **kwargs)  # type: ignore[misc]


def _language_model(model: nn.Module) -> Any:
    """The model itself, or the one inside a wrapper such as peft's or `torch.compile`'s."""
    for module in model.modules() if isinstance(model, nn.Module) else ():
        if isinstance(module, PreTrainedModel) and isinstance(module, GenerationMixin):
            if module.config.is_encoder_decoder:
                break
            return module
    raise TypeError(f"The block needs a causal language model of transformers, and this is a {type(model).__name__}.")


def attach(model: Model, tokenizer: Any, rules: ArithmeticRules | None = None, **options: Any) -> Model:
    """Make `model` write the exact value wherever its text ends in a calculation. It is changed in place.

    Its weights, config and saved files stay as they are. On a model that has the block, this sets the tokenizer
    and the options anew.

    Args:
        model: Any causal language model of transformers, or a peft model around one.
        tokenizer: The model's tokenizer, with its chat template if it has one.
        rules: What is computed and how it is spelled.
        options: Defaults for `use_arb`, `arb_decimals` and the other options that a call may give.
    """
    host = _language_model(model)
    has_block = hasattr(host, "arb_options")
    chosen = Options(rules or (host.arb_options.rules if has_block else ArithmeticRules())).with_keywords(**options)
    calculator = Calculator.from_tokenizer(tokenizer)
    if not calculator.vocabulary.spell("1234567890"):
        raise ValueError("The tokenizer cannot write every digit.")
    if not has_block:
        _Attached.mix_into(host)
        # A `forward` on the instance, as `device_map` and `torch.compile` leave one, would hide the block's.
        slot = forward_slot(host)
        host._arb_patched_forward = vars(host).get(slot)
        if host._arb_patched_forward is not None:
            setattr(host, slot, MethodType(type(host).forward, host))
    host.calculator, host.arb_options, host._arb_tokenizer = calculator, chosen, tokenizer
    return model


def detach(model: Model) -> Model:
    """Undo `attach`, in place. Under a wrapper that was put on later, the block stays and is switched off."""
    host = _language_model(model)
    if not hasattr(host, "_arb_patched_forward"):
        raise ValueError("Only a block that `attach` put in can be taken out. use_arb=False switches any block off.")
    patched, slot, own = host._arb_patched_forward, forward_slot(host), MethodType(type(host).forward, host)
    if vars(host).get(slot, own) != own:  # a library such as TRL has wrapped the block's `forward`, and still calls it
        host.arb_options = replace(host.arb_options, use_arb=False)
        return model
    host.__class__ = host.unmixed
    if slot in vars(host):
        setattr(host, slot, patched or MethodType(type(host).forward, host))
    del host.calculator, host.arb_options, host._arb_tokenizer, host._arb_patched_forward
    return model
