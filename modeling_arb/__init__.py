"""Exact arithmetic inside a language model's forward pass. Importing this registers the Auto classes."""

from transformers import AutoConfig, AutoModelForCausalLM

from arb_calculator.explaining import explain, solve
from configuration_arb import ArbConfig
from modeling_arb.block.certificate import Certificate, certify

from .llama import ArbForCausalLM
from .tracing import Span, TraceStep

AutoConfig.register(ArbConfig.model_type, ArbConfig, exist_ok=True)
AutoModelForCausalLM.register(ArbConfig, ArbForCausalLM, exist_ok=True)

__all__ = ["ArbConfig", "ArbForCausalLM", "Certificate", "Span", "TraceStep", "certify", "explain", "solve"]
