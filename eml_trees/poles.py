"""Find where a formula has a pole or no value between the rows of its data, by interval arithmetic."""

import math
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush
from itertools import product

import numpy as np

from .arrays import Array
from .evaluation import predict
from .nodes import Node, walk
from .operators import OPERATORS

_MOST_ROWS = 256
_MOST_HALVINGS = 400
_CORNERS = 48
_HUGE = 10.0  # times the range of the target
_RESOLUTION = 1e-7
_APPROACH = np.array([1e-2, 1e-4, 1e-6])  # distances from a suspect point; like the above, shares of a leg


@np.errstate(all="ignore")
def find_pole(tree: Node, rows: Array) -> Array | None:
    """A point between the `rows` at which the tree grows without bound or has no value, if there is one.

    The search follows one path through the rows. With a single input, that is the whole range of the data.
    """
    nodes = walk(tree)
    if not any(map(_can_fail, nodes)):
        return None
    columns = sorted({node.index for node in nodes if node.op == "var"})
    if _largest(nodes, {column: (rows[:, column].min(), rows[:, column].max()) for column in columns}) < math.inf:
        return None

    order = np.argsort(rows[:, columns[0]]) if columns else np.arange(len(rows))
    path = rows[order[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)]]
    ways = np.diff(path, axis=0)
    # Stretches of the path that may hold a pole, short ones with a large value in their middle first.
    # Without the lead of short ones, a formula with thousands of poles would be halved everywhere and finished nowhere.
    suspects: list[tuple[float, int, float, float]] = []

    def examine(leg: int, low: float, high: float) -> None:
        start, middle, end = (path[leg] + np.outer([low, (low + high) / 2, high], ways[leg])).tolist()
        if _largest(nodes, {column: sorted((start[column], end[column])) for column in columns}) == math.inf:
            size = _largest(nodes, {column: [middle[column]] * 2 for column in columns})
            heappush(suspects, (-size / (high - low), leg, low, high))

    for leg in range(len(ways)):
        examine(leg, 0.0, 1.0)
    for _ in range(_MOST_HALVINGS):
        if not suspects:
            break
        _, leg, low, high = heappop(suspects)
        middle = (low + high) / 2
        if high - low > _RESOLUTION:
            examine(leg, low, middle)
            examine(leg, middle, high)
        elif _diverges(tree, point := path[leg] + middle * ways[leg], ways[leg], middle):
            return point
    return None


@np.errstate(all="ignore")
def is_wild(tree: Node, rows: Array, target: Array) -> bool:
    """Whether the tree has a pole or a huge value where the columns' extremes combine, as a new row's may.

    A new row may also lie a little outside the others, so each range grows by a mean gap, though not past zero.
    """
    low, high, gap = rows.min(axis=0), rows.max(axis=0), np.ptp(rows, axis=0) / len(rows)
    low = np.where(low < 0, low - gap, np.maximum(low - gap, low / 2))
    high = np.where(high > 0, high + gap, np.minimum(high + gap, high / 2))
    is_low = np.random.default_rng(0).random((_CORNERS, rows.shape[1])) < 0.5
    corners = np.unique(np.where(is_low, low, high), axis=0)
    reach = np.abs(predict(tree, corners) - target.mean()).max()
    return not reach <= _HUGE * np.ptp(target) or find_pole(tree, corners) is not None


def _can_fail(node: Node) -> bool:
    """A quick screen, which spares most fits the rest."""
    if node.op == "div":
        return node.children[1].op not in ("const", "number")
    if node.op == "power":
        exponent = node.children[1]
        return exponent.op != "number" or exponent.value < 0 or not exponent.value.is_integer()
    return node.op in ("eml", "tan") or (node.op in OPERATORS and OPERATORS[node.op].partial)


def _largest(nodes: Sequence[Node], box: Mapping[int, Sequence[float]]) -> float:
    """A bound on the size of the walked tree in the box; infinite if it may lack a value. A wide box overstates it."""
    # Each operator is monotonic on either side of zero, so its extremes lie at these few values of its operands.
    turns: dict[Node, Sequence[float]] = {}
    for node in nodes:
        if node.op in ("const", "number"):
            turns[node] = (node.value,)
            continue
        if node.op == "var":
            low, high = box[node.index]
        elif node.op == "ref":
            low, high = min(turns[node.children[0]]), max(turns[node.children[0]])
        else:
            operands = [turns[child] for child in node.children]
            function = OPERATORS[node.op].function
            values = [float(function(*corner)) for corner in product(*operands)]
            if node.op in ("sin", "cos", "tan"):
                values += _crests(node.op, min(operands[0]), max(operands[0]))
            if any(map(math.isnan, values)):
                return math.inf
            low, high = min(values), max(values)
        turns[node] = (low, -0.0, 0.0, high) if low < 0 < high else (low, high)
    return max(map(abs, turns[nodes[-1]]))


def _crests(op: str, low: float, high: float) -> list[float]:
    """The extremes that a periodic function passes between two angles."""
    if not math.isfinite(high - low):
        return [math.nan]
    first, last = (angle / math.pi - 0.5 * (op != "cos") for angle in (low, high))
    passed = range(math.ceil(first), min(math.floor(last), math.ceil(first) + 1) + 1)
    if op == "tan":
        return [-math.inf, math.inf] if passed else []
    return [-1.0 if half_turns % 2 else 1.0 for half_turns in passed]


def _diverges(tree: Node, point: Array, way: Array, place: float) -> bool:
    """Whether the tree fails to settle on the way to `point`, as 1/x and log(x) do at 0 and sin(x)/x does not."""
    for side in (-1, 1):
        if 0 <= place + side * _APPROACH[0] <= 1:
            far, near, nearest = predict(tree, point + side * _APPROACH[:, None] * way)
            if not abs(nearest - near) <= max(abs(near - far) / 2, 1e-3 * abs(far)) < math.inf:
                return True
    return False
