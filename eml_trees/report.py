"""What a fit can say about itself: standard errors, goodness of fit, and why it stopped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from .arrays import Array
from .evaluation import r2_score
from .export import to_text
from .levenberg import Solution, Stop
from .nodes import Node, constants
from .problem import LOSSES, Problem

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

    @property
    def converged(self) -> bool:
        return self.stop is Stop.CONVERGED

    def describe(self, variables: Sequence[str] | None = None, target: str = "y") -> str:
        """The formula, the constants with their errors, R² and any cautions, as lines for a person."""
        lines = [f"{target} = {to_text(self.tree, variables, names=True)}", ""]
        width = max(map(len, self.constants), default=0)
        for name, value in self.constants.items():
            error = f"± {self.standard_errors[name]:.3g}" if name in self.standard_errors else "(fixed)"
            caution = " (at a bound)" if name in self.at_bounds else ""
            lines.append(f"  {name:<{width}} = {value:<16.10g} {error}{caution}")
        lines += [""] * bool(self.constants)
        lines.append(f"R² = {self.r2:.8g}")
        lines.append(f"reduced χ² = {self.reduced_chi2:.6g} ({self.degrees_of_freedom} degrees of freedom)")
        lines.append(f"{'Stopped because' if self.converged else 'NOT CONVERGED:'} {self.stop.value}.")
        if self.unidentifiable:
            lines.append(f"The data cannot determine {', '.join(self.unidentifiable)}: other values fit as well.")
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.describe()


@np.errstate(all="ignore")
def summarize(tree: Node, free: Sequence[str], problem: Problem, solution: Solution, absolute_sigma: bool) -> FitReport:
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
