"""Find the calculations in a reply and check them with Python's own parser. It shares no code with the reader."""

import ast
import operator
import re
from collections.abc import Iterator
from fractions import Fraction

NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_ANNOUNCER = r"=|≈|\bequals?|\bis(?: equal to)?|\bgives(?: us| you)?"
_RESULT = re.compile(rf"(?:{_ANNOUNCER})[ *]*(?:\\boxed\{{)?\\?[$€£]?(-?\\?[$€£]?{NUMBER})")
# What would make a right number read as another.
_SPOILER = re.compile(
    r"[.,/]?\d|[½¼¾²³]|e-?\d| ?(?:%|\\%|percent\b)| ?[-+*/×÷^x] ?[$(]?\d| \d| ?[Rr] ?\d"
    r"|,? (?:with a )?remainder(?: of)? [1-9]| (?:cents?|hundred|thousand|million|billion|dozen)\b"
    r"| (?:times|plus|minus|divided by) +[$(]?[\d½¼¾]"
)
_REWRITES = [
    (r"\bDividing (\S+) by (\S+)", r"((\1)/(\2))"),
    (r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"\\text\{([^{}]*)\}", r" \1 "),
    (r"\\(?:times|cdot)|×|·|\b(?:times|multiplied by)\b|(?<=[\d\w)] )x(?= [\d$(])|(?<=\d)x(?=\d)", "*"),
    (r"\\div|÷|\bdivided by\b", "/"),
    (r"\bplus\b", "+"),
    (r"\bminus\b|−|–", "-"),
    (r"\^|\bto the power of\b", "**"),
    (r"\bsquared\b|²", "**2"),
    (r"(?<=\d),(?=\d{3})|\\left|\\right|\\[(\[]|[$€£\\]", ""),
    (r"([\d.]+) ?(?:%|percent) of\b", r"(\1/100)*"),
    (r"([\d.]+) ?%", r"(\1/100)"),
    (r"(?<=[\d)]) ?/[A-Za-z]+|(?<=[A-Za-z])/[A-Za-z]+|\([A-Za-z' ]+\)", " "),
    (r"(?<=[\d)])(?: +[A-Za-z']+){1,4} *(?=[-+*/)]|$)", " "),  # units
]
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


def _evaluate(node: ast.expr, source: str) -> Fraction:
    if isinstance(node, ast.Constant):
        return Fraction(source[node.col_offset : node.end_col_offset])
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_evaluate(node.operand, source)
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        left, right = _evaluate(node.left, source), _evaluate(node.right, source)
        if not isinstance(node.op, ast.Pow) or abs(right) <= 1000:
            return Fraction(_OPERATORS[type(node.op)](left, right))
    raise ValueError(source)


def value_before(text: str) -> Fraction | None:
    """The value of the calculation that `text` ends with, or None if this checker cannot tell."""
    line = re.sub(r"^\s*(?:[-*] |\d+[.)] )|(?<![\d)] )\*\*(?! )|\*\*$", "", text.rsplit("\n", 1)[-1]).strip()
    for pattern, replacement in _REWRITES:
        line = re.sub(pattern, replacement, line)
    source = re.findall(r"[-+*/()\d. ]*$", line)[0].lstrip(". ").strip()
    while source.startswith("(") and source.count("(") > source.count(")"):
        source = source[1:].strip()
    follows_a_variable = re.search(r"(?:\b[b-zB-Z]|\^) ?$", line[: line.rfind(source)]) and source[:1] in "+-*/("
    try:
        tree = ast.parse(source, mode="eval").body
        return _evaluate(tree, source) if isinstance(tree, ast.BinOp) and not follows_a_variable else None
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None


def agrees(written: str, value: Fraction) -> bool:
    """Whether `written` is `value`, to the decimals that it shows."""
    digits = re.sub(r"[^-\d.]", "", written)
    return abs(Fraction(digits) - value) <= Fraction(1, 2 * 10 ** len(digits.partition(".")[2]))


def is_spoiled(following: str) -> bool:
    """Whether the text after a number changes what it says."""
    return _SPOILER.match(re.sub(r"^\.0+(?!\d)", "", following)) is not None


def stated_results(reply: str) -> Iterator[tuple[int, str, Fraction]]:
    """For each `calculation = number` in the reply: where the number ends, its text, and the true value."""
    for match in _RESULT.finditer(reply):
        value = value_before(reply[: match.start()])
        if value is not None:
            yield match.end(), match[1], value
