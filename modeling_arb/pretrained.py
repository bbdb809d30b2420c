"""A model with learned weights for the block, as the loading code sees it."""

import torch
from transformers import PreTrainedModel

from configuration_arb.config import ArbConfig
from modeling_arb.block.residual_block import ArithmeticResidualBlock
from modeling_arb.solver.lora import Solver


class ArbPreTrainedModel(PreTrainedModel):
    config: ArbConfig
    # Loading attaches these two after the base weights, from files of their own.
    arb: ArithmeticResidualBlock | None
    solver: Solver | None

    @property
    def block(self) -> ArithmeticResidualBlock:
        if self.arb is None:
            raise ValueError("This model has no adapter. Make it with `from_pretrained` or `from_base`.")
        return self.arb

    @property
    def final_norm_weight(self) -> torch.Tensor:
        """The gain of the RMSNorm before the LM head."""
        raise NotImplementedError
