"""Token ids in, tokens to write and to ban out. Every host and engine asks this one object, which has no state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from arb_calculator.reading.chat import ChatFormat
from arb_calculator.writing.guard import Choice, Guard
from arb_calculator.writing.vocabulary import Vocabulary

from .chat_templates import Renderer, learn_chat_format
from .expressions import MAX_ANSWER_CHARS
from .restating import decimal_point, may_be_copy, may_restate, restated
from .rules import ArithmeticRules
from .steps import CONTEXT_CHARS, TAIL_CHARS, USUAL_CHARS, Reading, Write, may_act, may_need_more, next_step

# How many tokens at the end of a text can matter. A character takes four at most.
CONTEXT_TOKENS = 4 * CONTEXT_CHARS
_FEW_POSITIONS = 16  # as in a step of assisted decoding, which must not read the whole text


@dataclass(frozen=True)
class Action:
    """What the block does to the next token: it writes `tokens[0]`, or applies `guard`.

    Attributes:
        tokens: All that is left to write.
        reading: The calculation whose answer they are. The token that ends a reply has none.
        forced: If False, the first token is written only where the model would have started a number.
        continues: The token goes on with a number, and stands in only for others that would.
        yields_to: If the model prefers one of these, such as a token that opens thinking, the block waits.
        unspaced: How the answer starts where a grammar, such as that of compact JSON, masks the space before it.
    """

    tokens: tuple[int, ...] = ()
    reading: Reading | None = None
    forced: bool = True
    continues: bool = False
    yields_to: tuple[int, ...] = ()
    unspaced: int | None = None
    guard: Guard | None = None

    @property
    def is_certain(self) -> bool:
        """Whether the next token is known without running the model."""
        return bool(self.tokens) and self.forced and not self.yields_to


def _last_word(text: str, end: int) -> str:
    """It holds the digits so far, which decide how a tokenizer groups the rest."""
    start = max(0, end - 2 * MAX_ANSWER_CHARS)
    return text[max(start, text.rfind(" ", start, end), text.rfind("\n", start, end)) : end]


class Calculator:
    """The block for one tokenizer and chat format. Without `guards`, which is for studies, it only writes."""

    def __init__(self, vocabulary: Vocabulary, chat: ChatFormat, guards: bool = True) -> None:
        self.vocabulary, self.chat, self.guards = vocabulary, chat, guards

    @classmethod
    def from_template(cls, vocabulary: Vocabulary, render: Renderer | None, edge_ids: Sequence[int | None]) -> Self:
        """Learn the chat format from its renderer.

        Args:
            render: Called as `render(messages, add_generation_prompt=..., **variables)`. None if there is no template.
            edge_ids: The tokens that end, start and pad a text, in that order; None for one that is missing.
        """

        def as_read(*args: Any, **kwargs: Any) -> str:
            # A tokenizer may add or swallow white space around the template's special tokens.
            assert render is not None
            text = render(*args, **kwargs)
            return vocabulary.decode(vocabulary.encode(text)) if vocabulary.encode else text

        edges = [vocabulary.decode([id_]) for id_ in edge_ids if id_ is not None and id_ in vocabulary.special_ids]
        chat = learn_chat_format(render and as_read, edges, lambda text: vocabulary.find(text) is not None)
        return cls(vocabulary, replace(chat, prefixed=vocabulary.trims_start))

    @classmethod
    def from_tokenizer(cls, tokenizer: Any) -> Self:
        """The block for a transformers tokenizer, with its chat template."""

        def render(messages: list[dict[str, Any]], **variables: Any) -> str:
            return tokenizer.apply_chat_template(messages, tokenize=False, **variables)

        edge_ids = (tokenizer.eos_token_id, tokenizer.bos_token_id, tokenizer.pad_token_id)
        return cls.from_template(Vocabulary.from_tokenizer(tokenizer), render, edge_ids)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def action(self, ids: Sequence[int], rules: ArithmeticRules) -> Action | None:
        """What the block does after `ids`. Where the last few tokens rule that out, it looks at no others."""
        if not self._may_act(self.vocabulary.ending(ids, TAIL_CHARS)[0]):
            return None
        text, begun = self.vocabulary.ending(ids, USUAL_CHARS)
        if len(text) == USUAL_CHARS and (may_need_more(text, self.chat) or may_be_copy(text)):
            text, begun = self.vocabulary.ending(ids, CONTEXT_CHARS)
        return self._action(text, len(text), begun, ids[-1], rules)

    def actions(self, ids: Sequence[int], positions: Sequence[int], rules: ArithmeticRules) -> Iterator[Action | None]:
        """The action after each of the rising `positions`, from the tokens up to it alone."""
        if len(positions) <= _FEW_POSITIONS:
            yield from (self.action(ids[: position + 1], rules) for position in positions)
            return
        skipped = max(0, positions[0] - CONTEXT_TOKENS)
        text, ends = self.vocabulary.prefixes(ids[skipped:], (position - skipped for position in positions))
        for position, (end, begun) in zip(positions, ends, strict=True):
            may_act = self._may_act(text[max(0, end - TAIL_CHARS) : end])
            yield self._action(text, end, begun, ids[position], rules) if may_act else None

    def _may_act(self, tail: str) -> bool:
        return bool(tail) and (may_act(tail, self.chat) or may_restate(tail))

    def _action(self, text: str, end: int, begun: bytes, last_id: int, rules: ArithmeticRules) -> Action | None:
        """`begun` is the start of a character that follows `text[:end]`."""
        step = next_step(text, rules, end, self.chat)
        if step is None and not begun:
            step = restated(text, end, len(self.vocabulary.join([last_id])) or 1, rules, self.chat)
            if isinstance(step, Write):
                return self._copy(step, _last_word(text, end), rules)
        if isinstance(step, Write):
            return self._write(step, text, end, begun)
        if step is None or begun or not self.guards:
            return None
        ends_reply = step == Choice((self.chat.end_of_reply,))
        end_id = self.vocabulary.find(self.chat.end_of_reply) if ends_reply else None
        return Action(guard=step) if end_id is None else Action((end_id,))

    def _write(self, step: Write, text: str, end: int, begun: bytes) -> Action | None:
        tail = text[max(0, end - TAIL_CHARS) : end]
        opens_reply = not begun and self.chat.may_start_reply(tail) and self._opens_reply(text, end)
        space = " " if opens_reply and self.chat.spaced and not (tail[-1] + step.text[0]).count(" ") else ""
        due = space + step.text
        tokens = self.vocabulary.spell(due, _last_word(text, end), begun)
        if not tokens or (not step.forced and tail[-1].isalpha() and self.vocabulary.join(tokens[:1]) == b" "):
            return None  # after a word such as "is", no number starts before the space
        continues = tail[-1].isdigit() or (tail[-1] in ".," and tail[-2:-1].isdigit())
        yields_to = self._other_parts if opens_reply else ()
        unspaced = self.vocabulary.find(due[1]) if due[0] == " " and due[1:] and not continues else None
        return Action(tokens, step.reading, step.forced or bool(begun), continues, yields_to, unspaced)

    def _copy(self, step: Write, before: str, rules: ArithmeticRules) -> Action | None:
        """The same digits may have their point elsewhere, as in another unit, so the model keeps the say on that."""
        if not (tokens := self.vocabulary.spell(step.text, before)):
            return None
        due = self.vocabulary.decode(tokens[:1])
        texts = {decimal_point(rules), *(due[:length] for length in range(1, len(due)))} - {due}
        yields_to = tuple(sorted({id_ for text in texts for id_ in self.vocabulary.spell(text, before)[:1]}))
        return Action(tokens, step.reading, step.forced, True, yields_to)

    def _opens_reply(self, text: str, end: int) -> bool:
        turn = next(self.chat.turns(text, max(0, end - CONTEXT_CHARS), end))
        return turn.role == "assistant" and turn.start == end

    @cached_property
    def _other_parts(self) -> tuple[int, ...]:
        """The tokens that exist only to open thinking or a call of a tool."""
        markers = [marker for role, marker in self.chat.parts if role != "assistant"]
        firsts = {id_ for marker in markers for id_ in self.vocabulary.spell(marker)[:1]}
        return tuple(sorted(id_ for id_ in firsts if self.vocabulary.decode([id_]).endswith((">", "]"))))
