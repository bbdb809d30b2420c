"""What the block computes and how it spells the result. Standard library only."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import isqrt

HALF = Fraction(1, 2)

# Whether a magnitude rounds away from zero, from the steps kept, the part cut off and the sign.
_ROUNDS_AWAY: dict[str, Callable[[int, Fraction, bool], bool]] = {
    "half_up": lambda kept, rest, negative: rest >= HALF,
    "half_even": lambda kept, rest, negative: rest > HALF or (rest == HALF and kept % 2 == 1),
    "half_down": lambda kept, rest, negative: rest > HALF,
    "down": lambda kept, rest, negative: False,
    "up": lambda kept, rest, negative: rest > 0,
    "floor": lambda kept, rest, negative: rest > 0 and negative,
    "ceiling": lambda kept, rest, negative: rest > 0 and not negative,
}
ROUNDING_MODES = tuple(_ROUNDS_AWAY)
MAX_DECIMALS = 100
MAX_PRIME = 2**15
MAX_PRIMES = 512


def round_to(value: Fraction, step: Fraction, mode: str) -> Fraction:
    """A multiple of `step` next to `value`."""
    kept, rest = divmod(abs(value) / step, 1)
    kept += _ROUNDS_AWAY[mode](kept, rest, value < 0)
    return -kept * step if value < 0 else kept * step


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
        decimals: The most decimal places of any answer. If None, the kind of value decides.
        rounding: One of `ROUNDING_MODES`, with the meanings of the `decimal` module.
        formulas: The mounted formulas.
        endless_decimals: Unless `decimals` is given, the places kept of a value whose decimals do not end.
        decimal_comma: Read and write `1.234,56` in place of `1,234.56`.
    """

    primes: tuple[int, ...] = DEFAULT_PRIMES
    strict: bool = False
    decimals: int | None = None
    rounding: str = "half_up"
    formulas: tuple[Formula, ...] = ()
    endless_decimals: int = 6
    decimal_comma: bool = False

    def __post_init__(self) -> None:
        _freeze(self, "primes")
        _freeze(self, "formulas")
        self._check_primes()
        self._check_formulas()
        for name in ("strict", "decimal_comma"):
            if not isinstance(getattr(self, name), bool):
                raise ValueError(f"{name} must be true or false, not {getattr(self, name)!r}")
        for places in (self.endless_decimals, *([] if self.decimals is None else [self.decimals])):
            if type(places) is not int or not 0 <= places <= MAX_DECIMALS:
                raise ValueError(f"decimals must be an integer from 0 to {MAX_DECIMALS}, not {places!r}")
        if self.rounding not in ROUNDING_MODES:
            raise ValueError(f"rounding must be one of {', '.join(ROUNDING_MODES)}, not {self.rounding!r}")

    @property
    def nearest(self) -> str:
        """The mode for a text that itself asks for the nearest value."""
        return self.rounding if self.rounding.startswith("half") else "half_up"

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
