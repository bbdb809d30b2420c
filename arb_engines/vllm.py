"""The block in vLLM: `--logits-processors arb_engines.vllm:ArbLogitsProcessor`.

vLLM has two model runners, each with its own interface for processors. Releases up to 0.32 fall back on the older one
where Triton is missing. Both adapters only find each row's tokens; the calculator has no state to keep in step.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import Any, NamedTuple

from arb_calculator import Action, ArithmeticRules, Calculator, Options
from arb_calculator.logits import GAP, LogitShaper

from .extras import needs_extra
from .options import split_options

with needs_extra("vllm", "vLLM 0.32 or newer"):
    import torch
    from vllm.tokenizers import cached_tokenizer_from_config
    from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

# The other ways of checking a draft accept tokens that the processors have ruled out.
_EXACT_VERIFICATION = ("standard", "block")

logger = logging.getLogger(__name__)


class _Request(NamedTuple):
    rules: ArithmeticRules
    ids: list[int]


def _rules(params: Any) -> ArithmeticRules | None:
    """What a request asks for, or None if it switches the block off."""
    options = Options().updated(split_options(params.extra_args or {})[0])
    return options.rules if options.use_arb else None


def _refuse_what_cannot_work(vllm_config: Any) -> None:
    model, speculation = vllm_config.model_config, vllm_config.speculative_config
    if model.skip_tokenizer_init:
        raise ValueError("The block reads text, so it cannot run with skip_tokenizer_init.")
    if model.enable_prompt_embeds:
        raise ValueError("The block reads the prompt's tokens, so it cannot run with enable_prompt_embeds.")
    if model.is_diffusion:
        raise ValueError("The block writes from left to right, so it cannot run in a diffusion model.")
    if speculation and speculation.rejection_sample_method not in _EXACT_VERIFICATION:
        raise ValueError(
            f"Speculative decoding with rejection_sample_method={speculation.rejection_sample_method!r} can accept "
            f"a wrong digit. The block needs one of {', '.join(_EXACT_VERIFICATION)}."
        )


class _Block:
    """The calculator for one engine's tokenizer, and its logits on one device."""

    def __init__(self, vllm_config: Any, device: torch.device) -> None:
        _refuse_what_cannot_work(vllm_config)
        self.calculator = Calculator.from_tokenizer(cached_tokenizer_from_config(vllm_config.model_config))
        self.shaper = LogitShaper(self.calculator.vocabulary, vllm_config.model_config.get_vocab_size(), torch, device)

    def action(self, request: _Request) -> Action | None:
        try:
            return self.calculator.action(request.ids, request.rules)
        except Exception:  # vLLM would end the engine, and with it every other request
            logger.exception("The block failed on a request's text, and leaves this token to the model.")
            return None


class ArbLogitsProcessor(LogitsProcessor):
    """Makes the result of every calculation the next tokens. A request's options come in `vllm_xargs`."""

    def __new__(cls, vllm_config: Any, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], torch.device):
            return _OlderRunnersProcessor(vllm_config, args[0])
        return super().__new__(cls)

    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        self._block = _Block(vllm_config, req_states.device)
        self._states = req_states
        self._requests: dict[int, _Request] = {}  # by slot

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        params = sampling_params
        # Beam search sends requests like this one, and ranks their tokens by the logits before any processor.
        is_beam_step = params.max_tokens == 1 and not params.detokenize and params.watermarking is False
        if _rules(params) is not None and is_beam_step:
            raise ValueError("vLLM's beam search bypasses logits processors, so the block cannot run in it.")

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        self._requests.pop(req_idx, None)
        if (rules := _rules(sampling_params)) is not None:
            self._requests[req_idx] = _Request(rules, [])
        return rules is not None

    def apply(self, logits: torch.Tensor, ctx: Any) -> torch.Tensor:
        if self._requests.keys().isdisjoint(ctx.idx_mapping_np.tolist()):
            return logits
        # The tokens live on the device. One copy brings the newest of every row.
        columns = (ctx.expanded_idx_mapping, ctx.pos, ctx.expanded_local_pos, ctx.input_ids)
        slots, positions, drafted, tokens = torch.stack([column.long() for column in columns]).tolist()
        prefill_lengths = self._states.prefill_len.np.tolist()
        # A row in the middle of a long prompt samples nothing.
        rows = [
            row
            for row, slot in enumerate(slots)
            if slot in self._requests and positions[row] + 1 >= prefill_lengths[slot]
        ]
        self._catch_up({slots[row]: positions[row] for row in rows if not drafted[row]})

        actions: list[Action | None] = [None] * len(slots)
        for row in rows:
            # Each token of a draft has its row, in order. The next step writes over those that were rejected.
            request = self._requests[slots[row]]
            request.ids[positions[row] :] = [tokens[row]]
            actions[row] = self._block.action(request)
        self._block.shaper.apply(logits, actions)
        return logits

    def _catch_up(self, lengths: dict[int, int]) -> None:
        """Bring the host's tokens of each slot up to a length: those of new and resumed requests, in one copy."""
        history, lists = self._states.all_token_ids.gpu, {slot: self._requests[slot].ids for slot in lengths}
        gaps = {
            slot: history[slot, len(ids) : lengths[slot]] for slot, ids in lists.items() if len(ids) < lengths[slot]
        }
        if gaps:
            fetched = torch.cat(list(gaps.values())).cpu().split([len(gap) for gap in gaps.values()])
            for slot, ids in zip(gaps, fetched, strict=True):
                lists[slot] += ids.tolist()


class _OlderRunnersRequest(NamedTuple):
    request: _Request
    prompt_length: int
    output: Sequence[int]  # vLLM's own list, which grows
    is_penalised: bool


class _OlderRunnersProcessor:
    """The same block behind the older interface, which keeps the tokens on the host and tells of moved rows."""

    def __init__(self, vllm_config: Any, device: torch.device) -> None:
        self._block = _Block(vllm_config, device)
        self._rows: dict[int, _OlderRunnersRequest] = {}

    def is_argmax_invariant(self) -> bool:
        return False

    def update_state(self, batch_update: Any) -> None:
        older_interface.process_dict_updates(self._rows, batch_update, self._admit)

    @staticmethod
    def _admit(params: Any, prompt: list[int], output: list[int]) -> _OlderRunnersRequest | None:
        if (rules := _rules(params)) is None:
            return None
        is_penalised = bool(params.frequency_penalty or params.presence_penalty or params.repetition_penalty != 1)
        return _OlderRunnersRequest(_Request(rules, list(prompt)), len(prompt), output, is_penalised)

    def apply(self, logits: torch.Tensor) -> torch.Tensor:
        actions: list[Action | None] = [None] * len(logits)
        for row, (request, prompt_length, output, _) in self._rows.items():
            known = min(len(request.ids) - prompt_length, len(output))
            request.ids[prompt_length + known :] = output[known:]
            actions[row] = self._block.action(request)
        self._block.shaper.apply(logits, actions)
        # Penalties come after the processors here. On a digit that has been seen often, they could exceed the gap.
        if penalised := [row for row, state in self._rows.items() if state.is_penalised and actions[row]]:
            shaped = logits[penalised]
            logits[penalised] = shaped.masked_fill_(shaped <= shaped.amax(-1, keepdim=True) - GAP, -inf)
        return logits


with suppress(ImportError):
    from vllm.v1.sample import logits_processor as older_interface

    older_interface.LogitsProcessor.register(ArbLogitsProcessor)
