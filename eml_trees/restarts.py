"""What happens around one descent: a warm start on a sample, other starts, and the choice between minima."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .levenberg import Solution, Stop, descend
from .problem import Problem
from .starts import fresh_starts, from_spectrum, waves_in, with_best_amplitudes, with_jumps_placed

_SAMPLE_ROWS = 1500
_STEPS_PER_RESTART = 100
_ALIAS_EVIDENCE = 10.0  # in χ²: by how much a frequency that the rows cannot resolve must beat one that they can


class Plan(NamedTuple):
    start: Array
    given: list[int]  # the nonlinear constants whose start is the caller's choice
    steps: int
    restarts: int
    seed: int
    verbose: bool


class Minimum(NamedTuple):
    solution: Solution
    restarted: bool = False  # it is not the one that the start leads to
    rival: Solution | None = None  # a lower one, which lies farther from the caller's start


def minimize(problem: Problem, plan: Plan) -> Minimum:
    """The minimum that the start leads to or, where that is not what the caller chose, the lowest one found."""
    tape, start = problem.tape, plan.start
    if not plan.steps or problem.is_linear:
        return _search(problem, plan._replace(restarts=0))
    if plan.restarts and (tape.jumps or any(slot not in plan.given for slot in tape.periodic)):
        waves = [wave for wave in waves_in(problem, start) if wave.rate not in plan.given]
        plan = plan._replace(start=with_jumps_placed(problem, from_spectrum(problem, start, waves), plan.given))
    best, restarted, rival = _search(problem, plan)
    if best.stop is Stop.NOT_FINITE:
        return Minimum(best)
    if plan.restarts and tape.jumps:
        best = _better(problem, best, descend(problem, with_jumps_placed(problem, best.values, plan.given), plan.steps))
    plan = plan._replace(start=start)
    return Minimum(_plainest(problem, best, plan), restarted, rival and _plainest(problem, rival, plan))


def _search(problem: Problem, plan: Plan) -> Minimum:
    size = max(_SAMPLE_ROWS, problem.rows // 40, 20 * problem.tape.count)
    if problem.rows < 4 * size or problem.correlated:
        local = descend(problem, plan.start, plan.steps, plan.verbose)
        return _choose(problem, plan, local, _restart(problem, plan, local))

    rough = _search(problem.sample(size), plan._replace(verbose=False))
    best = descend(problem, rough.solution.values, plan.steps, plan.verbose)
    # A sample can miss a narrow feature, and then leads away from a start that was good.
    representative = best.cost / problem.rows <= 1.5 * rough.solution.cost / size or _is_exact(problem, best)
    if not (_is_sound(best) and representative) or (rough.restarted and plan.given):
        local = descend(problem, plan.start, plan.steps, plan.verbose)
        if best.stop is Stop.NOT_FINITE:
            best = _restart(problem, plan, local)
        return _choose(problem, plan, local, best)
    if rough.rival:
        return _choose(problem, plan, best, descend(problem, rough.rival.values, plan.steps))
    return Minimum(best, rough.restarted)


def _restart(problem: Problem, plan: Plan, best: Solution) -> Solution:
    """The lowest minimum found from fresh starts, which are tried only while the best one looks wrong."""
    if not plan.restarts:
        return best
    misfit = _is_misfit(problem, best)
    if not misfit and _is_sound(best):
        return best

    repeats = 0
    starts, waves = fresh_starts(problem, plan.start, plan.seed), waves_in(problem, plan.start)
    for _ in range(plan.restarts):
        if _is_exact(problem, best) or repeats >= (6 if misfit else 2):
            break
        start = with_jumps_placed(problem, from_spectrum(problem, next(starts), waves), ())
        other = descend(problem, start, min(plan.steps, _STEPS_PER_RESTART))
        if _better(problem, best, other) is other:
            best = descend(problem, other.values, plan.steps) if other.stop is Stop.STEP_LIMIT else other
            misfit, repeats = _is_misfit(problem, best), 0
            if plan.verbose:
                print(f"[fit] restart    mse {best.cost / problem.rows:.6g}")
        elif other.cost <= best.cost * (1 + 1e-6) < math.inf and not (misfit and best.singular):
            repeats += 1
    return best


def _choose(problem: Problem, plan: Plan, local: Solution, other: Solution) -> Minimum:
    """A sound minimum gives way to a lower one only if that is as near to every start that the caller chose."""
    if _better(problem, local, other) is local:
        return Minimum(local)
    strays = np.abs(other.values - plan.start) > np.abs(local.values - plan.start)
    is_same = other.cost > local.cost * (1 - 1e-4)
    if _is_sound(local) and strays[plan.given].any():
        return Minimum(local, rival=None if is_same else other)
    return Minimum(other, restarted=not is_same)


def _plainest(problem: Problem, solution: Solution, plan: Plan) -> Solution:
    """Of the constants that give this same fit, those with the lowest frequencies and the signs of the start."""
    starts, values = plan.start.tolist(), solution.values.tolist()
    if plan.restarts and any(
        slot not in plan.given or not abs(values[slot] - starts[slot]) < abs(starts[slot]) * 0.9
        for slot in problem.tape.periodic
    ):
        solution = _without_aliases(problem, solution, plan)
    for slot, start in enumerate(starts):
        if start >= 0 > solution.values[slot] and slot not in problem.tape.linear:
            solution = _with_sign_turned(problem, solution, slot)
    return solution


def _without_aliases(problem: Problem, solution: Solution, plan: Plan) -> Solution:
    for wave in waves_in(problem, solution.values):
        is_wanted = wave.rate in plan.given and wave.spacing(plan.start) > math.pi
        if wave.spacing(solution.values) > math.pi and not is_wanted:
            slower = descend(problem, from_spectrum(problem, solution.values, [wave], slower=True), plan.steps)
            allowed = solution.cost * (1 + _ALIAS_EVIDENCE / max(problem.rows - problem.tape.count, 1))
            if slower.cost <= allowed or _is_exact(problem, slower):
                solution = slower
    return solution


def _with_sign_turned(problem: Problem, solution: Solution, slot: int) -> Solution:
    """The constant made positive if the curve stays the same. The amplitudes, and a phase, may turn with it."""
    few = problem if problem.rows <= _SAMPLE_ROWS or problem.correlated else problem.sample(_SAMPLE_ROWS)
    # With the present curve as the target, the same curve leaves no residual.
    curve = replace(few, target=np.zeros(few.rows), weights=None).residuals(solution.values)
    same = replace(few, target=curve, weights=None, loss="linear")
    phases = [wave.phase for wave in waves_in(few, solution.values) if wave.rate == slot and wave.phase is not None]
    for partner in (slot, *phases):
        turned = solution.values.copy()
        turned[[slot, partner]] *= -1
        turned = np.copysign(turned, with_best_amplitudes(same, turned))
        if not (same.cost(turned) <= 1e-24 * curve.dot(curve) and np.array_equal(problem.clip(turned), turned)):
            continue
        # A sample can miss all that the constant does.
        if few is problem or math.isclose(problem.cost(turned), problem.cost(solution.values), rel_tol=1e-9):
            return solution._replace(values=turned)
    return solution


def minimize_robustly(problem: Problem, plan: Plan) -> tuple[Problem, Minimum]:
    """Minimize a robust loss whose scale is not known, by setting it from the residuals until it settles."""
    best = minimize(replace(problem, loss="linear"), plan)
    floor = 1e-12 * (float(np.median(np.abs(_weighted_target(problem)))) or 1.0)
    for _ in range(30):
        if best.solution.stop is Stop.NOT_FINITE:
            break
        scale = max(_noise_scale(problem, best.solution.values), floor)
        if abs(scale - problem.loss_scale) > 0.01 * scale:
            problem = replace(problem, loss_scale=scale)
            best = Minimum(descend(problem, best.solution.values, plan.steps, plan.verbose), best.restarted)
            continue
        # Outliers may have dragged the plain fit into another valley than the right one.
        other = minimize(problem, plan._replace(verbose=False))
        if _better(problem, best.solution, other.solution) is best.solution:
            return problem, best._replace(rival=other.rival if not best.restarted else None)
        best = other
    return problem, best


def _noise_scale(problem: Problem, values: Array) -> float:
    """Twice the standard deviation of normal noise, estimated from the median so as to ignore outliers."""
    return 2 * 1.4826 * float(np.median(np.abs(problem.residuals(values))))


def _weighted_target(problem: Problem) -> Array:
    if problem.weights is None:
        return problem.target
    return problem.weights @ problem.target if problem.correlated else problem.weights * problem.target


def _is_sound(solution: Solution) -> bool:
    return solution.stop is Stop.CONVERGED and not solution.singular


def _is_exact(problem: Problem, solution: Solution) -> bool:
    target = _weighted_target(problem)
    return solution.cost <= 1e-26 * float(target.dot(target))


def _better(problem: Problem, first: Solution, second: Solution) -> Solution:
    """`first`, unless `second` is clearly lower: of equal minima, keep the one from the caller's start."""
    return second if second.cost < first.cost * (1 - 1e-7) and not _is_exact(problem, first) else first


def _is_misfit(problem: Problem, solution: Solution) -> bool:
    """Whether the fit explains almost nothing, or leaves a sizeable pattern along one of the inputs."""
    target = _weighted_target(problem)
    centred = target - np.add.reduce(target) / problem.rows
    variation = float(centred.dot(centred))
    if solution.cost <= 0.002 * variation:
        return False
    if not solution.cost <= 0.9 * variation:
        return True
    residuals = problem.residuals(solution.values)
    threshold = min(3 / math.sqrt(problem.rows), 0.3) * residuals.dot(residuals)
    for column in problem.tape.columns:
        ordered = residuals[problem.inputs[:, column].argsort()]
        if ordered[1:].dot(ordered[:-1]) > threshold:
            return True
    return False
