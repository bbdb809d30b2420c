"""The typed, validated settings of an ARB model."""

from arb_calculator.rules import SOURCE_PRIMES, ArithmeticRules, Formula

from .config import ArbConfig

__all__ = ["SOURCE_PRIMES", "ArbConfig", "ArithmeticRules", "Formula"]
