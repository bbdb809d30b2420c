"""A picture of a fit and its residuals. This module needs matplotlib."""

import numpy as np

from .arrays import Array
from .evaluation import predict, r2_score
from .nodes import used_columns
from .storage import Formula

try:
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install 'arb-lm[plot]'") from error

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "eps", "tiff")
_CROWDED = 2000  # rows


def plot_fit(formula: Formula, X: Array, y: Array, sigma: Array | None = None) -> Figure:
    """The data and the curve, above the residuals. With several inputs, y is drawn against its prediction."""
    figure = Figure(figsize=(7, 5.5), dpi=150, layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    predicted = predict(formula.tree, X)
    columns = used_columns(formula.tree)
    if len(columns) == 1 or X.shape[1] == 1:
        column = columns[0] if columns else 0
        across, label = X[:, column], formula.inputs[column]
        grid = np.linspace(across.min(), across.max(), 1000)
        with np.errstate(all="ignore"):  # a gap in the domain shows as a gap in the curve
            curve = predict(formula.tree, np.repeat(grid[:, None], X.shape[1], axis=1))
    else:
        across, label = predicted, f"predicted {formula.target}"
        grid = curve = np.array([predicted.min(), predicted.max()])

    crowded = len(y) > _CROWDED
    for axes, heights in ((top, y), (bottom, y - predicted)):
        axes.plot(across, heights, ".", markersize=1 if crowded else 5, rasterized=crowded, label="data")
        if sigma is not None and not crowded:
            axes.errorbar(across, heights, sigma, fmt="none", linewidth=0.7)
    top.set_ylim(top.get_ylim())  # so that a pole between two points cannot flatten the data
    top.plot(grid, curve, color="C1", label=f"fit, R² = {r2_score(formula.tree, X, y):.6g}")
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    top.set_ylabel(formula.target, parse_math=False)
    bottom.axhline(0, color="C1")
    bottom.set_xlabel(label, parse_math=False)
    bottom.set_ylabel("residual")
    return figure
