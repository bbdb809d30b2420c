"""The residue core, spelling and real functions, against fractions, decimal and mpmath."""

import decimal
import operator
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import pytest

from arb_calculator.computing.residues import OutOfRange, ResidueSystem, residue_system
from arb_calculator.explaining import explain, solve
from arb_calculator.rules import DEFAULT_PRIMES, ROUNDING_MODES, SOURCE_PRIMES, ArithmeticRules, Formula

OPERATIONS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}
SIGNS = dict(zip("+-*/", OPERATIONS.values(), strict=True))


def random_fraction(rng, digits):
    return Fraction(rng.randint(-(10**digits), 10**digits), rng.choice([1, rng.randint(1, 10**digits)]))


def random_expression(rng, depth):
    if depth == 0:
        text = str(rng.randint(1, 999)) + rng.choice(["", "", ".5", ".07"])
        return (f"(-{text})", -Fraction(text)) if rng.random() < 0.2 else (text, Fraction(text))
    (left, a), (right, b) = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    if rng.random() < 0.1:
        return f"({left}^2)", a**2
    sign = rng.choice("+-*/" if b else "+-*")
    return f"({left} {sign} {right})", SIGNS[sign](a, b)


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_core_agrees_with_fractions(name):
    rng, system = random.Random(0), residue_system(DEFAULT_PRIMES, True)
    for _ in range(200):
        a, b = (random_fraction(rng, rng.randint(1, 100)) for _ in range(2))
        if b:
            result = getattr(system, name)(system.encode(a), system.encode(b))
            assert system.decode(result) == OPERATIONS[name](a, b)


@pytest.mark.parametrize("primes", [(2, 3, 5, 7), SOURCE_PRIMES, (32749, 32719)])
def test_a_small_system_refuses_and_never_wraps(primes):
    rng, system = random.Random(1), ResidueSystem(primes)
    outcomes = set()
    for _ in range(1000):
        a, b = (random_fraction(rng, rng.randint(1, 6)) for _ in range(2))
        name = rng.choice([*OPERATIONS] if b else ["add"])
        try:
            result = system.decode(getattr(system, name)(system.encode(a), system.encode(b)))
        except OutOfRange:
            outcomes.add("refused")
        else:
            assert result == OPERATIONS[name](a, b)
            outcomes.add("computed")
    assert outcomes == {"refused", "computed"}


def test_compound_expressions():
    rng = random.Random(2)
    for _ in range(400):
        text, value = random_expression(rng, 5)
        assert explain(text + " =").reading.value == value, text


def test_results_of_256_digits():
    a, b = 10**128 - 1, 10**128 - 3
    assert solve(f"{a} * {b} =") == str(a * b)
    assert solve(f"{a}.5 * -{b}.5 =") == f"-{(2 * a + 1) * (2 * b + 1) // 4}.25"


def test_common_factors_cancel_before_the_range_runs_out():
    assert solve("7/7*" * 20 + "5=", primes=SOURCE_PRIMES) == "5"
    assert solve(" + ".join(["0.01", "0.001"] * 120) + " =") == "1.32"


def test_the_residues_are_those_of_the_result():
    residues = explain("347 * 291 =", primes=SOURCE_PRIMES).reading.residues
    assert residues == (tuple(100977 % prime for prime in SOURCE_PRIMES), (1,) * 6)


@pytest.mark.parametrize("rounding", ROUNDING_MODES)
def test_rounding_agrees_with_decimal(rounding):
    rng = random.Random(3)
    for _ in range(60):
        a, b, decimals = rng.randint(-(10**4), 10**4), rng.randint(1, 10**5), rng.randint(1, 12)
        with decimal.localcontext(prec=100, rounding=f"ROUND_{rounding.upper()}") as context:
            context.clear_flags()
            endless = capped = quotient = decimal.Decimal(a) / b
            if context.flags[decimal.Inexact]:
                endless = quotient.quantize(decimal.Decimal(10) ** -max(decimals, decimals - 1 - quotient.adjusted()))
            if -quotient.as_tuple().exponent > decimals:
                capped = +quotient.quantize(decimal.Decimal(10) ** -decimals)
        assert solve(f"{a} / {b} =", endless_decimals=decimals, rounding=rounding) == f"{endless:f}"
        assert solve(f"{a} / {b} =", decimals=decimals, rounding=rounding) == f"{capped if capped else abs(capped):f}"


def test_no_decimals():
    assert [solve(f"{a} / 3 =", decimals=0) for a in (-2, -1, 1, 2, 20)] == ["-1", "0", "0", "1", "7"]


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        *(
            (name, -20, 20)
            for name in ("exp", "sin", "cos", "tan", "cot", "sec", "csc", "atan", "sinh", "cosh", "tanh")
        ),
        *((name, 0.01, 900) for name in ("sqrt", "cbrt", "ln")),
        *((name, -1, 1) for name in ("asin", "acos")),
    ],
)
def test_functions_agree_with_mpmath(name, low, high):
    rng = random.Random(name)
    for _ in range(10):
        argument = f"{rng.uniform(low, high):.3f}"
        unit = " rad" * (name in ("sin", "cos", "tan", "cot", "sec", "csc"))
        answer = solve(f"{name}({argument}{unit}) =", decimals=20)
        with mpmath.workdps(50):
            error = abs(mpmath.mpf(answer) - getattr(mpmath, name)(mpmath.mpf(argument)))
            assert error <= mpmath.mpf(10) ** -max(20, len(answer.partition(".")[2])) / 2


def test_a_real_value_beside_a_rounding_boundary():
    assert solve("1 + exp(-500) =", rounding="ceiling") == "1.000001"
    assert solve("1 - exp(-500) =", rounding="floor") == "0.999999"
    assert solve("sqrt(2) * sqrt(8) =", rounding="floor") == "4"


@pytest.mark.parametrize(
    ("text", "rounding"),
    [
        ("1 + exp(-3000) - 1 =", "half_up"),
        ("tanh(5000) - 1 =", "half_up"),
        ("cosh(exp(-1600)) - 1 =", "half_up"),
        ("1 + exp(-3000) =", "ceiling"),
        ("1.0000005 - exp(-3000) =", "half_up"),
    ],
)
def test_a_value_that_intervals_cannot_settle_is_left_alone(text, rounding):
    assert "accurately" in explain(text, rounding=rounding).reason


def test_an_unsettled_value_is_written_where_its_rounding_is_certain():
    assert solve("1 + exp(-3000) =") == "1.000000"


def test_threads_share_the_functions():
    texts = [f"sin({n}°) + ln({n}) =" for n in range(1, 40)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(solve, texts))
    for n, answer in enumerate(answers, 1):
        assert float(answer) == pytest.approx(float(mpmath.sinpi(n / 180) + mpmath.ln(n)), abs=5.1e-7)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"primes": ()}, "primes"),
        ({"primes": (7, 9)}, "9"),
        ({"primes": (7, 7)}, "distinct"),
        ({"primes": (7.0,)}, "7.0"),
        ({"primes": 7}, "list"),
        ({"strict": "yes"}, "strict"),
        ({"decimals": -1}, "decimals"),
        ({"decimals": 2.5}, "decimals"),
        ({"rounding": "nearest"}, "half_even"),
        ({"formulas": ("x + 1",)}, "Formula"),
        ({"formulas": (Formula("f", (), "1"), Formula("f", (), "2"))}, "two formulas"),
    ],
)
def test_bad_rules_name_the_cause(settings, cause):
    with pytest.raises(ValueError, match=cause):
        ArithmeticRules(**settings)
