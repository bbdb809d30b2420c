"""A chat format: where the turns of a rendered conversation lie, and whose they are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

# "text" is whatever lies outside any turn that is in sight, and "tool" a call of a tool or its result.
Role = Literal["system", "user", "assistant", "thinking", "tool", "text"]
Markers = tuple[tuple[Role, str], ...]

_GAP = re.compile(r"\n{0,2}(?: (?! ))?")  # what may lie between a marker and the content


class Turn(NamedTuple):
    """`text[start:end]` is the turn's content, without any marker."""

    role: Role
    start: int
    end: int


@dataclass(frozen=True)
class ChatFormat:
    """The markers of a chat template. `learn_chat_format` finds them for any template.

    Attributes:
        openers: What precedes each role's turn. A token that starts a document opens "text".
        end_of_reply: The text of the token with which the model ends its reply.
        closers: What ends a turn.
        parts: What divides a reply into thinking, calls of tools and its content, whose role is "assistant".
        first_part: The role of what a reply holds before any of these.
        thinks_first: A reply may go straight to its content, but the model is expected to think before it.
        spaced: A space precedes a reply's content.
        prefixed: The tokenizer puts a space before a text, as SentencePiece does. It indents no first line.
        boilerplate: The lines that the template itself puts into the system's turn. Nobody has asked what they ask.
    """

    openers: Markers
    end_of_reply: str
    closers: tuple[str, ...] = ()
    parts: Markers = ()
    first_part: Role = "assistant"
    thinks_first: bool = False
    spaced: bool = False
    prefixed: bool = False
    boilerplate: frozenset[str] = frozenset()

    def may_start_reply(self, tail: str) -> bool:
        """A quick test on a text's last characters. It is true wherever the content of a reply starts next."""
        return tail.rstrip().endswith(self._content_marks)

    def turns(self, text: str, start: int, end: int) -> Iterator[Turn]:
        """The turns of `text[start:end]`, the last one first. That one is still open, and ends at `end`."""
        later: Role | None = None
        for role, content, stop in self._stretches(text, start, end):
            if role == "assistant":
                yield from reversed(self._divide(text, content, stop, is_open=later is None))
            elif role in (None, "text"):
                if later is None:
                    yield Turn("text", content + (self.prefixed and text.startswith(" ", content, stop)), stop)
                elif role and text[content:stop].strip():  # some templates give the system's turn no marker
                    yield Turn("system" if later == "user" else "text", content, stop)
            elif role:
                yield Turn(role, _past_gap(text, content, stop), stop)
            later = role or later or "text"

    def content(self, text: str, turn: Turn) -> str:
        """What the turn's author wrote."""
        content = text[turn.start : turn.end]
        if turn.role != "system":
            return content
        return "\n".join(line for line in content.split("\n") if line not in self.boilerplate)

    def _stretches(self, text: str, start: int, end: int) -> Iterator[tuple[Role | None, int, int]]:
        """What lies between the markers, the last first. After a closer there is no role."""
        # One character is found much faster than a marker, and most texts lack it.
        initials = [initial for initial in self._by_initial if text.rfind(initial, start, end) >= 0]
        places = {marker: end for initial in initials for marker in self._by_initial[initial]}
        while True:
            # Each marker is sought again only once it has been passed, which keeps the search linear.
            for marker, place in list(places.items()):
                if place + len(marker) > end:
                    places[marker] = text.rfind(marker, start, end)
                    if places[marker] < 0:
                        del places[marker]
            if not places:
                yield "text", start, end
                return
            marker = max(places, key=lambda marker: (places[marker] + len(marker), len(marker)))
            yield self._roles[marker], places[marker] + len(marker), end
            end = places[marker]

    def _divide(self, text: str, start: int, end: int, is_open: bool) -> list[Turn]:
        """The parts of one reply, in order."""
        if is_open and self.thinks_first and not text[start:end].strip():
            return [Turn("thinking", end, end)]
        turns, role = [], self.first_part
        for match in self._part_pattern.finditer(text, start, end) if self.parts else ():
            if text[start : match.start()].strip():
                turns.append(Turn(role, _past_gap(text, start, match.start()), match.start()))
            role, start = next(role for role, marker in self.parts if marker == match[0]), match.end()
            if role == "tool":  # its arguments may hold any text
                break
        return [*turns, Turn(role, _past_gap(text, start, end), end)]

    @cached_property
    def _roles(self) -> dict[str, Role | None]:
        return dict.fromkeys(self.closers) | {marker: role for role, marker in self.openers}

    @cached_property
    def _by_initial(self) -> dict[str, list[str]]:
        return {marker[:1]: [other for other in self._roles if other[:1] == marker[:1]] for marker in self._roles}

    @cached_property
    def _part_pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, sorted((marker for _, marker in self.parts), key=len, reverse=True))))

    @cached_property
    def _content_marks(self) -> tuple[str, ...]:
        return tuple(marker.rstrip()[-8:] for role, marker in self.openers + self.parts if role == "assistant")


def _past_gap(text: str, start: int, end: int) -> int:
    match = _GAP.match(text, start, end)
    return match.end() if match else start


_CHATML_ROLES: tuple[Role, ...] = ("system", "user", "assistant", "tool")
CHATML = ChatFormat(
    (
        *((role, f"<|im_start|>{role}\n") for role in _CHATML_ROLES),
        ("tool", "<|im_start|>user\n<tool_response>"),
        ("text", "<|endoftext|>"),
    ),
    end_of_reply="<|im_end|>",
    closers=("<|im_end|>",),
    parts=(("thinking", "<think>"), ("assistant", "</think>"), ("tool", "<tool_call>")),
)
