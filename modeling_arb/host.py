"""The block around the `forward` of any causal language model: read the tokens, run the model, shape the logits."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch
from transformers.modeling_outputs import CausalLMOutput

from arb_calculator.calculator import Action, Calculator
from arb_calculator.options import OPTION_NAMES, Options
from modeling_arb.block.plan import Place, Plan, Tokens, kept_places, make_plan, shape_logits
from modeling_arb.decoding.history import UnknownTokens, find_cache, recall, remember

STEP_ARGUMENT = "arb_step"


@dataclass(frozen=True)
class DecodingStep:
    """What `generate` tells `forward`.

    Attributes:
        seen: The ids that `generate` holds.
        actions: Each row's action after them, if look-ahead has worked it out.
        skipped: Some of the actions that look-ahead took at this pass's tokens.
        logits: The step's result, if look-ahead knows it without the model.
        is_idle: The step runs one token, the block acts in no row, and no caller will see the cache.
    """

    options: Options
    seen: torch.Tensor | None = None
    actions: list[Action | None] | None = None
    skipped: Plan = field(default_factory=dict)
    logits: torch.Tensor | None = None
    is_idle: bool = False


@dataclass(frozen=True)
class Pass:
    """One call of the model: its own arguments, and what the block makes of them."""

    inputs: dict[str, Any]
    options: Options
    tokens: Tokens | None
    plan: Plan
    is_learning: bool


class ArbHost:
    """It goes before the model's class among the bases, and knows nothing of the architecture.

    `forward` takes the model's own arguments and those in `OPTION_NAMES`.
    """

    calculator: Calculator
    arb_options: Options  # in force where a call names none

    # An interface under study gives its own logits, and learns; otherwise a forced token's logits are constants.
    _arb_raw_logits = False
    _arb_reads_every_position = False
    _arb_input_names: ClassVar[tuple[str, ...]]

    @classmethod
    def fit_to(cls, base: Any) -> None:
        """Show the signatures of `base`: `generate` and `Trainer` read from them what a model takes."""
        cls._arb_input_names = tuple(inspect.signature(base.forward).parameters)[1:]
        for name in ("forward", "prepare_inputs_for_generation"):
            setattr(cls, name, _disguised(getattr(cls, name), getattr(base, name)))

    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        if (step := kwargs.get(STEP_ARGUMENT)) is not None and step.logits is not None:
            return CausalLMOutput(logits=step.logits)
        if step is not None and step.is_idle:
            del kwargs[STEP_ARGUMENT]
            return self._arb_run(Pass(kwargs, step.options, Tokens(step.seen, 1), {}, False))
        wants_tuple = kwargs.get("return_dict") is False or not (kwargs.get("return_dict") or self.config.return_dict)
        if wants_tuple:
            kwargs["return_dict"] = True
        current = self._arb_read({**dict(zip(self._arb_input_names, args, strict=False)), **kwargs})
        outputs = self._arb_run(current)
        self._arb_write(current, outputs)
        return outputs.to_tuple() if wants_tuple else outputs

    def _arb_run(self, current: Pass) -> Any:
        return super().forward(**current.inputs)  # type: ignore[misc]

    @torch.compiler.disable
    def _arb_read(self: Any, inputs: dict[str, Any]) -> Pass:
        step = inputs.pop(STEP_ARGUMENT, None)
        options = (step.options if step else self.arb_options).updated(inputs)
        inputs = {name: value for name, value in inputs.items() if name not in OPTION_NAMES}
        # Constants and caps pass no gradient, and would only add a false text's cost to the loss.
        is_learning = step is None and (self.training or inputs.get("labels") is not None)
        acts = options.use_arb and (self._arb_raw_logits or not is_learning)
        try:
            tokens = recall(inputs, step and step.seen)
        except UnknownTokens as error:
            if acts:
                raise ValueError(f"The arithmetic block {error}, or switch it off with use_arb=False.") from None
            return Pass(inputs, options, None, {}, is_learning)
        plan: Plan = {}
        if acts and step and step.actions and tokens.ids is step.seen and not self._arb_reads_every_position:
            plan = {(row, tokens.new - 1): action for row, action in enumerate(step.actions) if action} | step.skipped
        elif acts:
            places = _places(tokens, 0 if self._arb_reads_every_position else inputs.get("logits_to_keep", 0))
            plan = make_plan(self.calculator, tokens, places, options.rules) | (step.skipped if step else {})
        return Pass(inputs, options, tokens, plan, is_learning)

    @torch.compiler.disable
    def _arb_write(self, current: Pass, outputs: Any) -> None:
        cache = find_cache(outputs)
        remember(find_cache(current.inputs) if cache is None else cache, current.tokens)
        if not current.plan or current.is_learning or current.tokens is None:
            return
        kept = current.inputs.get("logits_to_keep")
        places = _places(current.tokens, kept if isinstance(kept, torch.Tensor) else outputs.logits.shape[1])
        actions = [current.plan.get(place) for place in places]
        if self._arb_raw_logits:
            actions = [None if action and action.is_certain else action for action in actions]
        outputs.logits = outputs.logits.clone() if outputs.logits.requires_grad else outputs.logits.contiguous()
        shape_logits(outputs.logits, actions, self.calculator.vocabulary)


def _places(tokens: Tokens, logits_to_keep: int | torch.Tensor | None) -> list[Place]:
    return kept_places(len(tokens.ids), tokens.new, 0 if logits_to_keep is None else logits_to_keep)


def _disguised(method: Callable[..., Any], like: Callable[..., Any]) -> Callable[..., Any]:
    """`functools.wraps` would let a library that unwraps `forward` step around the block."""

    def disguised(*args: Any, **kwargs: Any) -> Any:
        return method(*args, **kwargs)

    disguised.__name__, disguised.__doc__ = like.__name__, like.__doc__
    disguised.__signature__ = inspect.signature(like)  # type: ignore[attr-defined]
    return disguised
