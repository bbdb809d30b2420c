"""Formulas as versioned JSON: a flat list of nodes, with the names of the columns that they read."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .bands import Uncertainty
from .builders import const, number, var
from .nodes import Node, Value, check_names, constants, link, used_columns, walk
from .operators import OPERATORS

FORMAT = "eml_trees.formula"
GROUPS_FORMAT = "eml_trees.formulas_by_group"
VERSION = 1


@dataclass(frozen=True)
class Formula:
    """A tree with the names of its data: `var(i)` reads the column called `inputs[i]`."""

    tree: Node
    inputs: tuple[str, ...]
    target: str = "y"
    uncertainty: Uncertainty | None = None  # from the fit's report, for bands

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
        known = constants(self.tree)  # refuses a name with two values
        check_names(self.uncertainty.constants if self.uncertainty else (), known)


@dataclass(frozen=True)
class GroupedFormulas:
    """One formula for each label in the column `by`. All read the same inputs."""

    by: str
    formulas: Mapping[str, Formula]

    def __post_init__(self) -> None:
        if not isinstance(self.by, str) or len({(one.inputs, one.target) for one in self.formulas.values()}) != 1:
            raise ValueError("groups need the name of a column, and formulas with the same inputs and target")


def to_json(formula: Formula | GroupedFormulas | Node) -> str:
    """The formula at full precision. A bare tree's inputs are called x0, x1, …"""
    if isinstance(formula, GroupedFormulas):
        groups = {label: _write_formula(one) for label, one in formula.formulas.items()}
        document = {"format": GROUPS_FORMAT, "version": VERSION, "by": formula.by, "groups": groups}
    elif isinstance(formula, Formula):
        document = {"format": FORMAT, "version": VERSION} | _write_formula(formula)
    else:
        width = max(used_columns(formula), default=-1) + 1
        return to_json(Formula(formula, tuple(f"x{index}" for index in range(width))))
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def from_json(text: str | bytes) -> Formula:
    saved = _read_document(text)
    if isinstance(saved, GroupedFormulas):
        raise ValueError(f"it holds a formula for each {saved.by!r}, where one is needed; fit a single group")
    return saved


def save(formula: Formula | GroupedFormulas | Node, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    text = to_json(formula)
    with open(path, "w" if overwrite else "x", encoding="utf-8") as file:
        file.write(text)


def load(path: str | PathLike[str]) -> Formula:
    """Read a saved formula. Anything else, or a damaged one, raises a ValueError that names the file."""
    return _read_file(path, from_json)


def load_any(path: str | PathLike[str]) -> Formula | GroupedFormulas:
    """As `load`, but also reads the formulas of a fit by groups."""
    return _read_file(path, _read_document)


def _read_file(path: str | PathLike[str], read: Callable[[bytes], Value]) -> Value:
    try:
        return read(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_document(text: str | bytes) -> Formula | GroupedFormulas:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a saved formula: it is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") not in (FORMAT, GROUPS_FORMAT):
        raise ValueError(f'not a saved formula: it lacks "format": "{FORMAT}"')
    if document.get("version") != VERSION:
        raise ValueError(f"the formula has version {document.get('version')!r}; this release reads {VERSION}")
    try:
        if document["format"] == FORMAT:
            return _read_formula(document)
        formulas = {label: _read_formula(entry) for label, entry in dict(document["groups"]).items()}
        return GroupedFormulas(document["by"], formulas)
    except KeyError as error:
        raise ValueError(f"the formula is damaged: {error} is missing") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"the formula is damaged: {error}") from None


def _write_formula(formula: Formula) -> dict[str, Any]:
    position = {node: place for place, node in enumerate(walk(formula.tree))}
    nodes = [_write_node(node, position) for node in position]
    entry: dict[str, Any] = {"target": formula.target, "inputs": formula.inputs, "nodes": nodes}
    if formula.uncertainty:
        entry["uncertainty"] = asdict(formula.uncertainty) | {"root": formula.uncertainty.root.tolist()}
    return entry


def _read_formula(entry: dict[str, Any]) -> Formula:
    if not entry["nodes"] or not isinstance(entry["inputs"], list):
        raise ValueError("it needs a list of nodes and a list of inputs")
    tree = link(_read_node(node, place) for place, node in enumerate(entry["nodes"]))
    uncertainty = _read_uncertainty(entry["uncertainty"]) if "uncertainty" in entry else None
    return Formula(tree, tuple(entry["inputs"]), entry["target"], uncertainty)


def _read_uncertainty(entry: dict[str, Any]) -> Uncertainty:
    names, freedom = tuple(entry["constants"]), entry["degrees_of_freedom"]
    root, noise = np.array(entry["root"], dtype=float).reshape(len(names), len(names)), float(entry["noise"])
    if not (np.isfinite(root).all() and 0 <= noise < np.inf and (freedom is None or freedom >= 1)):
        raise ValueError("its uncertainty needs finite numbers and at least one degree of freedom")
    return Uncertainty(names, root, noise, bool(entry["weighted"]), freedom)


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
