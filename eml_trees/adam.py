"""Adam (Kingma and Ba, 2015), kept inside the region where the formula has a value."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from .arrays import Array

DEFAULT_STEPS = 500
DEFAULT_RATE = 0.05


def adam(
    objective: Callable[[Array], tuple[float, Array]],
    start: Array,
    steps: int,
    rate: float,
    clip: Callable[[Array], Array] = lambda values: values,
) -> Iterator[tuple[int, Array, float]]:
    """Yield the step number, the values and their cost, from step 0 on, wherever that cost is finite."""
    if not 0 < rate < math.inf:
        raise ValueError(f"lr must be a positive number, not {rate}")
    values = last_finite = start
    mean, square = np.zeros_like(start), np.zeros_like(start)
    for step in range(steps + 1):
        cost, gradient = objective(values)
        if not math.isfinite(cost) or not np.isfinite(gradient * gradient).all():
            values, mean = (values + last_finite) / 2, np.zeros_like(start)
            continue
        yield step, values, cost
        last_finite = values
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient * gradient
        direction = mean / (1 - 0.9 ** (step + 1)) / (np.sqrt(square / (1 - 0.999 ** (step + 1))) + 1e-8)
        values = clip(values - rate * direction)


def is_milestone(step: int, steps: int) -> bool:
    """Whether a verbose run prints this step: ten lines in all."""
    return step > 0 and step % max(steps // 10, 1) == 0
