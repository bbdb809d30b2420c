"""Functions that build trees. Wherever they take a tree, a plain number counts as a fixed number."""

from numbers import Integral

from .nodes import Node, apply, as_node, finite


def var(i: int) -> Node:
    """Column `i` of the input."""
    if not isinstance(i, Integral) or i < 0:
        raise ValueError(f"a variable is a column number from 0 up, not {i!r}")
    return Node("var", index=int(i))


def const(v: float, name: str | None = None) -> Node:
    """A trainable constant that starts at `v`."""
    if name is not None and not (isinstance(name, str) and name.isidentifier()):
        raise ValueError(f"a constant's name must be one word, not {name!r}")
    return Node("const", value=finite(v), name=name)


def number(v: float) -> Node:
    """A number that training leaves alone."""
    return Node("number", value=finite(v))


def tree_ref(inner: Node) -> Node:
    """`inner` as an atom of another tree. It prints inside < > and trains with the rest."""
    return Node("ref", (as_node(inner),))


def eml(a: Node | float, b: Node | float) -> Node:
    """exp(a) − log|b|"""
    return apply("eml", a, b)


def add(a: Node | float, b: Node | float) -> Node:
    return apply("add", a, b)


def sub(a: Node | float, b: Node | float) -> Node:
    return apply("sub", a, b)


def mul(a: Node | float, b: Node | float) -> Node:
    return apply("mul", a, b)


def div(a: Node | float, b: Node | float) -> Node:
    return apply("div", a, b)


def power(a: Node | float, b: Node | float) -> Node:
    return apply("power", a, b)


def neg(a: Node | float) -> Node:
    return apply("neg", a)


def exp(a: Node | float) -> Node:
    return apply("exp", a)


def log(a: Node | float) -> Node:
    return apply("log", a)


def sqrt(a: Node | float) -> Node:
    return apply("sqrt", a)


def sin(a: Node | float) -> Node:
    return apply("sin", a)


def cos(a: Node | float) -> Node:
    return apply("cos", a)


def tanh(a: Node | float) -> Node:
    return apply("tanh", a)


def arctan(a: Node | float) -> Node:
    return apply("arctan", a)


def arcsin(a: Node | float) -> Node:
    return apply("arcsin", a)


def abs(a: Node | float) -> Node:
    return apply("abs", a)


def log10(a: Node | float) -> Node:
    return apply("log10", a)


def log2(a: Node | float) -> Node:
    return apply("log2", a)


def tan(a: Node | float) -> Node:
    return apply("tan", a)


def sinh(a: Node | float) -> Node:
    return apply("sinh", a)


def cosh(a: Node | float) -> Node:
    return apply("cosh", a)


def arccos(a: Node | float) -> Node:
    return apply("arccos", a)


def erf(a: Node | float) -> Node:
    return apply("erf", a)


def sign(a: Node | float) -> Node:
    return apply("sign", a)


def step(a: Node | float) -> Node:
    """0 below zero, and 1 from zero on."""
    return apply("step", a)


def min(a: Node | float, b: Node | float) -> Node:
    return apply("min", a, b)


def max(a: Node | float, b: Node | float) -> Node:
    return apply("max", a, b)
