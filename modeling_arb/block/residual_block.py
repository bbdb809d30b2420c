"""The Arithmetic Residual Block's learned half: it injects the next symbol into the hidden state."""

from collections.abc import Iterable

import torch
from torch import nn

from arb_calculator.calculator import Calculator
from arb_calculator.reading.chat import CHATML
from configuration_arb.config import ArbConfig

from .injector import HeadLora, Injector
from .plan import Place, Plan
from .vocabulary import SYMBOLS, SymbolVocabulary


def _as_index(places: Iterable[Place], device: torch.device) -> tuple[torch.Tensor, ...]:
    return torch.tensor(list(places), device=device).unbind(1)


class ArithmeticResidualBlock(nn.Module):
    """The frozen calculator and its learned interface. It knows nothing of the network around it."""

    def __init__(self, config: ArbConfig, vocabulary: SymbolVocabulary, head: nn.Linear) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.calculator = Calculator(vocabulary, CHATML, config.guard)
        sites = len(config.inject_layers or ()) + 1  # the last site follows the final norm
        self.injector = Injector(len(SYMBOLS), config.injector_width, config.hidden_size, sites)
        self.head_lora = HeadLora(head, config.lora_rank) if config.lora_rank else None

    def symbols(self, plan: Plan) -> dict[Place, int]:
        """The index of the symbol at each place where the block forces one. Other tokens need no injection."""
        index = {id_: number for number, id_ in enumerate(self.vocabulary.symbol_ids)}
        due = {place: action.tokens[0] for place, action in plan.items() if action.is_certain}
        return {place: index[id_] for place, id_ in due.items() if id_ in index}

    def inject(self, hidden: torch.Tensor, symbols: dict[Place, int], site: int = -1) -> torch.Tensor:
        """Add each symbol's vector to `hidden` (batch, length, hidden), with one rounding."""
        if not symbols:
            return hidden
        index = _as_index(symbols, hidden.device)
        vectors = self.injector()[site, list(symbols.values())].to(hidden.device)
        return hidden.index_put(index, (hidden[index].float() + vectors).to(hidden.dtype))

    def raw(self, hidden: torch.Tensor, places: Iterable[Place], head: nn.Module) -> torch.Tensor:
        """The interface's own logits at some places of the injected `hidden`."""
        return (self.head_lora or head)(hidden[_as_index(places, hidden.device)])

    @torch.no_grad()
    def verify(self, hidden: torch.Tensor, symbols: dict[Place, int], head: nn.Module) -> None:
        raw = self.raw(hidden, symbols, head)
        due = torch.tensor([[self.vocabulary.symbol_ids[symbol]] for symbol in symbols.values()], device=raw.device)
        if not torch.equal(raw.gather(1, due), raw.amax(-1, keepdim=True)):
            raise ValueError(
                "The adapter did not make the next symbol of the answer win. It is untrained, or the LM head "
                "or final norm has changed since its training: see `arb certify`, or pass use_arb=False."
            )
