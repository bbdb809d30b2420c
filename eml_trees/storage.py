"""Formulas as versioned JSON: a flat list of nodes, with the names of the columns that they read."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from .builders import const, number, var
from .nodes import Node, constants, link, used_columns, walk
from .operators import OPERATORS

FORMAT = "eml_trees.formula"
VERSION = 1


@dataclass(frozen=True)
class Formula:
    """A tree with the names of its data: `var(i)` reads the column called `inputs[i]`."""

    tree: Node
    inputs: tuple[str, ...]
    target: str = "y"

    def __post_init__(self) -> None:
        if not isinstance(self.tree, Node):
            raise TypeError(f"a Formula holds one tree, not {type(self.tree).__name__}")
        if isinstance(self.inputs, str) or not all(isinstance(n, str) for n in (*self.inputs, self.target)):
            raise ValueError("inputs must be a list of column names, and target a name")
        object.__setattr__(self, "inputs", tuple(self.inputs))
        if len(set(self.inputs)) < len(self.inputs):
            raise ValueError(f"two inputs have the same name in {list(self.inputs)}")
        last = max(used_columns(self.tree), default=-1)
        if last >= len(self.inputs):
            raise ValueError(f"the tree reads x{last}, but only {len(self.inputs)} input(s) are named")
        constants(self.tree)  # refuses a name with two values


def to_json(formula: Formula | Node) -> str:
    """The formula at full precision. A bare tree's inputs are called x0, x1, …"""
    if not isinstance(formula, Formula):
        width = max(used_columns(formula), default=-1) + 1
        formula = Formula(formula, tuple(f"x{index}" for index in range(width)))
    position = {node: place for place, node in enumerate(walk(formula.tree))}
    nodes = [_write_node(node, position) for node in position]
    document = {"format": FORMAT, "version": VERSION, "target": formula.target, "inputs": formula.inputs}
    return json.dumps(document | {"nodes": nodes}, indent=1, allow_nan=False) + "\n"


def from_json(text: str | bytes) -> Formula:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a saved formula: it is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'not a saved formula: it lacks "format": "{FORMAT}"')
    if document.get("version") != VERSION:
        raise ValueError(f"the formula has version {document.get('version')!r}; this release reads {VERSION}")
    try:
        if not document["nodes"] or not isinstance(document["inputs"], list):
            raise ValueError("it needs a list of nodes and a list of inputs")
        tree = link(_read_node(entry, place) for place, entry in enumerate(document["nodes"]))
        return Formula(tree, tuple(document["inputs"]), document["target"])
    except KeyError as error:
        raise ValueError(f"the formula is damaged: {error} is missing") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"the formula is damaged: {error}") from None


def save(formula: Formula | Node, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    text = to_json(formula)
    with open(path, "w" if overwrite else "x", encoding="utf-8") as file:
        file.write(text)


def load(path: str | PathLike[str]) -> Formula:
    """Read a saved formula. Anything else, or a damaged one, raises a ValueError that names the file."""
    try:
        return from_json(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _write_node(node: Node, position: dict[Node, int]) -> dict[str, Any]:
    entry: dict[str, Any] = {"op": node.op}
    if node.children:
        entry["children"] = [position[child] for child in node.children]
    elif node.op == "var":
        entry["index"] = node.index
    else:
        entry["value"] = node.value
    return entry | {key: value for key in ("name", "keywords") if (value := getattr(node, key))}


def _read_node(entry: dict[str, Any], place: int) -> tuple[Node, list[int]]:
    op = entry["op"]
    if op == "var":
        return var(entry["index"]), []
    if op == "const":
        return const(entry["value"], entry.get("name")), []
    if op == "number":
        return number(entry["value"]), []
    children = entry.get("children", [])
    if not all(isinstance(child, int) and 0 <= child < place for child in children):
        raise ValueError(f"node {place} refers to a node that does not come before it")
    if op == "ref":
        name, keywords = entry.get("name"), tuple(entry.get("keywords", ()))
        if len(children) > len(keywords) and all(isinstance(word, str) for word in (name or "", *keywords)):
            return Node(op, name=name, keywords=keywords), children
    elif op in OPERATORS and len(children) == OPERATORS[op].arity:
        return Node(op), children
    raise ValueError(f"node {place} is no known operator: {op!r} with {len(children)} operand(s)")
