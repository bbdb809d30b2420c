"""The operator table: the one place that holds each operator's value, derivative and spellings."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

# How tightly a piece of text binds, loosest first.
PRECEDENCE = {"sum": 1, "product": 2, "power": 3, "atom": 4}


@dataclass(frozen=True)
class Operator:
    """One row of the table.

    `function` is called like a ufunc: the operands, then optionally an array to write into.

    `derivatives` holds the chain rule for each operand, as a formula in the operands `a` and `b`, the
    operator's own value `y`, and `g`, the derivative of the whole tree with respect to `y`.

    `display`, `text`, `python` and `latex` are format strings. `{0:product}` is the first operand, in
    brackets unless it binds at least as tightly as a product. `precedence` is that of the result.
    """

    function: Callable[..., Any]
    derivatives: tuple[str, ...]
    display: str
    text: str
    python: str
    latex: str
    sympy: Callable[..., Any]
    precedence: str = "atom"
    aliases: tuple[str, ...] = ()
    partial: bool = False  # it has no value on some range of its first operand

    @property
    def arity(self) -> int:
        return len(self.derivatives)


def _infix(
    function: np.ufunc, derivatives: tuple[str, str], text: str, latex: str, precedence: str, sympy: Any
) -> Operator:
    symbol = text.split()[1]
    return Operator(function, derivatives, f"({{0}} {symbol} {{1}})", text, text, latex, sympy, precedence)


def _call(
    name: str, derivative: str, *, text: str = "", latex: str = "", sympy: str = "", partial: bool = False
) -> Operator:
    """A function of one operand, spelled as numpy spells it unless a notation has a name of its own."""
    return Operator(
        function=getattr(np, name),
        derivatives=(derivative,),
        display=name + "({0})",
        text=(text or name) + "({0})",
        python=f"np.{name}({{0}})",
        latex=latex or rf"\{text or name}\left({{0}}\right)",
        sympy=lambda module, a: getattr(module, sympy or name)(a),
        aliases=(text, sympy.lower()),
        partial=partial,
    )


def _extreme(name: str, function: np.ufunc, lead: str) -> Operator:
    """`min` or `max`. `lead` is at least zero where the first operand is the result."""
    return Operator(
        function=lambda a, b, out=None: function(a, b, out=out),
        derivatives=(f"g*step({lead})", f"g*(1 - step({lead}))"),
        display=name + "({0},{1})",
        text=name + "({0}, {1})",
        python=f"np.{function.__name__}({{0}}, {{1}})",
        latex=rf"\{name}\left({{0}}, {{1}}\right)",
        sympy=lambda module, a, b: getattr(module, name.title())(a, b),
        aliases=(function.__name__,),
    )


def _erf(a: Any, out: Any = None) -> Any:
    return np.positive(np.vectorize(math.erf, otypes=[float])(a), out)  # numpy has no erf


def _eml(a: Any, b: Any, out: Any = None) -> Any:
    return np.subtract(np.exp(a), np.log(np.abs(b)), out)


OPERATORS: dict[str, Operator] = {
    "add": _infix(np.add, ("g", "g"), "{0} + {1:product}", "{0} + {1:product}", "sum", lambda _, a, b: a + b),
    "sub": _infix(np.subtract, ("g", "-g"), "{0} - {1:product}", "{0} - {1:product}", "sum", lambda _, a, b: a - b),
    "mul": _infix(
        np.multiply,
        ("g*b", "g*a"),
        "{0:product} * {1:power}",
        r"{0:product} \cdot {1:power}",
        "product",
        lambda _, a, b: a * b,
    ),
    "div": _infix(
        np.divide,
        ("g/b", "-(g/b*y)"),
        "{0:product} / {1:power}",
        r"\frac{{{0}}}{{{1}}}",
        "product",
        lambda _, a, b: a / b,
    ),
    "power": Operator(
        function=np.power,
        derivatives=("g*b*a^(b - 1)", "g*y*log(a)"),
        display="({0:atom} ^ {1})",
        text="{0:atom}^{1:atom}",
        python="{0:atom}**{1:atom}",
        latex="{0:atom}^{{{1}}}",
        sympy=lambda _, a, b: a**b,
        precedence="power",
        aliases=("pow",),
        partial=True,
    ),
    "neg": Operator(
        function=np.negative,
        derivatives=("-g",),
        display="(-{0:atom})",
        text="-{0:atom}",  # -(x^2), since spreadsheets and mathematics disagree about -x^2
        python="-{0:power}",
        latex="-{0:power}",
        sympy=lambda _, a: -a,
        precedence="product",
    ),
    "eml": Operator(
        function=_eml,
        derivatives=("g*exp(a)", "-g/b"),
        display="eml({0},{1})",
        text="exp({0}) - ln(abs({1}))",
        python="np.exp({0}) - np.log(np.abs({1}))",
        latex=r"\exp\left({0}\right) - \ln\left|{1}\right|",
        sympy=lambda module, a, b: module.exp(a) - module.log(module.Abs(b)),
        precedence="sum",
    ),
    "exp": _call("exp", "g*y"),
    "log": _call("log", "g/a", text="ln", partial=True),
    "sqrt": _call("sqrt", "0.5*g/y", latex=r"\sqrt{{{0}}}", partial=True),
    "sin": _call("sin", "g*cos(a)"),
    "cos": _call("cos", "-g*sin(a)"),
    "tanh": _call("tanh", "g*(1 - y*y)"),
    "arctan": _call("arctan", "g/(1 + a*a)", sympy="atan"),
    "arcsin": _call("arcsin", "g/sqrt(1 - a*a)", sympy="asin", partial=True),
    "abs": _call("abs", "g*(a/y)", latex=r"\left|{0}\right|", sympy="Abs"),
    "log10": replace(
        _call("log10", "g/(a*log(10))", latex=r"\log_{{10}}\left({0}\right)", partial=True),
        sympy=lambda module, a: module.log(a, 10),
    ),
    "log2": replace(
        _call("log2", "g/(a*log(2))", latex=r"\log_{{2}}\left({0}\right)", partial=True),
        sympy=lambda module, a: module.log(a, 2),
    ),
    "tan": _call("tan", "g*(1 + y*y)"),
    "sinh": _call("sinh", "g*cosh(a)"),
    "cosh": _call("cosh", "g*sinh(a)"),
    "arccos": _call("arccos", "-g/sqrt(1 - a*a)", sympy="acos", partial=True),
    "erf": Operator(
        function=_erf,
        derivatives=("g*(2/sqrt(pi))*exp(-(a*a))",),
        display="erf({0})",
        text="erf({0})",
        python="np.vectorize(__import__('math').erf)({0})",
        latex=r"\operatorname{{erf}}\left({0}\right)",
        sympy=lambda module, a: module.erf(a),
    ),
    "min": _extreme("min", np.minimum, "b - a"),
    "max": _extreme("max", np.maximum, "a - b"),
    # These two derivatives are zero. They mention `y` so that the constants inside do not pass for linear ones.
    "sign": _call("sign", "0*y", latex=r"\operatorname{{sgn}}\left({0}\right)"),
    "step": Operator(
        function=lambda a, out=None: np.heaviside(a, 1.0, out),
        derivatives=("0*y",),
        display="step({0})",
        text="step({0})",
        python="np.sign(np.sign({0}) + 1)",
        latex=r"\theta\left({0}\right)",
        sympy=lambda module, a: module.Heaviside(a, 1),
        aliases=("heaviside",),
    ),
}
