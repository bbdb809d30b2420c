"""Starting values other than the caller's: random ones, frequencies from the spectrum, and the places of steps."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .levenberg import descend, solve_linear
from .problem import Problem
from .tape import Inner, compile_tape

_DRAWS_PER_START = 24
_PEAKS = 3
_LONGEST_SPECTRUM = 1 << 22
_PLACES_PER_SCAN = 128


def fresh_starts(problem: Problem, start: Array, seed: int) -> Iterator[Array]:
    """Ever bolder starts, each the best of several draws once its linear constants are solved for."""
    rng = np.random.default_rng(seed)
    shape = (_DRAWS_PER_START, len(start))
    boldness = 0.0
    while True:
        draws = np.where(start == 0, rng.normal(size=shape), start) * np.exp(
            rng.normal(size=shape) * (1 + 2 * boldness)
        )
        draws = np.where(rng.random(shape) < boldness, _on_data_scale(problem, rng, shape), draws)
        draws = np.where(rng.random(shape) < boldness / 3, -draws, draws)
        if problem.bounds is not None:
            lower, upper = problem.bounds
            inside = lower + rng.random(shape) * (upper - lower)
            draws = np.where((problem.clip(draws) != draws) & np.isfinite(inside), inside, problem.clip(draws))
        yield _best(problem, draws)
        boldness = min(boldness + 0.2, 0.8)


def _on_data_scale(problem: Problem, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Values that could be a position, a width or a rate along one of the inputs."""
    columns = rng.choice(problem.tape.columns or [0], shape)
    inputs = problem.inputs if problem.tape.columns else problem.target[:, None]
    position, other = inputs[rng.integers(problem.rows, size=(2, *shape)), columns]
    width = np.abs(position - other) * np.exp(rng.normal(-1, 1, shape))
    return np.choose(rng.integers(3, size=shape), [position, width, 1 / np.where(width > 0, width, 1.0)])


def with_best_amplitudes(problem: Problem, values: Array) -> Array:
    if not problem.tape.linear or problem.loss != "linear":
        return values
    values = values.copy()
    values[problem.tape.linear] = 0  # a wild draw would drown the solution in rounding
    return problem.clip(solve_linear(problem, values, problem.gram(values)))


def _best(problem: Problem, candidates: Iterable[Array]) -> Array:
    """The candidate that fits best once its amplitudes are solved for; of equals, that with the fewest negative."""
    solved = np.array([with_best_amplitudes(problem, problem.clip(values)) for values in candidates])
    costs = np.nan_to_num([problem.cost(values) for values in solved], nan=np.inf, posinf=np.inf)
    return min(solved[costs <= costs.min() * (1 + 1e-9)], key=lambda values: np.sum(values[problem.tape.linear] < 0))


def _operand(problem: Problem, inner: Inner) -> Problem:
    """The problem whose residuals are the values of this operand."""
    return Problem(compile_tape(inner.steps, problem.tape.count), problem.inputs, np.zeros(problem.rows))


class Wave(NamedTuple):
    """A sine or cosine whose frequency is proportional to the constant `rate` to the power `degree`."""

    angle: Problem
    rate: int
    degree: float
    phase: int | None

    def spacing(self, values: Array, quantile: float = 0.5) -> float:
        """The angle from one row to the next. Beyond π, evenly spaced rows cannot tell the wave from a slower one."""
        gaps = np.diff(np.sort(angles := self.angle.residuals(values)))
        gaps = gaps[gaps > 1e-12 * np.abs(angles).max()]
        return float(np.quantile(gaps, quantile, method="lower")) if len(gaps) else 0.0


def waves_in(problem: Problem, values: Array) -> list[Wave]:
    """Doubling a constant stretches an angle if it is a frequency or a period, and shifts it if it is a phase."""
    waves: dict[int, Wave] = {}
    values = np.where(values == 0, 1.0, values)
    for inner in problem.tape.angles:
        angle = _operand(problem, inner)
        before = angle.residuals(values)
        stretches = {}
        for slot in inner.constants:
            after = angle.residuals(_with(values, slot, 2 * values[slot]))
            stretch = np.ptp(after) / np.ptp(before)
            if stretch > 0 and np.ptp(after - stretch * before) < 1e-6 * np.ptp(after):
                stretches[slot] = round(math.log2(stretch), 4)
        phase = next((slot for slot, degree in stretches.items() if not degree), None)
        for slot in [slot for slot, degree in stretches.items() if degree][:1]:
            waves.setdefault(slot, Wave(angle, slot, stretches[slot], phase))
    return list(waves.values())


def from_spectrum(problem: Problem, values: Array, waves: Iterable[Wave], slower: bool = False) -> Array:
    """`values` with each wave at the peak of the spectrum that fits best, unless it fits better where it is.

    With `slower`, a wave must move to a frequency that its rows can resolve.
    """
    for count, wave in enumerate(waves):
        if count:  # Until the stronger waves are fitted closely, what they leave hides this one.
            values = descend(problem, values, 20).values
        values = _with(values, wave.rate, values[wave.rate] or 1.0)
        if not (spacing := wave.spacing(values, 0.5 if slower else 0.1)):
            continue
        angles = wave.angle.residuals(values)
        signals = problem.target, problem.residuals(with_best_amplitudes(problem, values))
        factors = [factor for signal in signals for factor in _peaks(angles, signal, spacing)]
        factors += [factor / 2 for factor in factors[:1]]  # sin² and |sin| repeat twice as fast as their angle
        factors += [abs(math.remainder(spacing, 2 * math.pi)) / spacing if slower else 1.0]
        rates = [values[wave.rate] * np.float64(factor) ** (1 / wave.degree) for factor in factors]
        values = _best(problem, (start for rate in rates for start in _phases(wave, _with(values, wave.rate, rate))))
    return values


def _peaks(angles: Array, signal: Array, spacing: float) -> list[float]:
    """The strongest frequencies of the signal along the angles, up to the highest that this spacing resolves."""
    angles = angles - angles.min()
    step = max(spacing / 4, 8 * angles.max() / _LONGEST_SPECTRUM)  # Uneven rows go to the nearest point of a fine grid.
    signal, centred = np.nan_to_num(signal, posinf=0.0, neginf=0.0), angles - angles.mean()
    signal = signal - signal.mean() - centred * (centred @ signal) / (centred @ centred)
    grid = np.bincount(np.rint(angles / step).astype(np.intp), signal)
    length = min(1 << (8 * len(grid)).bit_length(), _LONGEST_SPECTRUM)
    heights = np.abs(np.fft.rfft(grid, length))[: int(length * step / spacing / 2) + 2]
    peaks = 1 + np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
    return (peaks[np.argsort(-heights[peaks])[:_PEAKS]] * (2 * math.pi / (length * step))).tolist()


def _phases(wave: Wave, values: Array) -> list[Array]:
    if wave.phase is None:
        return [values]
    quarter_turn = math.pi / 2 / wave.angle.block(values)[wave.phase, 0]
    return [_with(values, wave.phase, values[wave.phase] + turns * quarter_turn) for turns in (0, 1, -1, 2)]


def with_jumps_placed(problem: Problem, values: Array, kept: Collection[int]) -> Array:
    """`values` with each step between the two rows where it fits best. No derivative leads there, so this scans.

    A constant in `kept` stays if it also acts in some other way, since a descent can then move it.
    """
    for inner in problem.tape.jumps:
        operand = _operand(problem, inner)
        for slot in inner.constants:
            if slot in kept and problem.gram(values)[slot, slot]:
                continue
            block = operand.block(values)
            crossings = np.unique(values[slot] - block[-1] / block[slot])
            crossings = crossings[np.isfinite(crossings)]
            places = (crossings[1:] + crossings[:-1]) / 2
            while len(places):
                stride = math.ceil(len(places) / _PLACES_PER_SCAN)
                values = _best(problem, [*(_with(values, slot, place) for place in places[::stride]), values])
                if stride == 1:
                    break
                best = int(np.searchsorted(places, values[slot]))
                places = places[max(best - stride, 0) : best + stride]
    return values


def _with(values: Array, slot: int, value: float) -> Array:
    changed = values.copy()
    changed[slot] = value
    return changed
