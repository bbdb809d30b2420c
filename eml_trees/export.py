"""Trees as text, Python, LaTeX and SymPy. The spellings themselves are in the operator table."""

import keyword
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .nodes import Node, fold, used_columns
from .operators import OPERATORS, PRECEDENCE

# Text repeats a shared subtree at each use, so 100 nodes can spell out to more than any memory holds.
MAX_CHARACTERS = 10_000_000

_LATEX_ESCAPES = str.maketrans(
    {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {character: "\\" + character for character in "#$%&_{}"}
)


@dataclass
class _Piece:
    """Text that puts itself in brackets when a template asks for something that binds more tightly."""

    text: str
    precedence: str = "atom"
    brackets: tuple[str, str] = ("(", ")")

    def __format__(self, needed: str) -> str:
        if needed and PRECEDENCE[self.precedence] < PRECEDENCE[needed]:
            return self.text.join(self.brackets)
        return self.text


def _spell(tree: Node, notation: str, spell_leaf: Callable[[Node], str]) -> str:
    brackets = (r"\left(", r"\right)") if notation == "latex" else ("(", ")")

    def visit(node: Node, operands: list[_Piece]) -> _Piece:
        if not operands:
            text = spell_leaf(node)
            compound = node.op != "var" and (text.startswith("-") or r"\times" in text)
            return _Piece(text, "product" if compound else "atom", brackets)
        if sum(len(operand.text) for operand in operands) > MAX_CHARACTERS:
            raise ValueError(f"the tree is longer than {MAX_CHARACTERS:,} characters as text; save it as JSON")
        if node.op == "ref":
            return _Piece(_display_ref(node, operands)) if notation == "display" else operands[0]
        row = OPERATORS[node.op]
        if operands[1:] and operands[1].text.startswith("-"):
            operands[1] = _Piece(operands[1].text, "sum", brackets)  # a - (-b), never a - -b
        precedence = "atom" if notation == "display" else row.precedence
        return _Piece(getattr(row, notation).format(*operands), precedence, brackets)

    return fold(tree, visit).text


def _display_ref(node: Node, operands: list[_Piece]) -> str:
    body, *arguments = (operand.text for operand in operands)
    if node.name is None:
        return f"<{body}>"
    labels = [""] * (len(arguments) - len(node.keywords)) + [f"{word}=" for word in node.keywords]
    return f"{node.name}({', '.join(label + text for label, text in zip(labels, arguments, strict=True))})"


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


def display(tree: Node) -> str:
    """What `print` shows: the structure as it was built, with four digits of each constant."""
    return _spell(tree, "display", lambda node: f"x{node.index}" if node.op == "var" else f"{node.value:.4g}")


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

    return _spell(tree, "text", spell_leaf)


def to_python(tree: Node, variables: Sequence[str] | None = None) -> str:
    """A Python expression over `np` and the variables, at full precision."""
    columns = _column_names(tree, variables)
    for column in columns.values():
        if not column.isidentifier() or keyword.iskeyword(column) or column == "np":
            raise ValueError(f"{column!r} cannot be a Python variable; pass other names, or none for x0, x1, …")
    return _spell(tree, "python", lambda node: columns[node.index] if node.op == "var" else repr(node.value))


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

    return _spell(tree, "latex", spell_leaf)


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
