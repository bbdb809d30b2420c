"""Text in, what to write next out. The model and the inference engines share this package; it needs no torch."""

from .explaining import Explanation, explain, solve
from .rules import SOURCE_PRIMES, ArithmeticRules, Formula

__all__ = ["SOURCE_PRIMES", "ArithmeticRules", "Explanation", "Formula", "explain", "solve"]
