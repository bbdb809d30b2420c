"""The tokenizer, analysed once: the text of each token, the tokens the block writes, and those it bans."""

import codecs
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

import torch
from transformers.convert_slow_tokenizer import bytes_to_unicode

from arb_calculator.steps import Guard

# The order is part of the adapter format. A pair stands here because the base model expects it as one token.
SYMBOLS = (*"0123456789.,- $€£", " -", " $", " €", " £", "-$")
SYMBOL_INDEX = {symbol: index for index, symbol in enumerate(SYMBOLS)}
PADDING = -1

_MOST_MASKS = 256


def first_symbol(text: str) -> str:
    """The symbol with which the block starts to write `text`."""
    return text[:2] if text[:2] in SYMBOL_INDEX else text[0]


class Vocabulary:
    """What the block knows of a byte-level BPE tokenizer.

    Args:
        files: The tokenizer's files by name. They are kept, so that a saved model has its tokenizer.
    """

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = dict(files)
        try:
            tokenizer = json.loads(files["tokenizer.json"])
            ids, added = tokenizer["model"]["vocab"], tokenizer["added_tokens"]
            decoder = (tokenizer["decoder"] or {}).get("type")
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"tokenizer.json is missing or damaged: {error!r}") from error
        if decoder != "ByteLevel":
            raise ValueError(f"The block needs a byte-level BPE tokenizer, and this one decodes by {decoder}.")

        to_latin1 = {ord(char): byte for byte, char in bytes_to_unicode().items()}
        self._bytes = {id_: token.translate(to_latin1).encode("latin-1", "replace") for token, id_ in ids.items()}
        self._check_digits()
        self._bytes.update({token["id"]: token["content"].encode() for token in added})
        self._bytes[PADDING] = b""
        self.special_ids = frozenset(token["id"] for token in added if token["special"])
        *self.symbol_ids, self.newline_id = self._find([*SYMBOLS, "\n"])
        self._banned: dict[tuple[Guard, int], torch.Tensor] = {}

    def _check_digits(self) -> None:
        for token in self._bytes.values():
            if len(token) > 1 and token.translate(None, b"0123456789") != token:
                raise ValueError(
                    "The block needs a tokenizer with single-digit tokens, and this one has the token "
                    f"{token.decode(errors='replace')!r}."
                )

    def _find(self, texts: Sequence[str]) -> list[int]:
        wanted = {text.encode(): text for text in texts}
        found = {wanted[token]: id_ for id_, token in self._bytes.items() if token in wanted}
        if missing := [text for text in texts if text not in found]:
            raise ValueError(f"The tokenizer has no single token for {missing}, which the block writes.")
        return [found[text] for text in texts]

    def _join(self, ids: Iterable[int]) -> bytes:
        # A token that was added after loading has no known text. It must still separate its neighbours.
        return b"".join([self._bytes.get(id_, b"\n") for id_ in ids])

    def decode(self, ids: Iterable[int]) -> str:
        return self._join(ids).decode(errors="replace")

    def prefixes(self, ids: Sequence[int], positions: Iterable[int]) -> tuple[str, list[int | None]]:
        """The text of `ids`, and where it stands after each of the rising `positions`.

        That place is `None` for a token that ends inside a character.
        """
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        pieces, start, length = [], 0, 0
        ends: list[int | None] = []
        for position in positions:
            pieces.append(decoder.decode(self._join(ids[start : position + 1])))
            start, length = position + 1, length + len(pieces[-1])
            ends.append(None if decoder.getstate()[0] else length)
        return "".join(pieces), ends

    def spell(self, text: str) -> Iterator[int]:
        """The token ids with which the block writes `text`."""
        while text:
            symbol = first_symbol(text)
            yield self.symbol_ids[SYMBOL_INDEX[symbol]]
            text = text[len(symbol) :]

    def banned(self, guard: Guard, size: int) -> torch.Tensor:
        """A mask over `size` logits of the tokens that `guard` bans."""
        mask = self._banned.get((guard, size))
        if mask is None:
            if len(self._banned) >= _MOST_MASKS:
                self._banned.clear()
            texts = (self._bytes.get(id_, b"\n").decode(errors="replace") for id_ in range(size))
            # A mask made in inference mode could not take part in a later backward pass.
            with torch.inference_mode(False):
                mask = torch.frombuffer(bytearray(map(guard.allows, texts)), dtype=torch.bool).logical_not()
            self._banned[guard, size] = mask
        return mask
