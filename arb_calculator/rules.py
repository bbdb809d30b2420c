"""What the block computes and how it spells the result. Standard library only."""

from dataclasses import dataclass
from math import isqrt

ROUNDING_MODES = ("half_up", "half_even", "half_down", "down", "up", "floor", "ceiling")
MAX_DECIMALS = 100
MAX_PRIME = 2**15
MAX_PRIMES = 512


def _is_prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, isqrt(number) + 1))


SOURCE_PRIMES = (7, 11, 13, 17, 19, 23)
# Their product has 416 digits: room for a 256-digit result and the scale of its decimals.
DEFAULT_PRIMES = tuple(filter(_is_prime, range(1000)))


def _is_name(name: object) -> bool:
    return isinstance(name, str) and name.isascii() and name.isidentifier() and name[0].isalpha()


def _freeze(owner: object, field: str) -> None:
    """Turn a list, as JSON gives it, into a tuple, so that its frozen owner can be hashed."""
    items = getattr(owner, field)
    if not isinstance(items, list | tuple):
        raise ValueError(f"{field} must be a list, not {items!r}")
    object.__setattr__(owner, field, tuple(items))


@dataclass(frozen=True)
class Formula:
    """A function that the text may call. Its body is an expression in the block's own grammar."""

    name: str
    parameters: tuple[str, ...]
    body: str

    def __post_init__(self) -> None:
        _freeze(self, "parameters")
        for name in (self.name, *self.parameters):
            if not _is_name(name):
                raise ValueError(f"{name!r} is not a name: use a letter, then letters, digits or underscores")
        if len(set(self.parameters)) != len(self.parameters):
            raise ValueError(f"formula {self.name!r} repeats a parameter: {self.parameters}")
        if not isinstance(self.body, str) or not self.body.strip():
            raise ValueError(f"the body of formula {self.name!r} must be text, not {self.body!r}")


@dataclass(frozen=True)
class ArithmeticRules:
    """The settings that decide what the block writes after a given text.

    Attributes:
        primes: The moduli of the residue number system. Their product bounds every value.
        strict: Read only `a op b =` on non-negative integers, and only with a non-negative integer result.
        decimals: The places kept of a value whose decimal expansion does not end.
        rounding: One of `ROUNDING_MODES`, with the meanings of the `decimal` module.
        formulas: The mounted formulas.
    """

    primes: tuple[int, ...] = DEFAULT_PRIMES
    strict: bool = False
    decimals: int = 6
    rounding: str = "half_up"
    formulas: tuple[Formula, ...] = ()

    def __post_init__(self) -> None:
        _freeze(self, "primes")
        _freeze(self, "formulas")
        self._check_primes()
        self._check_formulas()
        if not isinstance(self.strict, bool):
            raise ValueError(f"strict must be true or false, not {self.strict!r}")
        if type(self.decimals) is not int or not 0 <= self.decimals <= MAX_DECIMALS:
            raise ValueError(f"decimals must be an integer from 0 to {MAX_DECIMALS}, not {self.decimals!r}")
        if self.rounding not in ROUNDING_MODES:
            raise ValueError(f"rounding must be one of {', '.join(ROUNDING_MODES)}, not {self.rounding!r}")

    def _check_primes(self) -> None:
        if not 1 <= len(self.primes) <= MAX_PRIMES:
            raise ValueError(f"primes must hold 1 to {MAX_PRIMES} numbers, not {len(self.primes)}")
        if self.primes == DEFAULT_PRIMES:
            return
        for prime in self.primes:
            if type(prime) is not int or prime > MAX_PRIME or not _is_prime(prime):
                raise ValueError(f"primes must be prime numbers below {MAX_PRIME}, and {prime!r} is not")
        if len(set(self.primes)) != len(self.primes):
            raise ValueError("primes must be distinct")

    def _check_formulas(self) -> None:
        names = set()
        for formula in self.formulas:
            if not isinstance(formula, Formula):
                raise ValueError(f"formulas must hold Formula objects, not {formula!r}")
            if formula.name in names:
                raise ValueError(f"two formulas are named {formula.name!r}")
            names.add(formula.name)
