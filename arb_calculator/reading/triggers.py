"""Where an answer is due: after an equals sign, a word such as "is", an answer label or a user's turn."""

import re

from .lexicon import ANSWER_LABELS, CURRENCY_SIGNS, EQUALS_SIGNS, EQUALS_WORDS
from .scanner import any_of

USER_TURN = "<|im_start|>user\n"
REPLY = "<|im_end|>\n<|im_start|>assistant\n"
MAX_LEAD_CHARS = 16

# The group that matches names the kind of trigger.
TRIGGER = (
    rf"(?:(?P<sign>[{EQUALS_SIGNS}]|\\approx)"
    rf"|(?<= )(?P<word>{any_of(EQUALS_WORDS)})(?= )"
    rf"|(?<![^\s*])(?P<label>(?:{any_of(ANSWER_LABELS)}):)"
    rf"|(?P<reply>{re.escape(REPLY)}))"
)
# What may stand between a trigger and the first digit.
LEAD = (
    r"(?P<lead>[ \u00a0]{0,3}(?:(?:\*\*|\\(?:boxed|mathbf|textbf)\{|\\\(|`|\$(?=[\\$])) ?){0,3}"
    rf"(?P<minus>[-−])?(?:\\?(?P<currency>[{CURRENCY_SIGNS}]) ?)?(?(minus)|(?P<late_minus>[-−])?))"
)
_AT_END = re.compile(rf"{TRIGGER}{LEAD}\Z")
_REACH = MAX_LEAD_CHARS + max(map(len, (REPLY, *EQUALS_WORDS)))

_LAST_WORDS = {phrase.split()[-1] for phrase in EQUALS_WORDS}
_TRIGGER_ENDS = (*EQUALS_SIGNS, r"\approx", "assistant\n", *(label + ":" for label in ANSWER_LABELS))
_END_OF_TRIGGER = re.compile(rf"(?:{any_of(_TRIGGER_ENDS)}| (?:{any_of(_LAST_WORDS)})(?= )){LEAD}\Z")
_LAST_CHARS = frozenset(f" \u00a0*{{(`-−{CURRENCY_SIGNS}") | {end[-1] for end in _TRIGGER_ENDS}


def may_end_in_trigger(tail: str) -> bool:
    """A test that needs only a trigger's last word."""
    return tail[-1:] in _LAST_CHARS and _END_OF_TRIGGER.search(tail) is not None


def trigger_before(text: str, end: int) -> re.Match[str] | None:
    """The trigger and lead that end exactly at `end`."""
    match = _AT_END.search(text, max(0, end - _REACH), end)
    return match if match and len(match["lead"]) <= MAX_LEAD_CHARS else None


def kind_of(trigger: re.Match[str]) -> str:
    return next(kind for kind in ("sign", "word", "label", "reply") if trigger[kind])
