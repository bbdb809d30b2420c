"""Checks that turn what callers pass into float arrays, or say what is wrong with it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def as_floats(values: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("it holds complex numbers")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None


def check_finite(values: Array, name: str) -> None:
    good = np.isfinite(values)
    if np.count_nonzero(good) < good.size:
        place = np.argwhere(~good)[0]
        raise ValueError(f"{name} has {values[tuple(place)]} in row {place[0]} (counting from 0)")


def as_inputs(X: ArrayLike, columns: Sequence[int] | None = None, name: str = "X") -> Array:
    """`X` as (rows, columns), finite in the sorted `columns` or else in all. A 1-D array is one column."""
    inputs = as_floats(X, name)
    if inputs.ndim == 1:
        inputs = inputs[:, None]
    if inputs.ndim != 2:
        raise ValueError(f"{name} must have the shape (rows, columns), not {inputs.shape}")
    if columns and columns[-1] >= inputs.shape[1]:
        raise ValueError(f"the tree reads column x{columns[-1]}, but {name} has the shape {inputs.shape}")
    for column in range(inputs.shape[1]) if columns is None else columns:
        check_finite(inputs[:, column], f"column {column} of {name}")
    return inputs


def as_target(y: ArrayLike, rows: int, name: str = "y") -> Array:
    """`y` as one finite number per row. A column vector is flattened, so that it cannot broadcast."""
    target = as_floats(y, name)
    if target.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"X has {rows} rows, so {name} must have the shape ({rows},), not {target.shape}")
    if not rows:
        raise ValueError("the data has no rows")
    target = target.reshape(rows)
    check_finite(target, name)
    return target
