"""What a fit can say about itself: standard errors, goodness of fit, and why it stopped."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from .arrays import Array
from .bands import Uncertainty, critical_value
from .evaluation import r2_score
from .export import to_text
from .levenberg import Stop
from .nodes import Node, constants, used_columns, with_constants
from .poles import find_pole
from .problem import LOSSES, Problem
from .restarts import Minimum

# A combination of constants with this little effect, beside that of each alone, is not set by the data.
_NO_EFFECT = 1e-11


@dataclass(frozen=True, eq=False)
class FitReport:
    tree: Node
    constants: dict[str, float]
    standard_errors: dict[str, float]  # of the constants that were not fixed; infinite where undetermined
    covariance: Array  # in the order of `standard_errors`
    r2: float
    reduced_chi2: float  # discounts outliers under a robust loss; infinite with no degrees of freedom left
    degrees_of_freedom: int
    unidentifiable: tuple[str, ...]  # constants that the data cannot tell apart, or that have no effect
    at_bounds: tuple[str, ...]
    stop: Stop
    steps: int
    uncertainty: Uncertainty | None  # for bands; None where no degree of freedom is left to estimate the noise
    restarted: bool  # the constants come from another start than the tree's
    better: Node | None  # the tree at a lower minimum, away from the starts that the caller chose
    pole: Array | None  # inputs between the rows at which the formula has a pole or no value

    @property
    def converged(self) -> bool:
        return self.stop is Stop.CONVERGED

    def confidence_intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """The lower and upper limit of each constant that was not fixed, from its standard error."""
        reach = critical_value(level, self.uncertainty and self.uncertainty.degrees_of_freedom)
        return {
            name: (self.constants[name] - reach * error, self.constants[name] + reach * error)
            for name, error in self.standard_errors.items()
        }

    def cautions(self, variables: Sequence[str] | None = None) -> list[str]:
        """What a person should know before trusting the constants, beside whether they converged."""
        lines = []
        if self.unidentifiable:
            lines.append(f"The data cannot determine {', '.join(self.unidentifiable)}: other values fit as well.")
        if self.better is not None:
            lines.append(describe_rival({name: constants(self.better)[name] for name in self.standard_errors}))
        if self.pole is not None:
            lines.append(describe_pole(self.tree, self.pole, variables))
        return lines

    def describe(self, variables: Sequence[str] | None = None, target: str = "y") -> str:
        """The formula, the constants with their errors, R² and any cautions, as lines for a person."""
        lines = [f"{target} = {to_text(self.tree, variables, names=True)}", ""]
        width = max(map(len, self.constants), default=0)
        intervals = self.confidence_intervals()
        for name, value in self.constants.items():
            error = "(fixed)"
            if name in intervals:
                error = f"± {self.standard_errors[name]:<9.3g} 95%: {_interval(*intervals[name])}"
            caution = " (at a bound)" if name in self.at_bounds else ""
            lines.append(f"  {name:<{width}} = {value:<16.10g} {error}{caution}")
        lines += [""] * bool(self.constants)
        lines.append(f"R² = {self.r2:.8g}")
        lines.append(f"reduced χ² = {self.reduced_chi2:.6g} ({self.degrees_of_freedom} degrees of freedom)")
        lines.append(f"{'Stopped because' if self.converged else 'NOT CONVERGED:'} {self.stop.value}.")
        if self.restarted:
            lines.append("The starting values led to a worse fit; this one comes from other starts.")
        return "\n".join(lines + self.cautions(variables))

    def __str__(self) -> str:
        return self.describe()


def describe_rival(values: Mapping[str, float]) -> str:
    listed = " ".join(f"{name}={value:.6g}" for name, value in values.items())
    return f"A better fit lies away from the starting values, at {listed}; start there to get it."


def describe_pole(tree: Node, point: Array, variables: Sequence[str] | None = None) -> str:
    places = (f"{variables[i] if variables else f'x{i}'} = {point[i]:.5g}" for i in used_columns(tree))
    return f"The formula has a pole or no value inside the range of the data, near {', '.join(places)}."


def _interval(low: float, high: float) -> str:
    """Both limits, with enough digits to give their distance to three."""
    ratio = max(abs(low), abs(high)) / (high - low) if 0 < high - low < math.inf else 1e7
    digits = min(4 + max(int(math.log10(ratio)), 0), 12)
    return f"{low:.{digits}g} to {high:.{digits}g}"


@np.errstate(all="ignore")
def summarize(tree: Node, free: Sequence[str], problem: Problem, minimum: Minimum, absolute_sigma: bool) -> FitReport:
    solution, restarted, rival = minimum
    jacobian = problem.triangle(solution.values)[:, :-1]
    norms = np.linalg.norm(jacobian, axis=0)
    norms[norms == 0] = 1
    _, sizes, directions = np.linalg.svd(jacobian / norms, full_matrices=False)
    determined = sizes > _NO_EFFECT
    undetermined = np.linalg.norm(directions[~determined], axis=0) > 1e-6

    freedom = problem.rows - int(determined.sum())
    reduced_chi2 = _chi2(problem, solution.values) / freedom if freedom > 0 else math.inf
    spread = directions[determined] / sizes[determined, None] / norms
    covariance = spread.T @ spread * (1 if absolute_sigma else reduced_chi2)
    covariance[np.isnan(covariance) | undetermined | undetermined[:, None]] = np.inf

    # A prediction that rests on an undetermined constant gets a vast band, and any other its true one.
    noise = 1.0 if absolute_sigma else math.sqrt(reduced_chi2)
    root = directions / np.maximum(sizes, _NO_EFFECT)[:, None] / norms * noise
    weighted = problem.weights is not None
    uncertainty = Uncertainty(tuple(free), root, noise, weighted, None if absolute_sigma else freedom)

    lower, upper = problem.bounds or (-np.inf, np.inf)
    at_bounds = (solution.values <= lower) | (solution.values >= upper)
    return FitReport(
        tree=tree,
        constants=constants(tree),
        standard_errors=dict(zip(free, np.sqrt(covariance.diagonal()).tolist(), strict=True)),
        covariance=covariance,
        r2=r2_score(tree, problem.inputs, problem.target),
        reduced_chi2=reduced_chi2,
        degrees_of_freedom=freedom,
        unidentifiable=tuple(compress(free, undetermined)),
        at_bounds=tuple(compress(free, at_bounds)),
        stop=solution.stop,
        steps=solution.steps,
        uncertainty=uncertainty if math.isfinite(noise) and np.isfinite(root).all() else None,
        restarted=restarted,
        better=with_constants(tree, dict(zip(free, rival.values.tolist(), strict=True))) if rival else None,
        pole=find_pole(tree, problem.inputs),
    )


def _chi2(problem: Problem, values: Array) -> float:
    """The sum of squared residuals or, under a robust loss, its stand-in in Huber's covariance estimate."""
    if problem.loss == "linear":
        return problem.cost(values)
    residuals = problem.residuals(values) / problem.loss_scale
    nudged = residuals + np.array([[-1e-4], [0], [1e-4]])
    weights = LOSSES[problem.loss](nudged**2)[1]
    below, influence, above = nudged * weights
    curvature = np.mean(above - below) / 2e-4
    return float(problem.loss_scale**2 * (influence @ influence) * weights[1].mean() / curvature**2)
