"""Immutable trees and the ways to walk them. Nothing here recurses, so depth has no limit."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from numbers import Real
from typing import Any, TypeVar

from .notation import Piece, numeral, operation, reference

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Node:
    """One node of a tree. Nodes compare by identity, so a subtree used twice shares its constants.

    `op` is a key of `OPERATORS`, or one of:

    - "var": column `index` of the input;
    - "const": a trainable `value`. Constants with the same `name` are one constant;
    - "number": a fixed `value`;
    - "ref": its first child, used as an atom. A primitive is a "ref" with a `name`; its further children
      are the arguments that it prints, the last of them labelled by `keywords`.
    """

    op: str
    children: tuple[Node, ...] = ()
    value: float = 0.0
    index: int = 0
    name: str | None = None
    keywords: tuple[str, ...] = ()

    # Makes `np.float64(2) * node` defer to `__rmul__`.
    __array_ufunc__ = None

    def with_children(self, children: Iterable[Node]) -> Node:
        return Node(self.op, tuple(children), self.value, self.index, self.name, self.keywords)

    def __add__(self, other: Node | float) -> Node:
        return apply("add", self, other)

    def __radd__(self, other: float) -> Node:
        return apply("add", other, self)

    def __sub__(self, other: Node | float) -> Node:
        return apply("sub", self, other)

    def __rsub__(self, other: float) -> Node:
        return apply("sub", other, self)

    def __mul__(self, other: Node | float) -> Node:
        return apply("mul", self, other)

    def __rmul__(self, other: float) -> Node:
        return apply("mul", other, self)

    def __truediv__(self, other: Node | float) -> Node:
        return apply("div", self, other)

    def __rtruediv__(self, other: float) -> Node:
        return apply("div", other, self)

    def __pow__(self, other: Node | float) -> Node:
        return apply("power", self, other)

    def __rpow__(self, other: float) -> Node:
        return apply("power", other, self)

    def __neg__(self) -> Node:
        return apply("neg", self)

    def __pos__(self) -> Node:
        return self

    def __abs__(self) -> Node:
        return apply("abs", self)

    def __repr__(self) -> str:
        """The structure as it was built, with four digits of each constant."""
        return spell(self, "display", lambda node: f"x{node.index}" if node.op == "var" else f"{node.value:.4g}")

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.children:
            return Node, (self.op, (), self.value, self.index, self.name)
        # Flat, since pickle recurses. Leaves stay objects, so trees pickled together still share them.
        position = {node: place for place, node in enumerate(walk(self))}
        rows = [
            (node.with_children(()) if node.children else node, [position[child] for child in node.children])
            for node in position
        ]
        return link, (rows,)


class TreeList(tuple[Node, ...]):
    """A bundle of k scalar trees with a k-dimensional output."""

    def __new__(cls, trees: Iterable[Node]) -> TreeList:
        bundle = super().__new__(cls, map(as_node, trees))
        if not bundle:
            raise ValueError("a TreeList needs at least one tree")
        return bundle

    def __repr__(self) -> str:
        return "\n".join(f"z[{index}] = {tree}" for index, tree in enumerate(self))


def finite(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"a number in a tree must be finite, not {value}")
    return float(value)


def as_node(operand: Node | float) -> Node:
    """A plain Python number becomes a fixed number."""
    if isinstance(operand, Node):
        return operand
    if isinstance(operand, Real):
        return Node("number", value=finite(operand))
    raise TypeError(f"expected a tree or a number, not {type(operand).__name__}")


def apply(op: str, *operands: Node | float) -> Node:
    """The node for the operator that `OPERATORS` lists under `op`."""
    return Node(op, tuple(map(as_node, operands)))


def link(rows: Iterable[tuple[Node, Sequence[int]]]) -> Node:
    """Build a tree from childless nodes and the positions of their children. The root comes last."""
    nodes: list[Node] = []
    for node, children in rows:
        nodes.append(node.with_children(nodes[place] for place in children) if children else node)
    return nodes[-1]


def walk(trees: Node | Sequence[Node]) -> list[Node]:
    """Every distinct node once: children before their parent, left to right."""
    if not isinstance(trees, (Node, tuple, list)):
        raise TypeError(f"expected a tree, not {type(trees).__name__}; parse() makes one from text")
    done: dict[Node, None] = {}
    opened = set()
    pending: list[Node] = [trees] if isinstance(trees, Node) else list(trees)[::-1]
    while pending:
        node = pending[-1]
        if node.children and node not in opened:
            opened.add(node)
            pending += node.children[::-1]
        else:
            done[pending.pop()] = None
    return list(done)


def fold(tree: Node, visit: Callable[[Node, list[Value]], Value]) -> Value:
    """Call `visit(node, results of its children)` from the leaves up, and return the root's result."""
    nodes = walk(tree)
    uses = Counter(child for node in nodes for child in node.children)
    results: dict[Node, Value] = {}
    for node in nodes:
        results[node] = visit(node, [results[child] for child in node.children])
        for child in node.children:
            uses[child] -= 1
            if not uses[child]:
                del results[child]  # results can be whole columns of data
    return results[tree]


def spell(tree: Node, notation: str, spell_leaf: Callable[[Node], str]) -> str:
    """The tree in one of the notations of the operator table."""

    def visit(node: Node, operands: list[Piece]) -> Piece:
        if operands:
            return reference(node.name, node.keywords, operands) if node.op == "ref" else operation(node.op, operands)
        return (Piece if node.op == "var" else numeral)(spell_leaf(node), notation)

    return fold(tree, visit).text


def replace_leaves(nodes: Iterable[Node], replacements: Mapping[Node, Node]) -> dict[Node, Node]:
    """Map each of the walked `nodes` to its copy, in which `replacements` stand in for leaves."""
    copies = dict(replacements)
    for node in nodes:
        if node.children:
            copies[node] = node.with_children([copies[child] for child in node.children])
        elif node not in copies:
            copies[node] = node
    return copies


def substitute(tree: Node, variables: Sequence[Node] | Mapping[int, Node]) -> Node:
    """A copy of `tree` with `variables[i]` wherever it read column i."""
    nodes = walk(tree)
    return replace_leaves(nodes, {node: variables[node.index] for node in nodes if node.op == "var"})[tree]


def used_columns(trees: Node | Sequence[Node]) -> list[int]:
    return sorted({node.index for node in walk(trees) if node.op == "var"})


def name_constants(nodes: Iterable[Node]) -> tuple[dict[Node, str], dict[str, float]]:
    """Each constant node's name, and each name's value. Unnamed constants are called c0, c1, …"""
    leaves = [node for node in nodes if node.op == "const"]
    taken = {node.name for node in leaves}
    spare = (name for number in count() if (name := f"c{number}") not in taken)
    names = {node: node.name or next(spare) for node in leaves}
    values: dict[str, float] = {}
    for node, name in names.items():
        if values.setdefault(name, node.value) != node.value:
            raise ValueError(f"the constant {name!r} has two values, {values[name]} and {node.value}")
    return names, values


def constants(tree: Node | Sequence[Node]) -> dict[str, float]:
    """The trainable constants by name, in reading order. Unnamed ones are called c0, c1, …"""
    return name_constants(walk(tree))[1]


def trainable_count(tree: Node | Sequence[Node]) -> int:
    """The number of trainable constants. One that is used twice counts once."""
    return len(constants(tree))


def check_names(given: Iterable[str], known: Mapping[str, Any]) -> None:
    for name in given:
        if name not in known:
            raise ValueError(f"the formula has no constant {name!r}; it has {', '.join(known) or 'none'}")


def set_constants(nodes: Iterable[Node], names: Mapping[Node, str], values: Mapping[str, float]) -> dict[Node, Node]:
    """Map each of the walked `nodes` to its copy with new values."""
    leaves = {node: Node("const", (), values[name], 0, node.name) for node, name in names.items() if name in values}
    return replace_leaves(nodes, leaves)


def with_constants(tree: Node, values: Mapping[str, float]) -> Node:
    """A copy of `tree` with new values for the named constants."""
    nodes = walk(tree)
    names, known = name_constants(nodes)
    check_names(values, known)
    return set_constants(nodes, names, {name: finite(value) for name, value in values.items()})[tree]
