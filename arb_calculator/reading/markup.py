"""Markdown and LaTeX around a calculation. Markup turns into spaces, so places in the line stay the same."""

import re
from typing import NamedTuple

_LAYOUT = re.compile(
    r"\\(?:left|right|[bB]igg?[lr]?|displaystyle|q?quad|Rightarrow|implies|therefore)(?![A-Za-z])"
    r"|\\(?:begin|end)\{[a-z]{1,12}\*?\}|\\\\|\\[,;:! ()\[\]]|\$\$|`++|&(?= *+$)"
)
_WRAPPER = re.compile(r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm)|boxed|mbox) ?\{([^{}]*+)(\}|$)")
# Pandoc's rule: no space inside either dollar sign, and no digit after the second.
_MATH_SPAN = re.compile(r"(?<![\\0-9])\$(?! )((?:\\\$|[^$\n])++)(?<![ (+\-*/=])\$(?![0-9.]?[0-9])")
_DOLLAR = re.compile(r"(?<![\\0-9])\$")
_AMOUNT = re.compile(r" ?\.?[0-9][0-9.,]*+(?!\^)")
_LATEX = re.compile(r"\\(?:[(\[]|[a-z]{2})|\$\$|\^\{")
_BOLD = re.compile(r"(?<!\*)\*\*\*?(?!\*)")
_LIST_MARKER = re.compile(
    r"^ *+(?:[•·▪◦]|(?:\(?(?:[0-9]{1,2}|[a-zA-Z]|[ivx]{2,4})\)|[0-9]{1,3}\.)(?= ++[^-+*/x×÷^ ]| ++-[0-9]))"
)


class PlainLine(NamedTuple):
    text: str
    latex: bool


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _unwrap(match: re.Match[str]) -> str:
    return (" " * (match.start(1) - match.start()) + match[1]).ljust(len(match[0]))


def _without_bold(line: str) -> str:
    """Blank `**` where it opens or closes bold text, and keep it where it is a power."""
    bold = False
    for match in _BOLD.finditer(line):
        start, end = match.span()
        before, after = line[start - 1 : start] or " ", line[end : end + 1] or " "
        opens = before in " ([:" and after != " "
        closes = before != " " and not (before in "0123456789)" and after in "0123456789(")
        if closes if bold else opens:
            bold = not bold
            line = line[:start] + _blank(match) + line[end:]
    return line


def plain_line(line: str, earlier: str) -> PlainLine:
    """Take the markup out of a line. The text before it helps to tell a price from the start of LaTeX."""
    latex = bool(_LATEX.search(line) or _LATEX.search(earlier) or _MATH_SPAN.search(earlier))
    line = _LAYOUT.sub(_blank, _WRAPPER.sub(_unwrap, line))
    if "$" in line:
        line, spans = _MATH_SPAN.subn(_unwrap, line)
        signs = [match.start() for match in _DOLLAR.finditer(line)]
        latex = latex or spans > 0
        if len(signs) == 1 and (latex or not _AMOUNT.match(line, signs[0] + 1)):
            line, latex = f"{line[: signs[0]]} {line[signs[0] + 1 :]}", True
    return PlainLine(_LIST_MARKER.sub(_blank, _without_bold(line)), latex)
