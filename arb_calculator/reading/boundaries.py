"""Whether the text before a calculation is a boundary that the language knows."""

import re
from functools import cache, lru_cache

from arb_calculator.expressions import Refusal

from .grammar import unaccounted
from .language import Boundary, Language, classes_of, words
from .markup import CLOSES, FILL, OPENS

NEAR_CHARS = 100
_MOST_TOKENS = 10

_TOKEN = re.compile(
    r"\n\s*\n|\n|\.{2,}|[-*_=]{3,}|#{2,}|i\.e\.|[-=]>|<<|[-=!<>+*/:]=|\\(?:begin|end)(?=\{)|\\[A-Za-z]+|\\[][()]|\$\$"
    r"|(?<=[0-9]) :|[0-9]+(?:[.,][0-9]+)*|/?[^\W\d](?:\w|['/-](?=[a-z]))*|(?<![^ \n])\(|(?<=\S)\(+|\S"
)
_DROPPED = re.compile(rf"{FILL}|\*\*|(?<=\\begin)\{{[a-z*]+\}}")
_SYMBOL_CLASSES = {
    "start": words("^ ⏎ ¶"),
    "break": words("⏎ ¶"),
    "equals": words(r"= ≈ \approx"),
    ",": words(", ，"),
    "stop": words(". ? 。"),
    "operator": words(r"+ - – * / × ÷ ^^ · x \times \cdot \div \ ±"),
    "open": words("( [ { (_"),
    "close": words(rf") ] }} % $ \) \] {CLOSES} \" ”"),
    "formula": words(rf"{OPENS} \[ $$ \begin"),
    "arrow": words(r"→ ⇒ ∴ => -> \Rightarrow \Longrightarrow \implies \therefore \quad \qquad"),
    "relation": words(r"< > ≤ ≥ \le \leq \ge \geq"),
    "remark": words("("),
    "quote": words(">"),
    "cell": words("|"),
}
_SHAPES = {"number": "[0-9].*", "letter": r"[^\W\d]|\\[a-z]+", "ruler": "[-*_=]{3,}", "heading": "#{2,}"}
# These may touch the calculation. Anything else could be one word with it, as in "a1+2" and "x[2+3]".
_MAY_TOUCH = words(rf"^ ⏎ ¶ = ≈ \approx : , ， 。 ( << → ⇒ ∴ {OPENS}")


@lru_cache(maxsize=8192)
def _classes(token: str, language: Language) -> frozenset[str]:
    symbols = {name for name, members in _SYMBOL_CLASSES.items() if token in members}
    shapes = {name for name, shape in _SHAPES.items() if not symbols and re.fullmatch(shape, token)}
    # A pattern may also name a token itself, unless a class has that name.
    itself = {token.lower()}.difference(_SYMBOL_CLASSES, _SHAPES, language.classes, language.shapes, ["plain"])
    return classes_of(token, language) | symbols | shapes | itself


@cache
def _patterns(language: Language) -> list[tuple[Boundary, list[tuple[frozenset[str], bool]]]]:
    """Each pattern from its last element to its first: the classes, and whether a token must have none of them."""

    def element(text: str) -> tuple[frozenset[str], bool]:
        negated = text != "!" and text[0] == "!"
        return frozenset(text[negated:].split("|")), negated

    return [
        (boundary, [element(text) for text in reversed(pattern.split())])
        for boundary in language.boundaries
        for pattern in boundary.patterns
    ]


def _name(token: re.Match[str]) -> str:
    if token[0][0] == "\n":
        return "⏎" if token[0] == "\n" else "¶"
    is_call = token[0][0] == "(" and token.start() > 0 and token.string[token.start() - 1] not in " \n"
    return "(_" if is_call else {"^": "^^", "⏎": "?!", "¶": "?!"}.get(token[0], token[0])


def _check_clause(tokens: list[str], classes: list[frozenset[str]]) -> None:
    """Words do not end a sum that is still open, as in "10 + the remaining 5 - 2". Both lists run backwards."""
    for token, has, earlier in zip(tokens, classes, classes[1:], strict=False):
        if not has.isdisjoint(("operator", "joining")) and "start" not in earlier:
            raise unaccounted(token)
        if has.isdisjoint(("word", "reserved", "number", "%", "$")) or not has.isdisjoint(("copula", "discourse")):
            return


def boundary_before(before: str, language: Language, signed: bool, subject: bool) -> Boundary:
    """The first rule that lets a calculation start after `before`. Raises a Refusal if there is none."""
    near = _DROPPED.sub("", before[-NEAR_CHARS:])
    tokens = ["^" if len(before) <= NEAR_CHARS else "…", *map(_name, list(_TOKEN.finditer(near))[-_MOST_TOKENS:])]
    if len(tokens) > _MOST_TOKENS:
        tokens[0] = "…"
    if not near.endswith(" ") and tokens[-1] not in _MAY_TOUCH:
        raise unaccounted(tokens[-1])
    classes = [_classes(token, language) for token in reversed(tokens)]
    _check_clause(tokens[::-1], classes)
    refusal = unaccounted({"⏎": "the line above", "¶": "the line above"}.get(tokens[-1], tokens[-1]))
    for boundary, pattern in _patterns(language):
        if pattern[0][0].isdisjoint(classes[0]) or len(pattern) > len(classes):
            continue
        if any(wanted.isdisjoint(has) != negated for (wanted, negated), has in zip(pattern, classes, strict=False)):
            continue
        if signed and not boundary.signed:
            refusal = Refusal("the minus sign may subtract from what comes before it")
        elif subject and not boundary.subject:
            refusal = Refusal("the sentence may be about more than the calculation")
        else:
            return boundary
    raise refusal
