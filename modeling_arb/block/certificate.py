"""The proof that an injected symbol wins in every context.

After the final RMSNorm a hidden state h has ‖h/γ‖ ≤ √d. With head M and injected vector v, the logit of symbol c
exceeds that of token j by at least (M_c − M_j)·v − √d·‖γ ⊙ (M_c − M_j)‖, less what rounding can take.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .vocabulary import SYMBOLS

DTYPES = (torch.float32, torch.bfloat16, torch.float16)
# At temperature 1.5 this leaves all other tokens together less than 1e-12.
REQUIRED_MARGIN = 60.0

_FLOAT32_ROUNDOFF = 2.0**-24


class MarginBound:
    """A differentiable lower bound on each symbol's lead, for one head and final norm.

    Args:
        head: (vocabulary, hidden). The bound is computed in this tensor's dtype.
        norm_weight: γ, (hidden,).
        symbol_ids: The token of each symbol.
    """

    def __init__(self, head: torch.Tensor, norm_weight: torch.Tensor, symbol_ids: Sequence[int]) -> None:
        self.head, self.norm_weight = head, norm_weight
        self.symbol_ids = torch.tensor(symbol_ids, device=head.device)
        scaled = head * norm_weight
        self.row_norms, self.scaled_norms = head.norm(dim=1), scaled.norm(dim=1)
        self.distances = torch.cdist(scaled[self.symbol_ids], scaled)  # (symbols, vocabulary)

    def __call__(
        self, vectors: torch.Tensor, dtype: torch.dtype, lora: tuple[torch.Tensor, torch.Tensor] | None = None
    ) -> torch.Tensor:
        """The least lead of each symbol over each token, (symbols, vocabulary), when the model runs in `dtype`.

        Args:
            vectors: What is injected after the final norm, (symbols, hidden).
            lora: The head LoRA's `down` and `up` matrices, if there is one.
        """
        width = self.head.shape[1]
        roundoff = torch.finfo(dtype).eps / 2
        summation = (width + 2) * _FLOAT32_ROUNDOFF
        # The norm sums in float32, then rounds twice: to the dtype, and after the product with γ.
        radius = math.sqrt(width) * (1 + roundoff) ** 2 * (1 + summation)
        lengths = vectors.norm(dim=1, keepdim=True)

        pushes = vectors @ self.head.T
        sizes = lengths * self.row_norms + radius * self.scaled_norms  # ≥ Σ|M_ji|·|h_i + v_i|
        roundings = 2  # of h + v, and of the logit
        doubts = torch.zeros_like(self.row_norms)
        peak = (vectors.abs() + radius * self.norm_weight.abs()).amax(dim=1, keepdim=True)
        if lora is not None:
            down, up = lora
            pushes = pushes + vectors @ down.T @ up.T
            reach = radius * (down * self.norm_weight).norm()
            doubts = reach * up.norm(dim=1)
            inner = lengths * down.norm() + reach
            sizes, peak = sizes + inner * up.norm(dim=1), torch.maximum(peak, inner)
            roundings, summation = 4, summation + (len(down) + 2) * _FLOAT32_ROUNDOFF
        doubts = doubts + ((1 + roundoff) ** roundings * (1 + summation) - 1) * sizes

        own = self.symbol_ids[:, None]
        leads = (pushes - doubts).gather(1, own) - (pushes + doubts) - radius * self.distances
        # Half the range, because the top logit is subtracted from the others.
        overflows = torch.maximum(peak, sizes.amax(dim=1, keepdim=True)) >= torch.finfo(dtype).max / 2
        return leads.masked_fill(overflows, -torch.inf).scatter(1, own, torch.inf)


@dataclass(frozen=True)
class Certificate:
    """The worst-case margin of each symbol over the whole vocabulary, by dtype name."""

    margins: dict[str, dict[str, float]]

    @property
    def worst(self) -> float:
        return min(min(margins.values()) for margins in self.margins.values())

    @property
    def holds(self) -> bool:
        return self.worst >= REQUIRED_MARGIN


def is_quantised(weight: Any) -> bool:
    """Whether `weight` is anything but a plain tensor of 16 bits or more."""
    return type(weight) not in (torch.Tensor, torch.nn.Parameter) or weight.dtype not in (*DTYPES, torch.float64)


@torch.no_grad()
def certify(model: Any) -> Certificate:
    """Bound the margins of an `ArbForCausalLM`, with its weights cast to each dtype in turn."""
    if is_quantised(model.get_output_embeddings().weight):
        raise ValueError("The certificate covers no quantised LM head. Leave lm_head out of the quantisation.")
    block, margins = model.block, {}
    for dtype in DTYPES:

        def exact(weight: torch.Tensor, dtype: torch.dtype = dtype) -> torch.Tensor:
            return weight.to("cpu", dtype).double()

        bound = MarginBound(
            exact(model.get_output_embeddings().weight), exact(model.final_norm_weight), block.vocabulary.symbol_ids
        )
        # Loading in a dtype keeps the adapter in float32, while `model.to(dtype)` casts it. Both must hold.
        least = torch.full((len(SYMBOLS),), torch.inf, dtype=torch.float64)
        for adapter_dtype in {torch.float32, dtype}:
            weights = {name: weight.to("cpu", adapter_dtype) for name, weight in block.injector.named_parameters()}
            vectors = torch.func.functional_call(block.injector, weights)[-1].double()
            lora = block.head_lora and (
                exact(block.head_lora.down, adapter_dtype),
                exact(block.head_lora.up, adapter_dtype),
            )
            least = least.minimum(bound(vectors, dtype, lora).amin(dim=1).nan_to_num(-math.inf, neginf=-math.inf))
        margins[str(dtype).removeprefix("torch.")] = dict(zip(SYMBOLS, least.tolist(), strict=True))
    return Certificate(margins)
