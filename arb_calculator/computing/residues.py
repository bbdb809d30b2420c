"""The frozen core: exact rational arithmetic in a residue number system."""

from bisect import bisect
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from math import prod
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arb_calculator.expressions import Refusal

Lanes = NDArray[np.int64]  # one entry per prime


class OutOfRange(Refusal):
    def __init__(self) -> None:
        super().__init__("a value is beyond the range of the primes")


class Integer(NamedTuple):
    """Residues cannot show that they have wrapped around, so a bound on the magnitude travels with them."""

    residues: Lanes
    bound: int


class Rational(NamedTuple):
    """Keeping both parts makes division a multiplication, even where a prime divides the divisor."""

    numerator: Integer
    denominator: Integer


def _antilogs(prime: int) -> list[int]:
    """The powers of the smallest primitive root, which run through every nonzero residue."""
    for root in range(1, prime):
        powers, power = [1], root
        while power != 1:
            powers.append(power)
            power = power * root % prime
        if len(powers) == prime - 1:
            return powers
    raise ValueError(f"{prime} is not prime")


@lru_cache(maxsize=1024)
def _weights(primes: tuple[int, ...]) -> list[int]:
    modulus = prod(primes)
    return [(rest := modulus // prime) * pow(rest, -1, prime) for prime in primes]


class ResidueSystem:
    """Arithmetic modulo many small primes at once. It holds only tables, so threads can share it.

    An unsigned system has twice the range, and its caller must not subtract a larger number.
    """

    def __init__(self, primes: tuple[int, ...], signed: bool = True) -> None:
        self.primes = primes
        self.signed = signed
        self.modulus = prod(primes)
        self.limit = (self.modulus - 1) // 2 if signed else self.modulus - 1
        self._moduli = np.array(primes, dtype=np.int64)
        self._orders = self._moduli - 1
        self._angles = 2 * np.pi / self._moduli
        self._products = list(accumulate(primes, mul))
        # The tables of all primes lie end to end.
        self._offsets = np.cumsum(self._moduli) - self._moduli
        self._points = np.concatenate([np.exp(2j * np.pi * np.arange(prime) / prime) for prime in primes])
        self._one = Integer(1 % self._moduli, 1)  # most denominators, which then cost nothing
        self._antilog = np.zeros(sum(primes), dtype=np.int64)
        self._log = np.zeros(sum(primes), dtype=np.int64)
        for prime, offset in zip(primes, self._offsets, strict=True):
            powers = np.array(_antilogs(prime))
            self._antilog[offset : offset + prime - 1] = powers
            self._log[offset + powers] = np.arange(prime - 1)

    def encode(self, value: Fraction) -> Rational:
        return Rational(self._encode(value.numerator), self._encode(value.denominator))

    def decode(self, value: Rational) -> Fraction:
        return Fraction(self._decode(value.numerator), self._decode(value.denominator))

    def negate(self, value: Rational) -> Rational:
        residues, bound = value.numerator
        return Rational(Integer(-residues % self._moduli, bound), value.denominator)

    def add(self, left: Rational, right: Rational) -> Rational:
        return self._with_retry(lambda a, b: self._sum(a, b, turn=1), left, right)

    def subtract(self, left: Rational, right: Rational) -> Rational:
        return self._with_retry(lambda a, b: self._sum(a, b, turn=-1), left, right)

    def multiply(self, left: Rational, right: Rational) -> Rational:
        return self._with_retry(lambda a, b: Rational(*map(self._multiply, a, b)), left, right)

    def divide(self, left: Rational, right: Rational) -> Rational:
        return self.multiply(left, self._invert(right))

    def power(self, base: Rational, exponent: int) -> Rational:
        if exponent == 0:
            if not base.numerator.residues.any():
                raise Refusal("0^0 has no agreed value")
            return self.encode(Fraction(1))
        base = self._reduce(base if exponent > 0 else self._invert(base))
        return Rational(*(self._power(part, abs(exponent)) for part in base))

    def _with_retry(
        self, operation: Callable[[Rational, Rational], Rational], left: Rational, right: Rational
    ) -> Rational:
        try:
            return operation(left, right)
        except OutOfRange:
            return operation(self._reduce(left), self._reduce(right))

    def _reduce(self, value: Rational) -> Rational:
        """Cancel common factors, which also makes the bounds tight again."""
        return self.encode(self.decode(value))

    def _invert(self, value: Rational) -> Rational:
        if not value.numerator.residues.any():
            raise Refusal("division by zero")
        return Rational(value.denominator, value.numerator)

    def _sum(self, left: Rational, right: Rational, turn: int) -> Rational:
        ours, theirs = left.denominator, right.denominator
        if ours is theirs or (ours.bound == theirs.bound and np.array_equal(ours.residues, theirs.residues)):
            return Rational(self._rotate(left.numerator, right.numerator, turn), left.denominator)
        first = self._multiply(left.numerator, right.denominator)
        second = self._multiply(right.numerator, left.denominator)
        return Rational(self._rotate(first, second, turn), self._multiply(left.denominator, right.denominator))

    def _checked(self, bound: int) -> int:
        if bound > self.limit:
            raise OutOfRange
        return bound

    def _encode(self, value: int) -> Integer:
        if value == 1:
            return self._one
        bound = self._checked(abs(value))
        if bound < 2**63:
            return Integer(value % self._moduli, bound)
        return Integer(np.array([value % prime for prime in self.primes], dtype=np.int64), bound)

    def _decode(self, value: Integer) -> int:
        """The Chinese remainder theorem. The upper half of a signed range holds the negative numbers."""
        if value is self._one:
            return 1
        # The bound says how many primes it takes to tell the value.
        count = min(len(self.primes), bisect(self._products, 2 * value.bound) + 1)
        modulus = self._products[count - 1]
        total = sum(map(mul, value.residues[:count].tolist(), _weights(self.primes[:count]))) % modulus
        return total - modulus if self.signed and total > (modulus - 1) // 2 else total

    def _rotate(self, left: Integer, right: Integer, turn: int) -> Integer:
        """Residue r is the point at angle 2πr/p on a unit circle, so adding turns one point by the other."""
        bound = self._checked(left.bound + right.bound) if self.signed or turn > 0 else left.bound
        first, second = self._points[self._offsets + left.residues], self._points[self._offsets + right.residues]
        points = first * (second if turn > 0 else second.conj())
        # Neighbouring residues are 1e-4 radians apart or more, and rounding moves a point by about 1e-15.
        return Integer(np.rint(np.angle(points) / self._angles).astype(np.int64) % self._moduli, bound)

    def _multiply(self, left: Integer, right: Integer) -> Integer:
        if left is self._one or right is self._one:
            return right if left is self._one else left
        bound = self._checked(left.bound * right.bound)
        logs = self._log[self._offsets + left.residues] + self._log[self._offsets + right.residues]
        return Integer(self._exponentiate(logs, left.residues * right.residues != 0), bound)

    def _power(self, base: Integer, exponent: int) -> Integer:
        if (base.bound.bit_length() - 1) * exponent > self.limit.bit_length():
            raise OutOfRange
        logs = self._log[self._offsets + base.residues] * exponent
        return Integer(self._exponentiate(logs, base.residues != 0), self._checked(base.bound**exponent))

    def _exponentiate(self, logs: Lanes, nonzero: NDArray[np.bool_]) -> Lanes:
        return self._antilog[self._offsets + logs % self._orders] * nonzero


@lru_cache(maxsize=8)
def residue_system(primes: tuple[int, ...], signed: bool) -> ResidueSystem:
    return ResidueSystem(primes, signed)
