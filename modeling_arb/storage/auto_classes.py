"""The module that a hub folder's `auto_map` names."""

from configuration_arb.versions import TRANSFORMERS  # first, since an older transformers fails on the other imports

# isort: split

from configuration_arb.config import ArbConfig, AttachedConfig
from modeling_arb.llama import ArbForCausalLM

from .attached import AttachedModel

__all__ = ["TRANSFORMERS", "ArbConfig", "ArbForCausalLM", "AttachedConfig", "AttachedModel"]
