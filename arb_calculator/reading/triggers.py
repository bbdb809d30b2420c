"""Where an answer is due: after an equals sign, a word such as "is", a label, a JSON key or a user's turn."""

import re
from typing import Literal, NamedTuple, cast

from .chat import ChatFormat
from .language import Language, any_of
from .scanner import CURRENCY_SIGNS

MAX_LEAD_CHARS = 16
_MOST_LINE_CHARS = 500
TURN_CHARS = 20_000  # how far back the start of a turn is looked for
TABLE_CHARS = 100_000  # the same for a turn that may hold a table

Kind = Literal["sign", "word", "label", "reply", "total", "field"]

# What may stand between a trigger and the first digit.
_LEAD = (
    r"(?P<lead>[ \u00a0]{0,3}(?:(?:\*\*|\\(?:boxed|mathbf|textbf)\{|\\\(|`|\$(?=[\\$])) ?){0,3}"
    rf"(?P<minus>[-−] ?)?(?:\\?(?P<currency>[{CURRENCY_SIGNS}]) ?)?(?(minus)|(?P<late_minus>[-−])?))"
)
_ONLY_LEAD = re.compile(_LEAD)
_LEAD_ENDS = f" \u00a0*{{(`-−{CURRENCY_SIGNS}"


class Trigger(NamedTuple):
    """What announces an answer, and the lead that follows it, with any signs in that lead."""

    kind: Kind
    text: str
    start: int
    lead: str
    minus: bool
    currency: str


def _trigger(kind: Kind, text: str, start: int, lead: re.Match[str]) -> Trigger:
    return Trigger(kind, text, start, lead["lead"], bool(lead["minus"] or lead["late_minus"]), lead["currency"] or "")


class Triggers:
    """Finds the triggers of one language and chat format."""

    def __init__(self, language: Language, chat: ChatFormat) -> None:
        self.chat = chat
        self.pattern = re.compile(
            rf"(?:(?P<sign>[=＝≈]|\\approx)|(?<= )(?P<word>{any_of(language.equals_words)})(?![^ ])"
            rf"|(?<![^\s*])(?P<label>(?:{any_of(language.answer_labels)}):)|(?P<mark>[:|])){_LEAD}"
        )
        self._at_end = re.compile(self.pattern.pattern + r"\Z")
        self._reach = MAX_LEAD_CHARS + max(map(len, language.equals_words))
        last_words = {" " + phrase.split()[-1] for phrase in language.equals_words}
        self._ends = ("=", "＝", "≈", r"\approx", ":", "|", *last_words)
        self._total = re.compile(rf"(?i)[-*•|#> ]*+(?:{language.everyday.totals.label})[* ]*+(?P<cells>\|.*)?")
        self._field = re.compile(rf'(?i)"({any_of(language.everyday.fields.results)})" ?\Z')

    def may_end(self, tail: str) -> bool:
        """A quick test that is true wherever a text with these last characters ends in a trigger and its lead."""
        if tail.endswith(self._ends) or self.chat.may_start_reply(tail):
            return True
        return tail[-1:] in _LEAD_ENDS and any(
            _ONLY_LEAD.fullmatch(tail, cut)
            and (tail.endswith(self._ends, 0, cut) or self.chat.may_start_reply(tail[:cut]))
            for cut in range(len(tail) - 1, max(0, len(tail) - MAX_LEAD_CHARS - 1), -1)
        )

    def before(self, text: str, end: int) -> Trigger | None:
        """The trigger and lead that end exactly at `end`."""
        turn = next(self.chat.turns(text, max(0, end - TURN_CHARS), end))
        if turn.role == "assistant" and (lead := _ONLY_LEAD.fullmatch(text, turn.start, end)):
            return _trigger("reply", "", turn.start, lead)
        match = self._at_end.search(text, max(turn.start, end - self._reach), end)
        if turn.role == "tool" or not match or len(match["lead"]) > MAX_LEAD_CHARS:
            return None
        kind = next(kind for kind in ("sign", "word", "label", "mark") if match[kind])
        if self._is_total(text, turn.start, match.start(), match[kind]):
            return _trigger("total", match[kind], match.start(), match)
        if kind != "mark":
            return _trigger(cast(Kind, kind), match[kind], match.start(), match)
        key = self._field.search(text, max(0, match.start() - 40), match.start())
        is_field = key and match[kind] == ":" and not match["lead"].strip(" -")
        return _trigger("field", key[1].lower(), match.start(), match) if key and is_field else None

    def _is_total(self, text: str, turn_start: int, end: int, mark: str) -> bool:
        start = text.rfind("\n", max(turn_start, end - _MOST_LINE_CHARS), end) + 1
        if not start or not (label := self._total.fullmatch(text, start, end)) or (label["cells"] and mark != "|"):
            return False
        # Under "Total = 3 + 4", another "Total =" asks for the value of that line.
        above = text[max(turn_start, start - _MOST_LINE_CHARS) : start]
        return mark != "=" or label[0].strip() not in above
