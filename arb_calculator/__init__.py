"""Text in, what to write next out. The model and the inference engines share this package; it needs no torch."""

from .calculator import Action, Calculator
from .chat_templates import learn_chat_format
from .explaining import Explanation, explain, solve
from .options import OPTION_NAMES, Options
from .rules import SOURCE_PRIMES, ArithmeticRules, Formula
from .spans import Span, find_spans

__all__ = [
    "OPTION_NAMES",
    "SOURCE_PRIMES",
    "Action",
    "ArithmeticRules",
    "Calculator",
    "Explanation",
    "Formula",
    "Options",
    "Span",
    "explain",
    "find_spans",
    "learn_chat_format",
    "solve",
]
