"""The value of a tree: exactly the formula that is exported, with no numerical guards."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_inputs, as_target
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
    inputs = as_inputs(X, used_columns(tree))
    if not isinstance(tree, Node):
        return np.column_stack([predict(component, inputs) for component in tree])
    values = np.empty(len(inputs))
    for start in range(0, len(inputs), _CHUNK_ROWS):
        values[start : start + _CHUNK_ROWS] = _evaluate(tree, inputs[start : start + _CHUNK_ROWS])
    return values


def r2_score(tree: Node, X: ArrayLike, y: ArrayLike) -> float:
    """The coefficient of determination. For a constant `y` it is 1 if the tree matches it, else 0."""
    if isinstance(tree, TreeList):
        raise TypeError("r2_score takes one tree, not a TreeList")
    predicted = predict(tree, X)
    target = as_target(y, len(predicted))
    if target.min() == target.max():
        return float(np.allclose(predicted, target, rtol=1e-12, atol=0))
    return float(1 - np.mean((predicted - target) ** 2) / target.var())
