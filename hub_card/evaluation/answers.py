"""The number that a worked answer or a reply ends in. A number is read whole or not at all."""

import re
from decimal import Decimal
from fractions import Fraction

NUMBER = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+")

_SCALES = {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALE = rf"(?:k| (?:{'|'.join(list(_SCALES)[1:])}))\b"
_SPELLINGS = [
    (re.compile(r"\\[dt]?frac\{([\d,]+)\}\{([\d,]+)\}"), r"\1/\2"),
    (re.compile(r"\{,\}|,\\!|(?<=\d)\\,(?=\d)"), ","),
    (re.compile(r"\\\$"), "$"),
    (re.compile(r"[−–﹣－]"), "-"),
]
_SIGN = r"(?:(?<![\w)])(?:-|minus |negative ))?[$€£]?(?:(?<=[$€£])-)?"
# All that belongs to one number, in the forms that are read and in those that are not: 2,5 or 10^3 or 3:30 or 2π.
_WRITTEN = re.compile(
    rf"{_SIGN}(?:√|\\sqrt\{{|\\[dt]?frac\{{)?(?:\d|(?<![\w.])\.\d)"
    rf"(?:\d|(?:[.,:'’_ \xa0\u202f\u2009]| ?/ ?|\}}\{{|e[-+]?|(?:\^|\*\*)[{{(]?-?)\d"
    rf"| ?[¼-¾⅐-⅞π√]|[⁻⁰¹²³⁴-⁹]|\\pi)*(?:{_SCALE})?",
    re.IGNORECASE,
)
_READABLE = re.compile(
    r"(?P<minus>-|minus |negative )?[$€£]?(?P<inner_minus>-)?"
    r"(?:(?P<decimal>(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d+)?(?:e[-+]?\d{1,3})?)"
    r"|(?:(?P<whole>\d+) )?(?P<above>\d+) ?/ ?(?P<below>0*[1-9]\d*))"
    rf"(?P<scale>{_SCALE})?",
    re.IGNORECASE,
)
_STATED = re.compile(r"####|\\boxed\{|\banswer(?: is|:)", re.IGNORECASE)


def final_text(text: str) -> str | None:
    """The number that `text` states as its answer, or else its last one, as it is written."""
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    *before, after = _STATED.split(text)
    numbers = (_WRITTEN.findall(after)[:1] if before else []) or _WRITTEN.findall(text)
    return numbers[-1] if numbers else None


def final_number(text: str) -> Fraction | None:
    """The value of `final_text`, or None if there is none or it could mean two things."""
    if (match := _READABLE.fullmatch(final_text(text) or "?")) is None:
        return None
    if match["decimal"]:
        value = Fraction(Decimal(match["decimal"].replace(",", "")))
    else:
        whole, above, below = (Fraction(Decimal(match[part] or 0)) for part in ("whole", "above", "below"))
        value = whole + above / below
    value *= _SCALES[match["scale"].strip().lower()] if match["scale"] else 1
    return -value if match["minus"] or match["inner_minus"] else value


def is_right(reply: str, answer: str) -> bool:
    """Whether the two end in the same number. Past four decimals and three digits, either may have been rounded."""
    given, due = final_number(reply), final_number(answer)
    if given is None or due is None:
        return False
    return abs(given - due) <= min(Fraction(1, 10_001), abs(due) / 1000)
