"""Named building blocks for encoders. Each has its own trainable constants and prints by name."""

from collections.abc import Callable

from .builders import const, eml, exp, var
from .nodes import Node, as_node


def _primitive(name: str, build: Callable[..., Node], *operands: Node, **starts: float) -> Node:
    arguments = (*map(as_node, operands), *map(const, starts.values()))
    return Node("ref", (build(*arguments), *arguments), name=name, keywords=tuple(starts))


def linear(i: int, scale: float = 1.0, offset: float = 0.0) -> Node:
    """scale·xᵢ + offset"""
    return _primitive("linear", lambda x, a, b: a * x + b, var(i), scale=scale, offset=offset)


def sigmoid(i: int, scale: float = 1.0) -> Node:
    """1 / (1 + exp(−scale·xᵢ))"""
    return _primitive("sigmoid", lambda x, a: 1 / (1 + exp(-a * x)), var(i), scale=scale)


def interact(i: int, j: int, scale: float = 1.0) -> Node:
    """scale·xᵢ·xⱼ"""
    return _primitive("interact", lambda x, z, a: a * x * z, var(i), var(j), scale=scale)


def saturate(i: int, scale: float = 1.0, offset: float = 1.0) -> Node:
    """eml(scale·xᵢ, offset), which is shaped like softplus."""
    return _primitive("saturate", lambda x, a, b: eml(a * x, b), var(i), scale=scale, offset=offset)


def thresh_pos(i: int, scale: float = 1.0) -> Node:
    """exp(scale·xᵢ), which is large only where xᵢ is positive."""
    return _primitive("thresh_pos", lambda x, a: exp(a * x), var(i), scale=scale)


def combine_add(a: Node, b: Node, w: float = 1.0) -> Node:
    """a + w·b, with w trainable."""
    return _primitive("combine_add", lambda first, second, weight: first + weight * second, a, b, w=w)


def combine_mul(a: Node, b: Node) -> Node:
    """a·b"""
    return _primitive("combine_mul", Node.__mul__, a, b)


def combine_plain(a: Node, b: Node) -> Node:
    """a + b"""
    return _primitive("combine_plain", Node.__add__, a, b)
