"""Read a formula against a table's header: which of its names are columns, and which are constants."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from unicodedata import normalize

from .builders import var
from .nodes import Node, substitute, used_columns
from .parsing import free_names, parse_with
from .storage import Formula


def parse_against(text: str, columns: Sequence[str] | None, starts: Mapping[str, float], target: str = "") -> Node:
    """Parse a formula in which every name that is no column is a constant, starting at 1 by default.

    A name in `starts` is a constant even if a column is called so. A name that looks like a misspelt column
    is refused, since fitting it as a constant would give a wrong answer with no sign of trouble.
    """
    variables = None
    if columns is not None:
        # A column that is hidden by a constant keeps its place under a name that no formula can hold.
        taken = {*columns, *starts}
        variables = [f"\0{name}" if name in starts else _as_written(name, text, taken) for name in columns]
    unknown = [name for name in free_names(text, variables) if name not in starts]
    tree = parse_with(text, variables, dict.fromkeys(unknown, 1.0) | dict(starts))
    used = used_columns(tree)
    folded = ["" if name == target else name.casefold() for name in variables or ()]
    recased = [name for name in unknown if name.casefold() in folded]
    if variables and not used and len(recased) == 1 == folded.count(recased[0].casefold()):
        # The formula needs an input, and one name alone could be it, but for its letter case.
        variables[folded.index(recased[0].casefold())] = recased[0]
        return parse_against(text, variables, starts, target)
    unused = {folded[index]: name for index, name in enumerate(variables or ()) if index not in used}
    for name in unknown:
        similar = get_close_matches(name.casefold(), unused, n=1, cutoff=0.75)
        similar = similar or [key for key in unused if key.partition("(")[0].strip() == name.casefold()]
        if similar:
            raise ValueError(
                f"there is no column {name!r}: write {unused[similar[0]]!r} for that column, "
                f"or give {name} a starting value if it is a constant"
            )
    if unknown and not used:
        listed = "x0, x1, …" if columns is None else ", ".join(map(repr, columns))
        raise ValueError(f"none of {', '.join(map(repr, unknown))} is a column; the columns are {listed}")
    return tree


def formula_for(text: str, columns: Sequence[str], target: str, starts: Mapping[str, float]) -> Formula:
    """The formula for `target`, whose inputs are the other columns that it reads, in the table's order."""
    left, equals, right = text.partition("=")
    if equals and left.strip(" `").casefold() == target.casefold():
        text = " " * len(left + equals) + right  # errors still point at the right character
    formula = with_used_inputs(parse_against(text, columns, starts, target), columns, target)
    if target in formula.inputs:
        raise ValueError(
            f"the formula reads its own target {target!r}; give {target} a starting value if it is a constant"
        )
    return formula


def with_used_inputs(tree: Node, columns: Sequence[str], target: str) -> Formula:
    """The tree over `columns` as a formula of just those that it reads."""
    inputs = {index: columns[index] for index in used_columns(tree)}
    tree = substitute(tree, {index: var(place) for place, index in enumerate(inputs)})
    return Formula(tree, tuple(inputs.values()), target)


def _as_written(column: str, text: str, taken: set[str]) -> str:
    """The header as the formula spells it. Case is ignored, except in short names: T and t are two things."""
    name = rf"(?<!\w){re.escape(normalize('NFKC', column))}(?!\w)"
    spellings = set(re.findall(name, text, re.IGNORECASE)) if len(column) > 2 else set()
    return spellings.pop() if len(spellings) == 1 and spellings.isdisjoint(taken) else column
