"""The typed, validated settings of an ARB model."""

from .config import ArbConfig
from .rules import SOURCE_PRIMES, ArithmeticRules, Formula

__all__ = ["SOURCE_PRIMES", "ArbConfig", "ArithmeticRules", "Formula"]
