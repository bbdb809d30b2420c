"""Where the solver acts: in the assistant's turn that follows a word problem. The text alone decides."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import torch

from modeling_arb.block.vocabulary import Vocabulary

MAX_PROBLEM_CHARS = 1500

_TURN_START, _TURN_END = "<|im_start|>", "<|im_end|>"
_USER_HEADER, _ASSISTANT_HEADER = f"{_TURN_START}user\n", f"{_TURN_START}assistant"

_NUMBER = re.compile(
    r"(?<![a-z\d])\d[\d,.:]*|[½⅓⅔¼¾]|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand"
    r"|dozens?|half|twice|thrice|doubled?|tripled?|thirds?|quarters?)\b"
)
# "in 1969." is a date, and "in 1969 boxes" a count.
_YEAR = re.compile(
    r"\b(?:in|since|until|between|from|year) (?:1\d|20)\d\d(?: (?:and|to) (?:1\d|20)\d\d)?(?!\d| [a-z]+s\b)"
)
_QUANTITY = (
    r"total|sum|difference|product|average|mean|number|amount|cost|price|value|change|profit|loss|balance|bill"
    r"|percent|percentage|fraction|area|perimeter|volume|length|width|height|depth|weight|distance|speed|rate"
    r"|age|score|salary|income|earnings|pay|revenue|savings|share|time|temperature|population|capacity|size"
)
_ASKS_QUANTITY = re.compile(
    r"\bhow (?:many|much|long|far|old|tall|high|deep|wide|heavy|fast|big)\b"
    rf"|\b(?:what|find|calculate|compute|determine|work out)\b[^.?!]{{0,60}}?\b(?:{_QUANTITY})s?\b"
    r"|\bwhat (?:did|does|do|will) [^.?!]{1,40}? (?:spend|earn|owe|weigh)\b"
)
_SENTENCE_END = re.compile(r"[.?!](?!\d)")
_CONDITION = re.compile(r"\b(?:if|given|when|after|assuming)\b")
_OTHER_TASK = re.compile(
    r"```|\b(?:should (?:i|we)|(?:do|would|can|could) you (?:recommend|suggest|think)|is it (?:safe|normal|ok)"
    r"|python|javascript|sql|solve for)\b|\d[xy]\b ?[-+=]|\b[xy] ?[-+=^]"
    r"|(?:^|[.?!] )(?:please )?(?:translate|rewrite|rephrase|summari[sz]e|proofread|write (?:a|an|me))\b"
)
_FIRST_PERSON = re.compile(r"\b(?:i|my)\b")
_CALCULATING = re.compile(
    r"\b(?:left|remain\w*|total|altogether|together|in all|overall|each|every|per|now|than|average|difference|change"
    r"|money|cost|price|buy|pay|paid|spen[dt]|owe|earn|make|save|profit|tip|percent\w*|area"
    r"|far|fast|old|will|did|that)\b"
)
_CONTENT_STEM = re.compile(r"\b(?!many|much|does|have|long|what|with)[a-z]{4}")
_WORD = re.compile(r"[^\W\d]{2,}")
_LEAST_GIVEN_WORDS = 3


@lru_cache(maxsize=1024)
def is_word_problem(text: str) -> bool:
    """Whether `text` asks for a quantity and gives, in words, the numbers to work it out from.

    Numbers inside the question alone do not count: "How many calories are in 2 eggs and 1 apple?" needs
    knowledge, and "How much is 15% of 2480?" needs only the block. People also give numbers about themselves
    before asking for advice, so there the question must name something given, or have a word such as "total".
    """
    if len(text) > MAX_PROBLEM_CHARS:
        return False
    text = _YEAR.sub("", " ".join(text.lower().split()))
    questions = list(_ASKS_QUANTITY.finditer(text))
    if not questions or _OTHER_TASK.search(text) or len(_NUMBER.findall(text)) < 2:
        return False
    start = questions[-1].start()
    rest = _CONDITION.search(text, start) or _SENTENCE_END.search(text, start)
    given = f"{text[:start]} {text[rest.end() :] if rest else ''}"
    if _FIRST_PERSON.search(text):
        asked = text[start : rest.end() if rest else None]
        if not (_CALCULATING.search(asked) or set(_CONTENT_STEM.findall(asked)) & set(_CONTENT_STEM.findall(given))):
            return False
    return _NUMBER.search(given) is not None and len(_WORD.findall(given)) >= _LEAST_GIVEN_WORDS


class SolverTurns:
    """Finds the solver's positions in a ChatML conversation, each from the tokens up to it alone."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        ids = {vocabulary.decode([id_]): id_ for id_ in vocabulary.special_ids}
        if not {_TURN_START, _TURN_END} <= ids.keys():
            raise ValueError(f"a solver needs a tokenizer with the tokens {_TURN_START} and {_TURN_END}")
        self.start_id, self.end_id = ids[_TURN_START], ids[_TURN_END]

    def mask(self, history: torch.Tensor, length: int) -> torch.Tensor:
        """Whether the solver acts at each of the last `length` tokens of `history`: (batch, length), on the CPU."""
        mask = torch.zeros(history.shape, dtype=torch.bool, device="cpu")
        past = history.shape[1] - length
        for row, ids in enumerate(history.tolist()):
            for start, end in self._replies(ids, past):
                mask[row, start:end] = True
        return mask[:, past:]

    def reply_start(self, ids: Sequence[int], turn: int) -> int | None:
        """The token that shows the turn opened at `turn` to be the assistant's, or None if there is none."""
        header = ""
        for position in range(turn, len(ids)):
            header += self.vocabulary.decode(ids[position : position + 1])
            if len(header) >= len(_ASSISTANT_HEADER):
                return position if header.startswith(_ASSISTANT_HEADER) else None
        return None

    def _replies(self, ids: list[int], past: int) -> Iterator[tuple[int, int]]:
        """The start and end of each reply to a word problem that reaches beyond the first `past` tokens."""
        turns = [position for position, id_ in enumerate(ids) if id_ == self.start_id]
        for previous, turn, end in zip(turns, turns[1:], [*turns[2:], len(ids)], strict=False):
            if end <= past or (start := self.reply_start(ids, turn)) is None:
                continue
            asked = self.vocabulary.decode(ids[previous:turn]).partition(_TURN_END)[0]
            if asked.startswith(_USER_HEADER) and is_word_problem(asked.removeprefix(_USER_HEADER)):
                yield start, ids.index(self.end_id, start) if self.end_id in ids[start:end] else end
