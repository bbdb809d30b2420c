"""A picture of a fit and its residuals. This module needs matplotlib."""

from collections.abc import Mapping

import numpy as np

from .bands import predict_bands
from .evaluation import predict, r2_score
from .groups import Curve

try:
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install 'arb-lm[plot]'") from error

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "tiff")
_CROWDED = 2000  # rows
_MOST_LABELS = 24


def plot_fits(curves: Mapping[str, Curve]) -> Figure:
    """The data and curve of each group, above the residuals. With several inputs, y is drawn against its prediction."""
    figure = Figure(figsize=(7, 5.5), dpi=150, layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    formula = next(iter(curves.values())).formula
    has_one_input = len(formula.inputs) == 1
    crowded = sum(len(curve.y) for curve in curves.values()) > _CROWDED

    grids = []
    for number, (formula, X, y, sigma) in enumerate(curves.values()):
        predicted = predict(formula.tree, X)
        across = X[:, 0] if has_one_input else predicted
        grids.append(np.linspace(across.min(), across.max(), 1000))
        for axes, heights in ((top, y), (bottom, y - predicted)):
            axes.plot(across, heights, f"C{number % 10}.", markersize=1 if crowded else 5, rasterized=crowded)
            if sigma is not None and not crowded:
                axes.errorbar(across, heights, sigma, fmt="none", linewidth=0.7, color=f"C{number % 10}")
    low, high = top.get_ylim()

    for number, (label, (formula, X, y, _)) in enumerate(curves.items()):
        grid, colour = grids[number], f"C{number % 10 if label else 1}"
        with np.errstate(all="ignore"):  # a gap in the domain shows as a gap in the curve
            heights = predict(formula.tree, grid) if has_one_input else grid
        # A leading space keeps matplotlib from hiding a label that starts with an underscore.
        top.plot(grid, heights, color=colour, label=" " + (label or f"fit, R² = {r2_score(formula.tree, X, y):.6g}"))
        if has_one_input and formula.uncertainty:
            _, confidence, prediction = predict_bands(formula, grid)
            top.fill_between(grid, *confidence, color=colour, alpha=0.3, lw=0, label="95% confidence" * (not label))
            if prediction and not label:
                top.fill_between(grid, *prediction, color=colour, alpha=0.12, lw=0, label="95% prediction")
    # A pole between two points must not flatten the data.
    top.set_ylim(np.clip(top.get_ylim(), low - (high - low) / 2, high + (high - low) / 2).tolist())
    if len(curves) <= _MOST_LABELS:
        for text in top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=6, frameon=False).get_texts():
            text.set_parse_math(False)
    top.set_ylabel(formula.target, parse_math=False)
    bottom.axhline(0, color="gray")
    bottom.set_xlabel(formula.inputs[0] if has_one_input else f"predicted {formula.target}", parse_math=False)
    bottom.set_ylabel("residual")
    return figure
