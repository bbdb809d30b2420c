"""Checks that turn what callers pass into float arrays, or say what is wrong with it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def is_masked(values: object) -> bool:
    return hasattr(values, "_mask") and np.ma.is_masked(values)  # the first test spares the import of np.ma


def masked_rows(values: ArrayLike, columns: Sequence[int] | None = None) -> NDArray[np.bool_]:
    """Whether each row is masked in one of the `columns`, or else in any."""
    mask = np.ma.getmaskarray(np.ma.asarray(values))
    return np.logical_or.reduce(mask.reshape(len(mask), -1)[:, slice(None) if columns is None else columns], axis=1)


def as_floats(values: ArrayLike, name: str) -> Array:
    if is_masked(values):
        raise ValueError(f"{name} has masked values; leave their rows out")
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


def as_sigma(sigma: ArrayLike, rows: int) -> Array:
    """One positive standard deviation for each row."""
    errors = as_floats(sigma, "sigma")
    errors = as_target(np.full(rows, errors.item()) if errors.size == 1 else errors, rows, "sigma")
    if errors.min() <= 0:
        row = errors.argmin()
        raise ValueError(f"sigma must be positive, but is {errors[row]} in row {row} (counting from 0)")
    return errors


def as_data(
    X: ArrayLike, y: ArrayLike, columns: Sequence[int] | None = None, sigma: ArrayLike | None = None
) -> tuple[Array, Array, ArrayLike | None]:
    """Inputs, target and `sigma`, without the rows in which a masked array hides a value that is needed."""
    if not (is_masked(X) or is_masked(y) or is_masked(sigma)):
        inputs = as_inputs(X, columns)
        return inputs, as_target(y, len(inputs)), sigma
    inputs = as_inputs(np.ma.filled(X, 1), columns)
    target = as_target(np.ma.filled(y, 1), len(inputs))
    kept = ~(masked_rows(X, columns) | masked_rows(y))
    if sigma is not None and np.shape(sigma) == (len(kept), len(kept)):
        sigma = np.ma.asarray(sigma)[np.ix_(kept, kept)]
    elif sigma is not None and np.size(sigma) == len(kept):
        kept &= ~masked_rows(sigma)
        sigma = np.ma.getdata(sigma)[kept]
    if not kept.any():
        raise ValueError("every row of the data is masked")
    return inputs[kept], target[kept], sigma
