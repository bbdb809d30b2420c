"""The typed, validated settings of an ARB model."""

from .versions import TRANSFORMERS  # first, since an older transformers fails on the other imports

# isort: split

from arb_calculator.rules import SOURCE_PRIMES, ArithmeticRules, Formula

from .config import ArbConfig, AttachedConfig

__all__ = ["SOURCE_PRIMES", "TRANSFORMERS", "ArbConfig", "ArithmeticRules", "AttachedConfig", "Formula"]
