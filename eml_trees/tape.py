"""Compile a tree's residual and exact Jacobian to a flat list of in-place numpy calls.

Derivatives come from one symbolic reverse pass over the rules in the operator table. Equal subexpressions
are computed once, and a tape is cached by the shape of its tree, whatever the constants' values.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .nodes import Node, walk
from .operators import OPERATORS
from .parsing import parse

# ("var", column), ("const", position), ("number", value), or an operator and the positions of its operands.
Step = tuple[Any, ...]

MAX_CONSTANTS = 1000  # the trainers hold a matrix of constants by constants
TARGET = -1  # the column number under which a tape reads y


def to_steps(nodes: Iterable[Node], names: Mapping[Node, str], free: Sequence[str]) -> tuple[Step, ...]:
    """The walked `nodes` as hashable steps. Constants that are not `free` become numbers."""
    slots = {name: slot for slot, name in enumerate(free)}
    position: dict[Node, int] = {}
    steps: list[Step] = []
    for node in nodes:
        position[node] = len(steps)
        if node.children:
            steps.append((node.op, *map(position.__getitem__, node.children)))
        elif node.op == "var":
            steps.append(("var", node.index))
        elif node.op == "const" and names[node] in slots:
            steps.append(("const", slots[names[node]]))
        else:
            steps.append(("number", node.value))
    return tuple(steps)


@cache
def _rule(formula: str) -> tuple[Step, ...]:
    return to_steps(walk(parse(formula, ("y", "g", "a", "b"))), {}, ())


class _Graph:
    """Distinct steps in the order of computing them. A term is a position in that order."""

    def __init__(self) -> None:
        self.terms: dict[Step, int] = {}
        self.steps: list[Step] = []
        self.constants: list[int] = []  # for each term, a bit mask of the constants that it depends on
        self.per_row: list[bool] = []
        self.one = self.add("number", 1.0)

    def add(self, op: str, *operands: Any) -> int:
        if op in ("add", "mul"):
            operands = tuple(sorted(operands))
        step = (op, *operands)
        if step in self.terms:
            return self.terms[step]
        constants, per_row = (1 << operands[0] if op == "const" else 0), op == "var"
        if op in OPERATORS:
            if (simpler := self._simplify(op, operands)) is not None:
                return simpler
            constants = self.constants[operands[0]] | self.constants[operands[-1]]
            per_row = self.per_row[operands[0]] or self.per_row[operands[-1]]
        self.terms[step] = len(self.steps)
        self.steps.append(step)
        self.constants.append(constants)
        self.per_row.append(per_row)
        return self.terms[step]

    def _simplify(self, op: str, operands: Sequence[int]) -> int | None:
        first, last = self.steps[operands[0]], self.steps[operands[-1]]
        if first[0] == last[0] == "number":
            value = OPERATORS[op].function(*(self.steps[term][1] for term in operands))
            return self.add("number", float(value))
        if op == "mul" and operands[0] == self.one:
            return operands[1]
        if op == "neg" and first[0] == "neg":
            return first[1]
        if op == "power" and last[0] == "number" and last[1] in (1, 2, 3, 4):
            product = operands[0]  # several times faster than pow, above all for negative bases
            for _ in range(int(last[1]) - 1):
                product = self.add("mul", product, operands[0])
            return product
        return None

    def insert(self, steps: Sequence[Step], variables: Sequence[int] = ()) -> int:
        """Add a formula, with the terms `variables` in place of its own if given, and return its term."""
        terms: list[int] = []
        for op, *operands in steps:
            if op in OPERATORS:
                terms.append(self.add(op, *[terms[place] for place in operands]))
            elif op == "ref":
                terms.append(terms[operands[0]])
            else:
                terms.append(variables[operands[0]] if variables and op == "var" else self.add(op, *operands))
        return terms[-1]

    def differentiate(self, root: int, count: int) -> list[int]:
        """The terms for the derivatives of `root` with respect to each of `count` constants."""
        adjoints = {root: self.one}
        for term in range(root, -1, -1):
            op, *operands = self.steps[term]
            if term not in adjoints or op not in OPERATORS:
                continue
            for operand, rule in zip(operands, OPERATORS[op].derivatives, strict=True):
                if self.constants[operand]:
                    share = self.insert(_rule(rule), (term, adjoints[term], *operands))
                    adjoints[operand] = self.add("add", adjoints[operand], share) if operand in adjoints else share
        zero = self.add("number", 0.0)
        return [adjoints.get(self.add("const", slot), zero) for slot in range(count)]


class Inner(NamedTuple):
    """A function's operand as a formula of its own, and the constants in it."""

    steps: tuple[Step, ...]
    constants: list[int]


class Tape:
    """Where each term is stored, and the calls that fill that storage.

    Storage is a matrix with one line per term that varies by row, followed by scalars. The matrix starts
    with the `count` derivatives and then the residual; the scalars start with the constants.
    """

    def __init__(self, steps: Sequence[Step], count: int) -> None:
        graph = _Graph()
        with np.errstate(all="ignore"):
            residual = graph.add("sub", graph.insert(steps), graph.add("var", TARGET))
            outputs = [*graph.differentiate(residual, count), residual]
        self.count = count
        self.linear = _jointly_linear([graph.constants[term] for term in outputs[:-1]])
        self.has_domain_edge = any(
            op in OPERATORS and OPERATORS[op].partial and graph.constants[operands[0]]
            for op, *operands in graph.steps[:residual]
        )

        def operands_of(ops: Collection[str]) -> list[Inner]:
            """For each set of constants that one of these functions holds, the innermost operand."""
            inside = [step[1] for step in graph.steps[:residual] if step[0] in ops and graph.per_row[step[1]]]
            return [
                Inner(tuple(graph.steps[: term + 1]), [slot for slot in range(count) if mask >> slot & 1])
                for mask, term in sorted({graph.constants[term]: term for term in inside[::-1]}.items())
                if mask
            ]

        # Descent alone finds neither a frequency nor the place of a jump.
        self.angles, self.jumps = operands_of(("sin", "cos")), operands_of(("sign", "step"))
        self.periodic = sorted({slot for angle in self.angles for slot in angle.constants})

        # An output that is a scalar, or the same term as another output, is copied to its own line.
        lines = [
            term if graph.per_row[term] and term not in outputs[place + 1 :] else ~place
            for place, term in enumerate(outputs)
        ]
        terms = range(len(graph.steps))
        lines = list(dict.fromkeys(lines + [term for term in terms if graph.per_row[term]]))
        scalars = [graph.add("const", slot) for slot in range(count)]
        scalars = list(dict.fromkeys(scalars + [term for term in terms if not graph.per_row[term]]))
        storage = {term: place for place, term in enumerate(lines + scalars)}
        self.lines = len(lines)
        self.scalars = np.array([step[1] if (step := graph.steps[term])[0] == "number" else 0.0 for term in scalars])
        self.inputs = {step[1]: storage[term] for step, term in graph.terms.items() if step[0] == "var"}
        self.columns = sorted(self.inputs.keys() - {TARGET})

        # Three stages: what depends on the data alone, the residual, and the derivatives.
        self.stages: tuple[list[tuple[Callable[..., Any], list[int]]], ...] = ([], [], [])
        for term, (op, *operands) in enumerate(graph.steps):
            if op in OPERATORS:
                stage = 0 if not graph.constants[term] else 1 if term <= residual else 2
                self.stages[stage].append((OPERATORS[op].function, [storage[t] for t in (*operands, term)]))
        for place, term in enumerate(outputs):
            if lines[place] != term:
                self.stages[2 if graph.constants[term] else 0].append((np.copyto, [place, storage[term]]))


def _jointly_linear(dependencies: Sequence[int]) -> list[int]:
    """Constants that one linear solve can set together: none of their derivatives depends on any of them."""
    chosen, mask = [], 0
    for slot, dependency in enumerate(dependencies):
        if not dependency & (mask | 1 << slot):
            chosen.append(slot)
            mask |= 1 << slot
    return chosen


@lru_cache(maxsize=256)
def compile_tape(steps: tuple[Step, ...], count: int) -> Tape:
    if count > MAX_CONSTANTS:
        raise ValueError(f"at most {MAX_CONSTANTS} constants can be trained together, not {count}")
    return Tape(steps, count)


class Workspace:
    """A tape bound to storage for a fixed number of rows, so that running it allocates nothing."""

    def __init__(self, tape: Tape, rows: int) -> None:
        matrix, scalars = np.empty((tape.lines, rows)), tape.scalars.copy()
        storage = [*matrix, *[scalars[place, ...] for place in range(len(scalars))]]
        self._prepare, self._residual, derivatives = (
            [(function, [storage[place] for place in places]) for function, places in stage] for stage in tape.stages
        )
        self._all = self._residual + derivatives
        self._inputs = [(column, storage[place]) for column, place in tape.inputs.items()]
        self._constants = scalars[: tape.count]
        self._block = matrix[: tape.count + 1]

    def load(self, inputs: Array, target: Array) -> None:
        for column, line in self._inputs:
            line[:] = target if column == TARGET else inputs[:, column]
        for function, arguments in self._prepare:
            function(*arguments)

    def run(self, values: Array, derivatives: bool = True) -> Array:
        """The derivatives and then the residual, as (constants + 1, rows). The next run overwrites them."""
        self._constants[:] = values
        for function, arguments in self._all if derivatives else self._residual:
            function(*arguments)
        return self._block if derivatives else self._block[-1:]
