"""Trees as text, Python, LaTeX and SymPy. The spellings themselves are in the operator table."""

import keyword
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from .nodes import Node, fold, spell, used_columns
from .operators import OPERATORS

_LATEX_ESCAPES = str.maketrans(
    {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {character: "\\" + character for character in "#$%&_{}"}
)


def _column_names(tree: Node, variables: Sequence[str] | None, default: str = "x{}") -> dict[int, str]:
    used = used_columns(tree)
    if variables is None:
        return {index: default.format(index) for index in used}
    if used and used[-1] >= len(variables):
        raise ValueError(f"the tree reads x{used[-1]}, but only {len(variables)} variable(s) are named")
    return {index: variables[index] for index in used}


def _shortest(value: float) -> str:
    """The shortest text that reads back as exactly this float."""
    return repr(value).removesuffix(".0")


def _is_pi(node: Node) -> bool:
    return node.op == "number" and node.value == math.pi


def to_text(
    tree: Node,
    variables: Sequence[str] | None = None,
    *,
    names: bool = False,
    format_number: Callable[[float], str] = _shortest,
) -> str:
    """Plain infix text with `^`, `ln` and `eml` written out, which `parse` reads back exactly.

    With `names`, named constants appear by name instead of by value.
    """
    columns = _column_names(tree, variables)

    def spell_leaf(node: Node) -> str:
        if node.op == "var":
            column = columns[node.index]
            return column if column.isidentifier() else f"`{column.replace('`', '``')}`"
        if _is_pi(node) and "pi" not in (() if variables is None else variables):
            return "pi"
        return node.name if names and node.name else format_number(node.value)

    return spell(tree, "text", spell_leaf)


def to_python(tree: Node, variables: Sequence[str] | None = None) -> str:
    """A Python expression over `np` and the variables, at full precision."""
    columns = _column_names(tree, variables)
    for column in columns.values():
        if not column.isidentifier() or keyword.iskeyword(column) or column == "np":
            raise ValueError(f"{column!r} cannot be a Python variable; pass other names, or none for x0, x1, …")
    return spell(tree, "python", lambda node: columns[node.index] if node.op == "var" else repr(node.value))


def to_latex(
    tree: Node,
    variables: Sequence[str] | None = None,
    *,
    names: bool = False,
    format_number: Callable[[float], str] = _shortest,
) -> str:
    """LaTeX for math mode. The options are those of `to_text`."""
    columns = _column_names(tree, variables)

    def spell_name(name: str) -> str:
        if match := re.fullmatch("([A-Za-z])([0-9]*)", name):
            return f"{match[1]}_{{{match[2]}}}" if match[2] else name
        return rf"\text{{{name.translate(_LATEX_ESCAPES)}}}"

    def spell_leaf(node: Node) -> str:
        if node.op == "var":
            return spell_name(columns[node.index])
        if names and node.name:
            return spell_name(node.name)
        digits, _, exponent = format_number(node.value).partition("e")
        return r"\pi" if _is_pi(node) else rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits

    return spell(tree, "latex", spell_leaf)


def to_sympy(tree: Node, variables: Sequence[str] | None = None) -> Any:
    """A SymPy expression in real symbols. SymPy is imported only here."""
    import sympy

    columns = _column_names(tree, variables)

    def visit(node: Node, operands: list[Any]) -> Any:
        if operands:
            return operands[0] if node.op == "ref" else OPERATORS[node.op].sympy(sympy, *operands)
        if node.op == "var":
            return sympy.Symbol(columns[node.index], real=True)
        if node.op == "number" and node.value.is_integer():
            return sympy.Integer(node.value)
        return sympy.pi if _is_pi(node) else sympy.Float(repr(node.value), 17)

    try:
        return fold(tree, visit)
    except RecursionError:
        raise ValueError("the tree is too deep for SymPy") from None
