"""`fit` and `fit_report`: check the caller's data and options, then run a trainer."""

import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, islice
from numbers import Integral
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .adam import DEFAULT_RATE, DEFAULT_STEPS, adam, is_milestone
from .arrays import Array, as_data, as_floats, as_sigma, check_finite
from .levenberg import Solution, Stop
from .nodes import Node, check_names, name_constants, set_constants, walk
from .poles import find_pole
from .problem import LOSSES, Problem
from .report import FitReport, describe_pole, describe_rival, summarize
from .restarts import Minimum, Plan, minimize, minimize_robustly
from .starts import fresh_starts, waves_in
from .tape import compile_tape, to_steps

Bounds = Mapping[str, tuple[float | None, float | None]] | tuple[ArrayLike, ArrayLike]


class FitError(ValueError):
    """No values of the constants were found at which the formula is finite in every row."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


class FitWarning(RuntimeWarning):
    """The fit did not converge, has a pole inside the data, or is not the lowest minimum that was found."""


class FitOptions(TypedDict, total=False):
    """The keyword options of `fit` and `fit_report`."""

    method: str | None  # "lm" or "adam"
    sigma: ArrayLike | None  # standard deviations of y, or its covariance matrix
    bounds: Bounds | None  # {name: (lower, upper)}, or (lowers, uppers) in the order of `constants`
    fixed: Collection[str]  # constants that keep their values
    loss: str  # "linear", "huber", "soft_l1" or "cauchy"
    f_scale: float | None  # the residual at which a robust loss bends; estimated unless given
    given: Collection[str] | None  # the constants whose starts were chosen, not left at a default
    restarts: int  # the most fresh starts to try when the fit is stuck
    seed: int  # for those starts


class _Outcome(NamedTuple):
    tree: Node
    free: list[str]
    problem: Problem
    minimum: Minimum


def fit(
    tree: Node,
    X: ArrayLike,
    y: ArrayLike,
    steps: int | None = None,
    lr: float | None = None,
    verbose: bool = False,
    **options: Unpack[FitOptions],
) -> Node:
    """A copy of `tree` with its constants fitted to the data. `FitOptions` lists the options.

    The trainer is Levenberg-Marquardt, or Adam when `lr` or `method="adam"` is given. A fit that calls
    for caution warns with `FitWarning`; one that finds no finite formula raises `FitError`.
    """
    fitted, free, problem, (solution, _, rival) = _train(tree, X, y, steps, lr, verbose, options)
    runs_every_step = lr is not None or options.get("method") == "adam"
    if solution.stop is not Stop.CONVERGED and not runs_every_step:
        warnings.warn(f"the fit did not converge: {solution.stop.value}", FitWarning, stacklevel=2)
    if rival:
        warnings.warn(describe_rival(dict(zip(free, rival.values.tolist(), strict=True))), FitWarning, stacklevel=2)
    if (pole := find_pole(fitted, problem.inputs)) is not None:
        warnings.warn(describe_pole(fitted, pole), FitWarning, stacklevel=2)
    return fitted


def fit_report(
    tree: Node,
    X: ArrayLike,
    y: ArrayLike,
    steps: int | None = None,
    lr: float | None = None,
    verbose: bool = False,
    *,
    absolute_sigma: bool = False,
    **options: Unpack[FitOptions],
) -> FitReport:
    """Fit as `fit` does, and return the tree with its standard errors and the reason for stopping.

    As in `curve_fit`, errors are scaled by the reduced χ² unless `absolute_sigma` is set.
    """
    return summarize(*_train(tree, X, y, steps, lr, verbose, options), absolute_sigma)


def check_count(value: Any, name: str) -> int:
    if not isinstance(value, (int, Integral)) or value < 0:
        raise ValueError(f"{name} must be a whole number from 0 up, not {value!r}")
    return int(value)


@np.errstate(all="ignore")  # trial steps overflow and leave the domain; the trainers see that in the cost
def _train(
    tree: Node,
    X: ArrayLike,
    y: ArrayLike,
    steps: int | None,
    lr: float | None,
    verbose: bool,
    options: FitOptions,
) -> _Outcome:
    if not isinstance(tree, Node):
        raise TypeError(f"fit takes one tree, not {type(tree).__name__}; see parse() and fit_ep()")
    for option in options.keys() - FitOptions.__optional_keys__:
        raise TypeError(f"unknown option {option!r}; fit takes {', '.join(FitOptions.__annotations__)}")
    method = options.get("method") or ("lm" if lr is None else "adam")
    if method not in ("lm", "adam") or (method == "lm" and lr is not None):
        raise ValueError(f"method must be 'adam' or, without lr, 'lm'; got {method!r} with lr={lr}")
    steps = (1000 if method == "lm" else DEFAULT_STEPS) if steps is None else check_count(steps, "steps")
    restarts, seed = check_count(options.get("restarts", 20), "restarts"), options.get("seed", 0)

    nodes = walk(tree)
    names, initial = name_constants(nodes)
    fixed = _as_names(options.get("fixed", ()), initial)
    free = [name for name in initial if name not in fixed]
    tape = compile_tape(to_steps(nodes, names, free), len(free))
    inputs, target, sigma = as_data(X, y, tape.columns, options.get("sigma"))
    if method == "lm" and len(target) < len(free):
        raise ValueError(f"{len(free)} constants cannot be fitted to {len(target)} sample(s)")
    weights = _as_weights(sigma, len(target))
    bounds = _as_bounds(options.get("bounds"), initial, free)
    loss, loss_scale = _as_loss(options, method)
    problem = Problem(tape, inputs, target, weights, bounds, loss, loss_scale)
    start = problem.clip(np.array([initial[name] for name in free]))

    if (named := options.get("given")) is None:
        given = _chosen_starts(problem, [initial[name] for name in free])
    else:
        given = [free.index(name) for name in _as_names(named, initial) if name in free]
    plan = Plan(start, [slot for slot in given if slot not in tape.linear], steps, restarts, seed, verbose)

    if method == "adam":
        minimum = Minimum(_run_adam(problem, plan, DEFAULT_RATE if lr is None else lr))
    elif loss_scale:
        minimum = minimize(problem, plan)
    else:
        problem, minimum = minimize_robustly(problem, plan)
    if minimum.solution.stop is Stop.NOT_FINITE:
        raise not_finite_error(problem, start)
    values = dict(zip(free, minimum.solution.values.tolist(), strict=True))
    return _Outcome(set_constants(nodes, names, values)[tree], free, problem, minimum)


def _chosen_starts(problem: Problem, starts: Sequence[float]) -> Sequence[int]:
    """A tree needs a value for every constant, so 0 and 1 may only fill the place.

    They count as chosen too where some other start shows care, unless a frequency is among them.
    """
    chosen = [slot for slot, value in enumerate(starts) if value not in (0, 1)]
    is_open = any(slot not in chosen for slot in problem.tape.periodic)
    if not chosen or (is_open and any(wave.rate not in chosen for wave in waves_in(problem, np.array(starts)))):
        return chosen
    return range(len(starts))


def _as_names(names: Collection[str], known: Mapping[str, float]) -> Collection[str]:
    names = [names] if isinstance(names, str) else names
    check_names(names, known)
    return names


def _run_adam(problem: Problem, plan: Plan, rate: float) -> Solution:
    def objective(values: Array) -> tuple[float, Array]:
        border = problem.gram(values)[-1] / problem.rows
        return border[-1], 2 * border[:-1]

    start, _, steps, restarts, seed, verbose = plan
    starts = chain([start], islice(fresh_starts(problem, start, seed), restarts))
    start = next((values for values in starts if math.isfinite(problem.cost(values))), start)
    best = Solution(start, math.inf, Stop.NOT_FINITE, 0)
    for step, values, cost in adam(objective, start, steps, rate, problem.clip):
        if cost * problem.rows < best.cost:
            best = Solution(values, cost * problem.rows, Stop.STEP_LIMIT, steps)
        if verbose and is_milestone(step, steps):
            print(f"[fit] step {step:4d}  mse {cost:.6g}")
    return best


def not_finite_error(problem: Problem, start: Array) -> FitError:
    rows = np.flatnonzero(~np.isfinite(problem.residuals(start)))
    if not len(rows):
        return FitError("the fit failed: the squared errors overflow; rescale the data or the starting values")
    message = f"the fit failed: the formula has no finite value in row {rows[0]} (counting from 0)"
    return FitError(f"{message} at the starting values, and no other start mended that", int(rows[0]))


def _as_loss(options: FitOptions, method: str) -> tuple[str, float]:
    """The loss and its scale, which is 0 if it is still to be estimated."""
    loss, scale = options.get("loss", "linear"), options.get("f_scale")
    if loss != "linear" and loss not in LOSSES:
        raise ValueError(f"unknown loss {loss!r}; choose from linear, {', '.join(LOSSES)}")
    if scale is not None and not 0 < scale < math.inf:
        raise ValueError(f"f_scale must be a positive number, not {scale}")
    if loss != "linear" and scale is None and method == "adam":
        raise ValueError("a robust loss with Adam needs f_scale, the size of an ordinary residual")
    return loss, 1.0 if loss == "linear" else scale or 0.0


def _as_weights(sigma: ArrayLike | None, rows: int) -> Array | None:
    if sigma is None:
        return None
    errors = as_floats(sigma, "sigma")
    if errors.shape == (rows, rows) and rows > 1:
        check_finite(errors, "sigma")
        try:
            return np.linalg.inv(np.linalg.cholesky(errors)).astype(np.float64, copy=False)
        except np.linalg.LinAlgError:
            raise ValueError("sigma, as a covariance matrix, must be positive definite") from None
    return 1 / as_sigma(errors, rows)


def _as_bounds(bounds: Bounds | None, initial: Mapping[str, float], free: Sequence[str]) -> tuple[Array, Array] | None:
    if bounds is None:
        return None
    if not isinstance(bounds, Mapping):
        try:
            lowers, uppers = (np.broadcast_to(side, len(initial)) for side in bounds)
        except (TypeError, ValueError):
            raise ValueError(
                f"bounds must be {{name: (lower, upper)}}, or (lowers, uppers) for {', '.join(initial)}"
            ) from None
        bounds = dict(zip(initial, zip(lowers, uppers, strict=True), strict=True))
    check_names(bounds, initial)
    lower, upper = np.full(len(free), -np.inf), np.full(len(free), np.inf)
    for slot, name in enumerate(free):
        try:
            low, high = bounds.get(name, (None, None))
        except (TypeError, ValueError):
            raise ValueError(f"the bounds of {name} must be a pair (lower, upper)") from None
        lower[slot], upper[slot] = -np.inf if low is None else low, np.inf if high is None else high
        if not lower[slot] < upper[slot]:
            raise ValueError(f"the lower bound of {name} must be below its upper bound, not {low} and {high}")
    return lower, upper
