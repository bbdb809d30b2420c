"""Join the texts of operands into that of an operation, with just the brackets that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from .operators import OPERATORS, PRECEDENCE

# Text repeats a shared subtree at each use, so 100 nodes can spell out to more than any memory holds.
MAX_CHARACTERS = 10_000_000


@dataclass
class Piece:
    """Text that puts itself in brackets when a template asks for something that binds more tightly."""

    text: str
    notation: str  # "display", "text", "python" or "latex", as in the operator table
    precedence: str = "atom"

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS:
            raise ValueError(f"the tree is longer than {MAX_CHARACTERS:,} characters as text; save it as JSON")

    def __format__(self, needed: str) -> str:
        if needed and PRECEDENCE[self.precedence] < PRECEDENCE[needed]:
            return rf"\left({self.text}\right)" if self.notation == "latex" else f"({self.text})"
        return self.text


def numeral(text: str, notation: str) -> Piece:
    return Piece(text, notation, "product" if text.startswith("-") or r"\times" in text else "atom")


def operation(op: str, operands: Sequence[Piece]) -> Piece:
    first, *rest = operands
    row, notation = OPERATORS[op], first.notation
    # a - (-b), never a - -b
    rest = [Piece(piece.text, notation, "sum") if piece.text.startswith("-") else piece for piece in rest]
    precedence = "atom" if notation == "display" else row.precedence
    return Piece(getattr(row, notation).format(first, *rest), notation, precedence)


def reference(name: str | None, keywords: Sequence[str], operands: Sequence[Piece]) -> Piece:
    """A tree that is used as an atom. Only the display shows that: by a primitive's name, or inside < >."""
    body, *arguments = operands
    if body.notation != "display":
        return body
    labels = [""] * (len(arguments) - len(keywords)) + [f"{word}=" for word in keywords]
    listed = ", ".join(label + piece.text for label, piece in zip(labels, arguments, strict=True))
    return Piece(f"<{body.text}>" if name is None else f"{name}({listed})", "display")
