"""Trees of nothing but `eml`, the variables and 1, found by meeting in the middle.

Such trees are too irregular for regression, but few enough to list: y = exp(a) - log|b| is solved for all
pairs of listed subtrees a and b at the cost of one sort.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..builders import eml, number, var
from ..evaluation import predict
from ..nodes import Node, fold
from ..operators import OPERATORS
from .forms import ONE, Form, call, scale, variable
from .sample import Candidate, Sample

_MOST_SUBTREES = 200_000
_DEPTH = 4
_ROWS = 8
_LEAF_COST = 4.0  # so that exp(x) is simpler than eml(x, 1), but exp(x) - ln(y) is not simpler than eml(x, y)
_CHECKED_PAIRS = 4096


def closest_trees(sample: Sample, columns: Sequence[int]) -> Iterator[Candidate]:
    """For each depth from 1 up, the tree that comes closest to the target."""
    # Rounding hides the logarithm beside a huge exponential, so match on the rows where y is least.
    order = np.argsort(np.abs(sample.target))
    rows = order[np.linspace(0, 0.7 * (sample.rows - 1), _ROWS).astype(int)]
    target = sample.target[rows]
    weights = 1 / (1 + np.abs(target))
    leaves = [number(1), *map(var, columns)]
    values = np.vstack([np.ones(_ROWS), sample.inputs[np.ix_(rows, columns)].T])
    children = np.zeros((len(leaves), 2), dtype=int)
    sizes = np.ones(len(leaves))

    def build(index: int) -> Node:
        return leaves[index] if index < len(leaves) else eml(*map(build, children[index]))

    for depth in range(1, _DEPTH + 1):
        exponentials, logarithms = np.exp(values) * weights, (np.log(np.abs(values)) + target) * weights
        keys, wanted = exponentials.sum(axis=1), logarithms.sum(axis=1)
        ranking = np.argsort(keys)
        above = np.searchsorted(keys[ranking], wanted)
        left = ranking[np.clip(np.concatenate([above - 1, above]), 0, len(keys) - 1)]
        right = np.tile(np.arange(len(keys)), 2)
        near = np.argsort(np.abs(keys[left] - wanted[right]))[:_CHECKED_PAIRS]
        left, right = left[near], right[near]
        misses = np.abs(exponentials[left] - logarithms[right]).max(axis=1)
        candidates = []
        for best in np.lexsort((sizes[left] + sizes[right], np.maximum(misses, 1e-11)))[:4]:
            tree = eml(build(left[best]), build(right[best]))
            loss, row_weights = sample.score(predict(tree, sample.inputs))
            if math.isfinite(loss):
                cost = _LEAF_COST * (sizes[left[best]] + sizes[right[best]])
                candidates.append(Candidate(_to_form(tree), loss, row_weights, cost, tree))
        yield from sorted(candidates, key=lambda candidate: candidate.length(sample.rows))[:1]

        if depth == _DEPTH or len(values) ** 2 > _MOST_SUBTREES:
            return
        pairs = np.indices((len(values), len(values))).reshape(2, -1).T
        pairs = pairs[np.argsort(sizes[pairs].sum(axis=1), kind="stable")]
        grown = np.vstack([values, OPERATORS["eml"].function(values[pairs[:, 0]], values[pairs[:, 1]])])
        # Of equal subtrees the first is kept, so earlier ones keep their places.
        totals = np.arcsinh(grown).sum(axis=1)
        kept = np.sort(np.unique(totals.round(13), return_index=True)[1])
        kept = np.union1d(np.arange(len(values)), kept[np.isfinite(totals[kept])])
        values, children = grown[kept], np.vstack([children, pairs])[kept]
        sizes = np.concatenate([sizes, sizes[pairs].sum(axis=1)])[kept]


def _to_form(tree: Node) -> Form:
    def visit(node: Node, operands: list[Form]) -> Form:
        if not operands:
            return variable(node.index) if node.op == "var" else ONE
        return call("exp", operands[0]) + scale(call("log", call("abs", operands[1])), -1.0)

    return fold(tree, visit)
