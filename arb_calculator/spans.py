"""Which stretches of a reply the block wrote, worked out from the text alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from arb_calculator.reading.chat import CHATML, ChatFormat

from .calculator import Calculator
from .restating import restated
from .rules import ArithmeticRules
from .steps import Write, next_step


@dataclass(frozen=True)
class Span:
    """A stretch of a reply that the block wrote: `reply[start:end] == text`."""

    start: int
    end: int
    text: str
    expression: str


def _spans(text: str, place: int, rules: ArithmeticRules, chat: ChatFormat) -> Iterator[Span]:
    while place < len(text):
        step = next_step(text, rules, place, chat)
        step = step or restated(text, place, 1, rules, chat)
        if not isinstance(step, Write):
            place += 1
            continue
        written = text[place : place + len(step.text)]
        end = place + len(written)
        if (answer := written.lstrip()) and step.text.startswith(written):
            yield Span(end - len(answer), end, answer, step.reading.expression)
            place = end
        else:
            place += 1


def find_spans(prompt: str, reply: str, rules: ArithmeticRules | None = None, chat: ChatFormat = CHATML) -> list[Span]:
    """The answers that the block wrote in `reply`, with any engine. `prompt` is the text that the model was given."""
    spans = _spans(prompt + reply, len(prompt), rules or ArithmeticRules(), chat)
    return [replace(span, start=span.start - len(prompt), end=span.end - len(prompt)) for span in spans]


def find_spans_in_ids(
    calculator: Calculator, ids: Sequence[int], prompt_length: int, rules: ArithmeticRules
) -> list[Span]:
    """The answers after the first `prompt_length` tokens. Offsets count in the reply without its special tokens."""
    vocabulary = calculator.vocabulary
    positions = range(prompt_length - 1, len(ids))
    text, ends = vocabulary.prefixes(ids, positions)
    places = [end for end, _ in ends]
    hidden = [(0, places[0])] if places else []
    hidden += [
        (start, end)
        for id_, start, end in zip(ids[prompt_length:], places, places[1:], strict=False)
        if id_ in vocabulary.special_ids
    ]
    shown = vocabulary.decode(id_ for id_ in ids[prompt_length:] if id_ not in vocabulary.special_ids)
    trimmed = vocabulary.trims_start and shown.startswith(" ")
    spans = []
    for span in _spans(text, places[0], rules, calculator.chat) if places else ():
        shift = trimmed + sum(end - start for start, end in hidden if end <= span.start)
        spans.append(replace(span, start=span.start - shift, end=span.end - shift))
    return spans
