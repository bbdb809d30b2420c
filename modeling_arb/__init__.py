"""Exact arithmetic inside a language model's forward pass. Importing this registers the Auto classes."""

from transformers import AutoConfig, AutoModelForCausalLM

from arb_calculator.explaining import explain, solve
from arb_calculator.spans import Span
from configuration_arb import ArbConfig, AttachedConfig
from modeling_arb.block.certificate import Certificate, certify
from modeling_arb.decoding.processor import ArbLogitsProcessor

from .attaching import attach, detach
from .llama import ArbForCausalLM
from .storage.attached import AttachedModel
from .tracing import TraceStep

AutoConfig.register(ArbConfig.model_type, ArbConfig, exist_ok=True)
AutoModelForCausalLM.register(ArbConfig, ArbForCausalLM, exist_ok=True)
AutoConfig.register(AttachedConfig.model_type, AttachedConfig, exist_ok=True)
AutoModelForCausalLM.register(AttachedConfig, AttachedModel, exist_ok=True)

__all__ = [
    "ArbConfig",
    "ArbForCausalLM",
    "ArbLogitsProcessor",
    "Certificate",
    "Span",
    "TraceStep",
    "attach",
    "certify",
    "detach",
    "explain",
    "solve",
]
