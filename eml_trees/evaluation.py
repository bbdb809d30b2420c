"""The value of a tree: exactly the formula that is exported, with no numerical guards."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_data, as_inputs, is_masked, masked_rows
from .nodes import Node, TreeList, fold, used_columns
from .operators import OPERATORS

# Intermediate columns of this length stay in the processor's cache.
_CHUNK_ROWS = 32_768


def _evaluate(tree: Node, inputs: Array) -> Any:
    def visit(node: Node, operands: list[Any]) -> Any:
        if operands:
            return operands[0] if node.op == "ref" else OPERATORS[node.op].function(*operands)
        return inputs[:, node.index] if node.op == "var" else node.value

    return fold(tree, visit)


def predict(tree: Node | TreeList, X: ArrayLike) -> Array:
    """The tree's value in each row of `X`. Outside its domain that is NaN, with numpy's usual warning."""
    columns = used_columns(tree)
    if not isinstance(tree, Node):
        return (np.ma if is_masked(X) else np).column_stack([predict(component, X) for component in tree])
    if is_masked(X):
        inputs, hidden = as_inputs(np.ma.filled(X, 1), columns), masked_rows(X, columns)
        masked = np.ma.masked_array(np.full(len(inputs), np.nan), hidden)
        masked[~hidden] = predict(tree, inputs[~hidden])
        return masked
    inputs = as_inputs(X, columns)
    values = np.empty(len(inputs))
    for start in range(0, len(inputs), _CHUNK_ROWS):
        values[start : start + _CHUNK_ROWS] = _evaluate(tree, inputs[start : start + _CHUNK_ROWS])
    return values


def r2_score(tree: Node, X: ArrayLike, y: ArrayLike) -> float:
    """The coefficient of determination. For a constant `y` it is 1 if the tree matches it, else 0."""
    if isinstance(tree, TreeList):
        raise TypeError("r2_score takes one tree, not a TreeList")
    inputs, target, _ = as_data(X, y, used_columns(tree))
    predicted = predict(tree, inputs)
    if target.min() == target.max():
        return float(np.allclose(predicted, target, rtol=1e-12, atol=0))
    return float(1 - np.mean((predicted - target) ** 2) / target.var())
