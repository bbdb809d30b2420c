"""Drop terms and snap free numbers to round ones, where the fit allows."""

import math

import numpy as np

from ..arrays import Array
from .forms import Form, Free, free_numbers, simplify, with_numbers
from .numbers import FREE_COST, nearby_exponents, round_numbers_between
from .sample import Candidate, Sample

_DROPPED_PART_SAVES = 3.0  # at least, beyond the cost of its number


def round_off(candidate: Candidate, sample: Sample, rows: float, coefficients: bool) -> Form | None:
    """Fix numbers one at a time while that shortens the description of `rows` rows. None if none was fixed.

    Exponents and zeros are always tried, and other `coefficients` on request. After each choice the numbers
    still free move to their best values in the linearised problem, so the caller need only fit once.
    """
    is_exponent = [flag for _, flag in free_numbers(candidate.form)]
    if not is_exponent:
        return None
    problem, values = sample.problem(candidate.form, candidate.weights)
    block = problem.block(values)
    norms = np.linalg.norm(block[:-1], axis=1)
    norms[norms == 0] = 1
    left, sizes, right = np.linalg.svd(block[:-1] / norms[:, None], full_matrices=False)
    # The covariance is spread @ spread.T. Its square root keeps the digits that updating it would lose.
    spread = left / np.maximum(sizes, 1e-10) / norms[:, None]
    error = float(block[-1] @ block[-1]) + sample.rows * sample.floor
    step = np.where(sizes > 1e-6, right @ block[-1], 0.0)
    if step @ step < 0.1 * error:  # The weights have changed since the fit. A longer step is not to be trusted.
        values, error = values - spread @ step, error - step @ step

    fixed: dict[int, float] = {}
    while True:
        choices = []
        variances = np.square(spread).sum(axis=1).tolist()
        for slot, (value, variance) in enumerate(zip(values.tolist(), variances, strict=True)):
            if slot in fixed or not 0 < variance * error < math.inf:
                continue
            deviation = math.sqrt(variance * error / rows)
            if is_exponent[slot]:
                options = [
                    (option, FREE_COST - cost + _DROPPED_PART_SAVES * (option == 0))
                    for option, cost in nearby_exponents(value, 5 * deviation)
                ]
            else:
                options = [(0.0, FREE_COST + _DROPPED_PART_SAVES)]
                options += _round_coefficients(value, deviation) if coefficients else []
            # The exponents that the data pin down best go first, since fixing them sharpens the rest.
            doubt = 10 * min(deviation, 1.0) if is_exponent[slot] else 0.0
            for option, saving in options:
                added_error = (value - option) * (value - option) / variance
                if (gain := saving - rows / 2 * math.log1p(added_error / error)) > 0:
                    choices.append((gain - doubt, slot, option, added_error))
        if not choices:
            break
        _, slot, fixed[slot], added_error = max(choices)
        values, spread = hold(values, spread, slot, fixed[slot])
        error += added_error
    numbers = [fixed.get(slot, Free(value)) for slot, value in enumerate(values.tolist())]
    return simplify(with_numbers(candidate.form, numbers)) if fixed else None


def hold(values: Array, spread: Array, slot: int, value: float) -> tuple[Array, Array]:
    """The best values, and the root of their covariance, once the one in `slot` is held at `value`."""
    direction = spread @ spread[slot] / (spread[slot] @ spread[slot])
    return values + direction * (value - values[slot]), spread - np.outer(direction, spread[slot])


def _round_coefficients(value: float, deviation: float) -> list[tuple[float, float]]:
    """Round numbers near `value`, each with the nats it saves.

    Some fraction lies near any number, so the better a value is known, the less simple its match may be.
    π and roots are a claim about the law, which only a value known to many digits can support.
    """
    evidence = max(math.log(abs(value) / deviation + 1) - 3, 1.5)
    reach = min(4 * deviation, 0.2 * abs(value))
    return [
        (math.copysign(number.value, value), min(evidence - number.cost, FREE_COST))
        for number in round_numbers_between(abs(value) - reach, abs(value) + reach)
        if number.cost < evidence and (deviation < 1e-6 * abs(value) or not (number.pi_power or number.is_root))
    ]
