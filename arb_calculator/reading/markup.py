"""Markdown and LaTeX around a calculation. It is replaced character for character, so places stay the same."""

import re

FILL = "\0"  # markup that shows as nothing
OPENS, CLOSES = "⟦", "⟧"  # the start of a formula that is still open, and the end of one that is not

_LOOK_ALIKES = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"},
    **dict.fromkeys(map(ord, "\u00a0\u2002\u2003\u2009\u202f\u3000"), ord(" ")),
    **str.maketrans("−’⁄∕￥⟦⟧", "-'//¥??"),
}
_ROW_END = re.compile(r"\\\\ *\n?")
_LAYOUT = re.compile(r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![A-Za-z])|(?<!,)\\!|`++|&(?= *+(?:=|$))|^ *+&")
_SPACING = re.compile(r"\\[,;: ]|~(?=[A-Za-z])")
_WRAPPER = re.compile(r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm)|mbox) ?\{([^{}]*+)(\}|$)")
_ENVIRONMENT = r"\{(?:align|equation|gather|eqnarray|split)[a-z]*+\*?\}"
# Pandoc's rule for single dollar signs: no space inside either, and no digit after the second.
_DOLLAR_SPAN = r"(?<![\\0-9])\$(?! )((?:\\\$|[^$\n])++)(?<![ (+\-*/=])\$(?![0-9.]?[0-9])"
_CLOSED = re.compile(rf"\\\((.*?)\\\)|\\\[(.*?)\\\]|\$\$(.+?)\$\$|{_DOLLAR_SPAN}")
_OPENER = re.compile(rf"\\[(\[]|\$\$|\\begin{_ENVIRONMENT}")
_CLOSER = re.compile(rf"\\[)\]]|\\end{_ENVIRONMENT}")
_DOLLAR = re.compile(r"(?<![\\0-9])\$")
_DOLLAR_MATH = re.compile(_DOLLAR_SPAN)
_AMOUNT = re.compile(r" ?\.?[0-9][0-9.,]*+(?!\^)(?!.*(?:\\[a-z!]|[{}]))")
_LATEX = re.compile(r"\\(?:[(\[]|[a-z]{2})|\$\$|\^\{")
_BOLD = re.compile(r"(?<!\*)\*\*\*?(?!\*)")
_LIST_MARKER = re.compile(
    r"^ *+(?:[•·▪◦]|(?:\(?(?:[0-9]{1,2}|[a-zA-Z]|[ivx]{2,4})\)|[0-9]{1,3}\.)(?= ++[^-+*/x×÷^( ]| ++-[0-9]))"
)


def normalise(text: str) -> str:
    """Look-alike characters become the usual ones, and the rows of a LaTeX block become lines."""
    text = (text if text.isascii() else text.translate(_LOOK_ALIKES)).replace("\t", " ").replace("\r", " ")
    return _ROW_END.sub(lambda row_end: "\n".rjust(len(row_end[0])), text) if "\\\\" in text else text


def _as(mark: str, match: re.Match[str]) -> str:
    return mark.ljust(len(match[0]), FILL)


def _unwrap(match: re.Match[str], opener: str = FILL, closer: str = FILL) -> str:
    inside = next(group for group in range(1, 5) if match[group] is not None)
    start = opener.ljust(match.start(inside) - match.start(), FILL) + match[inside]
    return (start + closer).ljust(len(match[0]), FILL)[: len(match[0])]


def _without_bold(line: str) -> str:
    """Take `**` out where it opens or closes bold text, and keep it where it is a power."""
    bold = False
    for match in _BOLD.finditer(line):
        start, end = match.span()
        before, after = line[start - 1 : start] or " ", line[end : end + 1] or " "
        opens = before in " ([:" and after != " "
        closes = before != " " and not (before in "0123456789)" and after in "0123456789(")
        if closes if bold else opens:
            bold = not bold
            line = line[:start] + _as(" " if bold else FILL, match) + line[end:]
    return line


def plain_line(line: str, earlier: str) -> tuple[str, bool]:
    """A line without its markup, and whether it is LaTeX. The earlier text helps to tell a price from a formula."""
    latex = _LATEX.search(earlier) is not None
    if "\\" in line or "$" in line or "&" in line or "`" in line:
        latex = latex or _LATEX.search(line) is not None
        in_dollars = "$" in line and bool(_DOLLAR_MATH.search(line) or _DOLLAR_MATH.search(earlier))
        line = _CLOSED.sub(lambda match: _unwrap(match, " ", CLOSES), line)
        line = _CLOSER.sub(lambda match: _as(CLOSES, match), _OPENER.sub(lambda match: _as(OPENS, match), line))
        signs = [match.start() for match in _DOLLAR.finditer(line)]
        if (len(signs) % 2 and in_dollars) or (len(signs) == 1 and not _AMOUNT.match(line, signs[0] + 1)):
            line, in_dollars = line[: signs[-1]] + OPENS + line[signs[-1] + 1 :], True
        line = _LAYOUT.sub(lambda match: _as(FILL, match), _WRAPPER.sub(_unwrap, line))
        line, latex = _SPACING.sub(lambda match: _as(" ", match), line), latex or in_dollars
    return _LIST_MARKER.sub(lambda match: " " * len(match[0]), _without_bold(line) if "**" in line else line), latex
