"""A chat format: where the turns of a rendered conversation lie, and whose they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

# "text" is whatever lies outside any turn that is in sight, and "tool" a call of a tool or its result.
Role = Literal["system", "user", "assistant", "thinking", "tool", "text"]


class Turn(NamedTuple):
    """`text[start:end]` is the turn's content, without any marker."""

    role: Role
    start: int
    end: int


@dataclass(frozen=True)
class ChatFormat:
    """The markers of a chat template.

    Attributes:
        openers: What precedes the content of each role's turn.
        end_of_reply: What ends a turn.
    """

    openers: tuple[tuple[Role, str], ...]
    end_of_reply: str

    def may_start_reply(self, tail: str) -> bool:
        """A quick test on a text's last characters. It is true wherever the content of a reply starts next."""
        return any(tail.endswith(opener[-8:]) for role, opener in self.openers if role == "assistant")

    def turns(self, text: str, start: int, end: int) -> Iterator[Turn]:
        """The turns of `text[start:end]`, the last one first. That one is still open, and ends at `end`."""
        is_open = True
        while is_open or end > start:
            place, role, opener = max((text.rfind(opener, start, end), role, opener) for role, opener in self.openers)
            content = start if place < 0 else place + len(opener)
            closed = text.rfind(self.end_of_reply, content, end)
            if is_open and closed >= 0:
                yield Turn("text", closed + len(self.end_of_reply), end)
            yield Turn("text" if place < 0 else role, content, end if closed < 0 else closed)
            is_open, end = False, place


_CHATML_ROLES: tuple[Role, ...] = ("system", "user", "assistant", "tool")
CHATML = ChatFormat(tuple((role, f"<|im_start|>{role}\n") for role in _CHATML_ROLES), "<|im_end|>")
