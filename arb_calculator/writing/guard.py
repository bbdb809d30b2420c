"""Which tokens may come next where the block writes nothing itself."""

import re
from dataclasses import dataclass, replace
from functools import cache, cached_property

_DIGIT = "0"  # stands for any numeral in the tables below
_NUMERALS = r"\d¼-¾⅐-⅞²³¹⁰-⁻"
# The last of these is part of a character whose other bytes are still to come, such as ÷.
_SIGNS = "%‰％+-−–×÷/^·⋅∙√π±*\ufffd"
_COMMANDS = r"\% \times \cdot \div \pm \frac \dfrac \tfrac \sqrt \pi \,0 {,} \left \sin \cos \tan \log \ln \binom"
_WORDS = (
    "hundred thousand million billion trillion quadrillion lakh crore dozen percent percentage pct "
    "tenth hundredth thousandth millionth halves thirds fourths fifths squared cubed factorial "
    "plus minus divided multiplied x k bn mn pi mod modulo remainder"
)
_PHRASES = ("(0", "(-", "per cent", "times 0", "times (", "times \ufffd", "to the power", "r0", "r 0", "r. 0", "rem 0")

# What each optional topic adds to the bans.
_TOPICS = {
    "cents": ("cent", "cents", "penny", "pennies", "pence", "¢"),
    "remainder": ("with a remainder", "with remainder", "(remainder", "(r0", "(r 0"),
    "degrees": ("degree", "degrees", "deg", "°"),
}
_ATTACHED = (".0", ",0", ":0", "!", "(", "e", "e0", "i", "b", "M", "th")

# Markup that closes around an answer, or opens around the next word, hides nothing from a reader.
_MARKUP = re.compile(r"\*\*|\}|\$|\\\)|\\text\{|`")
_SPACES = re.compile(r"[ \t\u00a0\u2009\u202f]+")
_UNIT = re.compile(" [a-z]+ ?")
_GOES_ON = re.compile(r" [a-z]+ (?:[-+/÷×·\ufffd]|\*(?!\*)|\\(?:times|div|cdot))")


class Guard:
    """A limit on the next token. Guards are frozen, and equal ones ban the same tokens."""

    def allows(self, token_text: str) -> bool:
        raise NotImplementedError


@dataclass(frozen=True)
class Choice(Guard):
    """The base model chooses, but only among these tokens."""

    tokens: tuple[str, ...]

    def allows(self, token_text: str) -> bool:
        return token_text in self.tokens


@dataclass(frozen=True)
class Ending(Guard):
    """Bans whatever would change the value of the answer just written.

    Attributes:
        topics: The optional bans in force, from "cents", "remainder" and "degrees".
        whole: The answer has no decimal point, so `.0` or `.00` may follow.
        pending: The text since the answer, which some token could still turn into a banned one.
        step: The model may have meant an intermediate step, so no operator may follow the answer's unit either.
    """

    topics: tuple[str, ...] = ()
    whole: bool = False
    pending: str = ""
    step: bool = False

    def allows(self, token_text: str) -> bool:
        text = self.pending + token_text
        return self._pattern.match(text) is None and not (self.step and _GOES_ON.match(text))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return _ban(self.topics, self.whole)

    def after(self, text: str) -> "Ending | None":
        """The guard once `text` has followed the answer, or None if nothing can change the value now."""
        if self.whole and text.startswith(".0"):
            if text == ".0":
                return replace(self, pending=text)
            return replace(self, whole=False).after(text[2:].removeprefix("0"))
        pending = _SPACES.sub(" ", _MARKUP.sub("", text)).lower()
        if pending not in _unfinished(self.topics):
            is_unit = self.step and _UNIT.fullmatch(text) and not self._pattern.match(text)
            # All units get one guard, since its bans are worked out once for each.
            return Ending(pending=" unit" + " " * text.endswith(" "), step=True) if is_unit else None
        return replace(self, whole=self.whole and text in ("", "."), pending=pending)


def _spaced_bans(topics: tuple[str, ...]) -> list[str]:
    """The bans that hold with or without a space after the answer."""
    words = _WORDS.split()
    plurals = [word + "s" for word in words if word.endswith(("ion", "and", "red", "th", "zen"))]
    optional = [ban for topic in topics for ban in _TOPICS[topic]]
    return [*_COMMANDS.split(), *words, *plurals, *_PHRASES, *optional]


def _attached_bans(topics: tuple[str, ...]) -> list[str]:
    return [*_ATTACHED, *((", remainder", ", with a remainder") if "remainder" in topics else ())]


def _alternatives(bans: list[str]) -> str:
    """A pattern for the bans, grouped by first character so that most tokens fail at once."""
    groups: dict[str, list[str]] = {}
    for ban in bans:
        end = "(?![a-zA-Z])" if ban[-1].isalpha() else ""
        rest = re.escape(ban[1:]).replace(_DIGIT, f"[{_NUMERALS}]").replace(r"\ ", _SPACES.pattern)
        groups.setdefault(ban[0], []).append(rest + end)
    return "|".join(
        f"{re.escape(spelling)}(?i:{'|'.join(rests)})"
        for first, rests in groups.items()
        for spelling in sorted({first, first.upper()})
    )


@cache
def _ban(topics: tuple[str, ...], whole: bool) -> re.Pattern[str]:
    markup = f"(?:{_MARKUP.pattern})*+"
    zeros = r"(?:\.00?+)?+" if whole else ""
    spaced = f"[{_NUMERALS}{re.escape(_SIGNS)}]|{_alternatives(_spaced_bans(topics))}"
    attached = _alternatives(_attached_bans(topics))
    return re.compile(f"{zeros}{markup}(?:{attached}|(?:{_SPACES.pattern}+{markup})*+(?:{spaced}))")


@cache
def _unfinished(topics: tuple[str, ...]) -> frozenset[str]:
    """Every start of a ban that is not yet banned itself."""
    spaced = [*_spaced_bans(topics), r"\text{", r"\)"]
    bans = [*_attached_bans(topics), *spaced, *(" " + ban for ban in spaced)]
    starts = {ban[:length] for ban in bans for length in range(len(ban))}
    return frozenset(start for start in starts if not _ban(topics, False).match(start))


WIDEST_ENDING = Ending(tuple(_TOPICS))
