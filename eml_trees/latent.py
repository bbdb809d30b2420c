"""An encoder and a predictor trained together, with SIGReg to keep the latent from collapsing."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from .adam import DEFAULT_RATE, adam, is_milestone
from .arrays import Array, as_data, as_inputs
from .evaluation import predict
from .fitting import check_count, not_finite_error
from .nodes import Node, TreeList, name_constants, set_constants, substitute, used_columns, walk
from .problem import Problem
from .tape import compile_tape, to_steps

# SIGReg compares characteristic functions at these points, by the trapezoid rule under a Gaussian window.
_POINTS, _SPACING = np.linspace(0, 3, 17, retstep=True)
_NORMAL = np.exp(-(_POINTS**2) / 2)
_WEIGHTS = _SPACING * _NORMAL * np.r_[0.5, np.ones(15), 0.5]
_DIRECTIONS = 16


def encode(encoder: TreeList, X: ArrayLike) -> Array:
    """The latent, as (rows, k)."""
    return predict(TreeList(encoder), X)


def predict_ep(encoder: TreeList, predictor: Node, X: ArrayLike) -> Array:
    """The predictor's value on the encoder's latent."""
    return predict(_compose(TreeList(encoder), predictor), X)


def sigreg(Z: ArrayLike, M: int = _DIRECTIONS, seed: int | None = 0) -> float:
    """How far the rows of `Z` are from a standard normal, averaged over `M` random directions.

    This is LeJEPA's statistic without its factor of the batch size.
    """
    latent = as_inputs(Z, name="Z")
    if not latent.size or not check_count(M, "M"):
        raise ValueError(f"sigreg needs rows, columns and directions; got Z of shape {latent.shape} and M={M}")
    return sigreg_with_gradient(latent, M, np.random.default_rng(seed))[0]


def sigreg_with_gradient(latent: Array, count: int, rng: np.random.Generator) -> tuple[float, Array]:
    """SIGReg on `count` directions from `rng`, and its derivative in each entry of `latent`."""
    directions = rng.normal(size=(latent.shape[1], count))
    directions /= np.linalg.norm(directions, axis=0)
    # The points are evenly spaced, so each wave exp(itz) is the previous one times the first.
    first = np.exp(1j * _SPACING * (latent @ directions))  # (rows, directions)
    wave, slope, value = np.ones_like(first), np.zeros_like(first), 0.0
    for point, normal, weight in zip(_POINTS[1:], _NORMAL[1:], _WEIGHTS[1:], strict=True):
        wave *= first
        gap = wave.mean(axis=0) - normal
        value += weight * np.vdot(gap, gap).real
        slope += wave * (weight * point * gap.conj())
    return float(value / count), -2 * slope.imag @ directions.T / first.size


@np.errstate(all="ignore")
def fit_ep(
    encoder: TreeList,
    predictor: Node,
    X: ArrayLike,
    y: ArrayLike,
    steps: int = 600,
    lr: float = DEFAULT_RATE,
    lambd: float = 0.01,
    verbose: bool = False,
    *,
    seed: int = 0,
) -> tuple[TreeList, Node]:
    """Copies of both, trained by Adam on MSE(predictor(encoder(X)), y) + lambd · SIGReg(encoder(X))."""
    encoder, steps = TreeList(encoder), check_count(steps, "steps")
    if not 0 <= lambd < math.inf:
        raise ValueError(f"lambd must be a number from 0 up, not {lambd}")
    nodes = walk([*encoder, predictor])
    names, initial = name_constants(nodes)
    inputs, target, _ = as_data(X, y, used_columns(encoder))

    def pose(tree: Node, goal: Array) -> Problem:
        return Problem(compile_tape(to_steps(walk(tree), names, list(initial)), len(initial)), inputs, goal)

    whole = pose(_compose(encoder, predictor), target)
    components = [pose(tree, np.zeros_like(target)) for tree in encoder]
    rng = np.random.default_rng(seed)
    terms: dict[str, float] = {}

    def objective(values: Array) -> tuple[float, Array]:
        border = whole.gram(values)[-1] / whole.rows
        blocks = np.stack([component.block(values) for component in components], axis=-1)
        penalty, slopes = sigreg_with_gradient(blocks[-1], _DIRECTIONS, rng)  # (rows, k)
        terms.update(pred=border[-1], sigreg=penalty, total=border[-1] + lambd * penalty)
        return terms["total"], 2 * border[:-1] + lambd * np.tensordot(blocks[:-1], slopes)

    start, trained = np.array(list(initial.values())), None
    for step, values, _ in adam(objective, start, steps, lr):
        trained = values
        if verbose and is_milestone(step, steps):
            print(
                f"[fit_ep] step {step:4d}",
                *(f"{name} {value:.4f}" for name, value in terms.items()),
                sep="  ",
            )
    if trained is None:
        broken = (part for part in components if not math.isfinite(part.cost(start)))
        raise not_finite_error(next(broken, whole), start)
    copies = set_constants(nodes, names, dict(zip(initial, trained.tolist(), strict=True)))
    return TreeList(copies[tree] for tree in encoder), copies[predictor]


def _compose(encoder: TreeList, predictor: Node) -> Node:
    last = max(used_columns(predictor), default=-1)
    if last >= len(encoder):
        raise ValueError(f"the predictor reads latent {last}, but the encoder has only {len(encoder)} tree(s)")
    return substitute(predictor, encoder)
