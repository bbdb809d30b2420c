"""Text to tree, by the shunting-yard algorithm. No text is ever run as code."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise
from typing import NamedTuple

from .builders import const, number, var
from .nodes import Node, apply, check_names, constants
from .operators import OPERATORS, PRECEDENCE

FUNCTIONS = {alias: op for op, row in OPERATORS.items() for alias in (op, *row.aliases) if alias}
_INFIX = {"+": "add", "-": "sub", "*": "mul", "/": "div", "^": "power"}
_CHAINED = ("min", "max")  # these take any number of arguments from two up
_LOOKALIKES = {"**": "^", "−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "[": "(", "]": ")"}
_SUPERSCRIPTS = {"²": "2", "³": "3"}
_TOKEN = r"""
    (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | `(?P<quoted>(?:[^`]|``)*)`
    | np\.vectorize\(__import__\('math'\)\.(?P<function>erf)\)(?=\()
    | (?:(?:np|numpy|math)\.)?(?P<name>[^\W\d²³][^\W²³]*)
    | (?P<symbol>\*\*|\S)
"""


class _Token(NamedTuple):
    kind: str  # "number", "name", "quoted", "function", "end", or the symbol itself
    text: str
    place: int


@dataclass
class _Bracket:
    token: _Token
    function: str | None
    arguments: int = 1


def parse(text: str, /, variables: Sequence[str] | None = None, **starts: float) -> Node:
    """Read a formula such as `parse("a*exp(-b*x0) + 1", a=2, b=0.5)`.

    Each keyword names a trainable constant and its starting value; numbers in the text are fixed. The
    input columns are x0, x1, … (x is x0), or else the names in `variables`, which may hold spaces and
    brackets and may be written between backticks.
    """
    return parse_with(text, variables, starts)


def parse_with(text: str, variables: Sequence[str] | None, starts: Mapping[str, float]) -> Node:
    """`parse`, with the starting values as a mapping."""
    columns = _number_columns(variables)
    for name in starts:
        if name in columns:
            raise ValueError(f"{name!r} is both a column and a constant")
    tokens = list(_tokenize(text, columns))
    leaves = {name: const(value, name) for name, value in starts.items()}
    tree = _Parser(text, columns, leaves).read(tokens)
    check_names(starts, constants(tree))
    return tree


def operator_named(name: str) -> str:
    """The key in `OPERATORS` for a function's name or a symbol."""
    if op := _INFIX.get(_LOOKALIKES.get(name, name)) or FUNCTIONS.get(str(name).lower()):
        return op
    raise ValueError(f"unknown operator {name!r}; choose from {' '.join([*_INFIX, *OPERATORS])}")


def free_names(text: str, variables: Sequence[str] | None = None) -> list[str]:
    """The names in a formula that are no column, function or known number: its constants."""
    columns = _number_columns(variables)
    return _free_names(list(_tokenize(text, columns)), columns)


def _free_names(tokens: list[_Token], columns: Mapping[str, int]) -> list[str]:
    names = (
        token.text
        for token, following in pairwise(tokens)
        if token.kind == "name" and _known_leaf(token, following, columns) is None
    )
    return list(dict.fromkeys(names))


def _number_columns(variables: Sequence[str] | None) -> dict[str, int]:
    if variables is None:
        return {}
    if not hasattr(variables, "__len__") or isinstance(variables, str):
        raise ValueError(f"variables must be a list of column names, not {variables!r}")
    columns = {name: index for index, name in enumerate(variables)}
    if len(columns) < len(variables):
        raise ValueError(f"two variables have the same name in {list(variables)}")
    return columns


def _known_leaf(token: _Token, following: _Token, columns: Mapping[str, int]) -> Node | None:
    if token.text in columns:
        return var(columns[token.text])
    if token.kind == "quoted":
        return None
    if not columns and re.fullmatch("x[0-9]*", token.text):
        return var(int(token.text[1:] or 0))
    if token.text in ("pi", "π"):
        return number(math.pi)
    if token.text == "e" and following.kind == "^":  # elsewhere e is as likely the constant after d
        return number(math.e)
    return None


def _tokenize(text: str, columns: Mapping[str, int]) -> Iterator[_Token]:
    # A header such as "Time (s)" may stand bare, unless it could also be arithmetic, as "a-b" or "2" could.
    headers = [name for name in columns if re.fullmatch(r"[^\W\d][^-+*/^,]*([(\[].*[)\]])?", name)]
    headers = [name for name in headers if not name.isidentifier() and name in text]
    bare = "|".join(re.escape(name) for name in sorted(headers, key=len, reverse=True)) or "(?!)"
    pattern = re.compile(rf"(?P<header>{bare})(?!\w) | {_TOKEN}", re.VERBOSE)
    opening = re.compile(r"\s*[(\[]")
    for match in pattern.finditer(text):
        kind = str(match.lastgroup)
        word = match[kind]
        if word in _SUPERSCRIPTS and kind == "symbol":
            yield _Token("^", word, match.start())
            kind, word = "number", _SUPERSCRIPTS[word]
        elif kind == "symbol":
            kind = _LOOKALIKES.get(word, word)
        elif kind in ("header", "quoted"):
            kind, word = "quoted", word.replace("``", "`")
        elif kind == "name" and opening.match(text, match.end()):
            kind = "function"
        yield _Token(kind, word, match.start())
    yield _Token("end", "", len(text))


class _Parser:
    def __init__(self, text: str, columns: Mapping[str, int], leaves: Mapping[str, Node]) -> None:
        self.text, self.columns, self.leaves = text, columns, leaves
        self.operands: list[Node] = []
        self.pending: list[str | _Bracket] = []

    def read(self, tokens: list[_Token]) -> Node:
        wants_operand = True
        for place, token in enumerate(tokens):
            if not wants_operand:
                wants_operand = self._after_operand(token)
            elif token.kind in ("number", "name", "quoted"):
                self.operands.append(self._leaf(token, tokens[place + 1]))
                wants_operand = False
            elif token.kind == "(":
                before = tokens[place - 1]
                function = self._function(before) if before.kind == "function" else None
                self.pending.append(_Bracket(before if function else token, function))
            elif token.kind == "-":
                self.pending.append("neg")
            elif token.kind not in ("+", "function"):
                raise self._error(token, "expected a number, a name or '('")
        return self.operands[0]

    def _after_operand(self, token: _Token) -> bool:
        """Take the token that follows an operand, and say whether another operand is now due."""
        if token.kind in _INFIX:
            op = _INFIX[token.kind]
            if op != "power":  # nothing binds tighter, and powers group from the right
                self._reduce(PRECEDENCE[OPERATORS[op].precedence])
            self.pending.append(op)
            return True
        if token.kind == "=":
            raise self._error(token, "write only the right-hand side, without '='")
        if token.kind not in (",", ")", "end"):
            raise self._error(token, f"expected an operator such as * before {token.text!r}")
        self._reduce(0)
        bracket = self.pending[-1] if self.pending else None
        if token.kind == ",":
            if not isinstance(bracket, _Bracket) or not bracket.function:
                raise self._error(token, "unexpected ','; write decimals with a point")
            bracket.arguments += 1
            return True
        if isinstance(bracket, _Bracket):
            if token.kind == "end":
                raise self._error(bracket.token, "this bracket is never closed")
            self._close(bracket)
        elif token.kind == ")":
            raise self._error(token, "this bracket was never opened")
        return False

    def _close(self, bracket: _Bracket) -> None:
        self.pending.pop()
        if bracket.function:
            arity = OPERATORS[bracket.function].arity
            if bracket.arguments != arity and not (bracket.function in _CHAINED and bracket.arguments > arity):
                problem = f"{bracket.token.text} takes {arity} argument(s), not {bracket.arguments}"
                raise self._error(bracket.token, problem)
            for _ in range(1 + bracket.arguments - arity):
                self._apply(bracket.function)

    def _reduce(self, precedence: int) -> None:
        while self.pending and isinstance(op := self.pending[-1], str):
            if PRECEDENCE[OPERATORS[op].precedence] < precedence:
                break
            self.pending.pop()
            self._apply(op)

    def _apply(self, op: str) -> None:
        arity = OPERATORS[op].arity
        self.operands[-arity:] = [apply(op, *self.operands[-arity:])]

    def _function(self, token: _Token) -> str:
        if token.text.lower() in FUNCTIONS:
            return FUNCTIONS[token.text.lower()]
        known = ", ".join(op for op, row in OPERATORS.items() if row.display.startswith(op))
        columns = f"; the columns are {', '.join(map(repr, self.columns))}" if self.columns else ""
        problem = f"unknown function {token.text!r} (a product needs *); the functions are {known}{columns}"
        raise self._error(token, problem)

    def _leaf(self, token: _Token, following: _Token) -> Node:
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                raise self._error(token, f"{token.text} is too large")
            return number(float(token.text))
        leaf = self.leaves.get(token.text) or _known_leaf(token, following, self.columns)
        if leaf is not None:
            return leaf
        if following.kind == "=":
            raise self._error(following, "write only the right-hand side, without '='")
        close = get_close_matches(token.text, [*self.columns, *self.leaves], n=1)
        columns = ", ".join(self.columns) or "x0, x1, …"
        hint = f"did you mean {close[0]!r}?" if close else f"the columns are {columns}"
        raise self._error(token, f"{token.text!r} is neither a column nor a constant with a value; {hint}")

    def _error(self, token: _Token, problem: str) -> ValueError:
        start = max(0, token.place - 40)
        excerpt = re.sub(r"\s", " ", self.text[start : token.place + 40])
        pointer = " " * (token.place - start) + "^"
        return ValueError(
            f"cannot read the formula at character {token.place + 1}: {problem}\n  {excerpt}\n  {pointer}"
        )
