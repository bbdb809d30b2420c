"""The learned interface: what turns the next symbol into hidden state."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional as F
from transformers.utils import is_peft_available


class Injector(nn.Module):
    """An MLP from a one-hot symbol to a vector for each injection site.

    It holds bare parameters, not `nn.Linear`s, so that a user's LoRA on "all-linear" or a quantizer leaves the
    certified vectors alone.
    """

    def __init__(self, symbols: int, width: int, hidden_size: int, sites: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(symbols, width))
        self.projection = nn.Parameter(torch.zeros(sites, width, hidden_size))

    def forward(self) -> torch.Tensor:
        """Every symbol's vectors, (sites, symbols, hidden), in float32 whatever the model's dtype."""
        return F.gelu(self.embedding.float()) @ self.projection.float()


class HeadLora(nn.Module):
    """A peft LoRA on the LM head, which the block calls only at the positions where it writes.

    The peft layer stays out of the module tree, because a user's `get_peft_model` would switch it off and
    `merge_and_unload` would drop it. Its two matrices are registered here instead.
    """

    def __init__(self, head: nn.Linear, rank: int) -> None:
        super().__init__()
        if is_peft_available():
            from peft import LoraConfig, inject_adapter_in_model
        else:
            raise ImportError("An adapter with lora_rank above 0 needs peft: pip install peft")
        trainable = head.weight.requires_grad
        # lora_alpha = r makes the update exactly up @ down, as the certificate assumes.
        config = LoraConfig(r=rank, lora_alpha=rank, target_modules=["head"])
        layer: Any = inject_adapter_in_model(config, nn.ModuleDict({"head": head})).head
        head.requires_grad_(trainable)
        self.down = layer.lora_A["default"].float().weight  # (rank, hidden)
        self.up = layer.lora_B["default"].float().weight  # (vocabulary, rank)
        self._layer = (layer,)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return self._layer[0](hidden)
