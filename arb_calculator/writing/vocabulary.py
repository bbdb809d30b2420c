"""A tokenizer, analysed once: the text of each token, and the tokens that spell a text."""

import codecs
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, Self

# The text of an id that the vocabulary lacks. It could be anything, and no calculation reads across it.
UNKNOWN = "\ufffd"
PADDING = -1  # an id without text

_PRINTED_BYTES = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HIDDEN_BYTES = sorted(set(range(256)).difference(_PRINTED_BYTES))
_BYTE_LEVEL_SHIFT = {256 + index: byte for index, byte in enumerate(_HIDDEN_BYTES)}
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
_LONGEST_SPELLED = 16
_CHUNK, _MOST_CHUNKS = 512, 2048  # tokens in a chunk of text; so many take about 10 MB


def byte_level_bytes(token: str) -> bytes:
    """The bytes of a token in the alphabet of byte-level BPE."""
    return token.translate(_BYTE_LEVEL_SHIFT).encode("latin-1", "replace")


class _Bytes(dict[int, bytes]):
    def __missing__(self, id_: int) -> bytes:
        return UNKNOWN.encode()


class _Encoder:
    """Encodes without changing a tokenizer's padding, which its owner may be using in another thread."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer

    def __call__(self, text: str) -> list[int]:
        if (backend := getattr(self.tokenizer, "backend_tokenizer", None)) is None:
            return self.tokenizer.encode(text, add_special_tokens=False)
        encoding = backend.encode(text, add_special_tokens=False)
        return [id_ for id_, real in zip(encoding.ids, encoding.attention_mask, strict=True) if real]


class Vocabulary:
    """What the block knows of a tokenizer.

    Args:
        tokens: The bytes of each token in the middle of a text, by id. A special token has those of its name.
        special_ids: The tokens that a decoded reply leaves out.
        encode: Text to ids, with no token added. Without it, a text is spelled with the longest tokens that fit.
        trims_start: Whether decoding drops the space at the start of a text, as SentencePiece does.
    """

    def __init__(
        self,
        tokens: Iterable[bytes],
        special_ids: Iterable[int] = (),
        encode: Callable[[str], Sequence[int]] | None = None,
        trims_start: bool = False,
    ) -> None:
        self._bytes = _Bytes(enumerate(tokens))
        self.size = len(self._bytes)
        self._bytes[PADDING] = b""
        self._chunks: dict[Hashable, bytes] = {}
        self.special_ids, self.encode, self.trims_start = frozenset(special_ids), encode, trims_start

    @classmethod
    def from_tokenizer(cls, tokenizer: Any) -> Self:
        """The vocabulary of a transformers tokenizer of any kind, as its own decoder gives it."""
        encode, backend = _Encoder(tokenizer), getattr(tokenizer, "backend_tokenizer", None)
        decode = backend.decode_batch if backend else tokenizer.batch_decode
        added = getattr(tokenizer, "added_tokens_decoder", {})
        size = max(len(tokenizer), max(added, default=0) + 1)
        # Each token is decoded after another, since a decoder may treat the start of a text differently.
        anchor = encode("0")[-1]
        start, *texts = decode([(anchor,), *zip(repeat(anchor), range(size))], skip_special_tokens=False)
        tokens = [(text[len(start) :] or UNKNOWN).encode() for text in texts]
        for id_ in [id_ for id_, text in enumerate(texts) if UNKNOWN in text]:  # parts of characters
            name = tokenizer.convert_ids_to_tokens(id_)
            if byte := _BYTE_TOKEN.fullmatch(name):
                tokens[id_] = bytes.fromhex(byte[1])
            elif UNKNOWN not in name:
                tokens[id_] = byte_level_bytes(name)
        special = {*tokenizer.all_special_ids, *(id_ for id_, token in added.items() if token.special)}
        spaced = next(id_ for id_, token in enumerate([*tokens, b" "]) if token.startswith(b" "))
        return cls(tokens, special, encode, not decode([[spaced]], skip_special_tokens=False)[0].startswith(" "))

    def join(self, ids: Iterable[int]) -> bytes:
        return b"".join(map(self._bytes.__getitem__, ids))

    def decode(self, ids: Iterable[int]) -> str:
        return self.join(ids).decode(errors="replace")

    def texts(self, size: int) -> list[str]:
        """The text of each of the first `size` ids. A model may have more logits than its tokenizer has tokens."""
        return self._texts[:size] + [UNKNOWN] * (size - self.size)

    def ending(self, ids: Sequence[int], length: int) -> tuple[str, bytes]:
        """The last `length` characters of the text of `ids`, and the first bytes of a character that follows them."""
        data, text, used, start = b"", "", 0, len(ids)
        while start and len(text) < length + 3:  # a cut into a character spoils three at most
            stop, start = start, max(0, start - max(length // 3 + 4, (len(ids) - start) // 2))
            if length > _CHUNK:
                start -= start % _CHUNK
                chunks = (ids[place : min(place + _CHUNK, stop)] for place in range(start, stop, _CHUNK))
                data = b"".join(map(self._recall, chunks)) + data
            else:
                data = self.join(ids[start:stop]) + data
            text, used = codecs.utf_8_decode(data, "replace", False)
        return text[-length:], data[used:]

    def prefixes(self, ids: Sequence[int], positions: Iterable[int]) -> tuple[str, list[tuple[int, bytes]]]:
        """The text of `ids`, and after each of the rising `positions` its length and a character's first bytes."""
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        pieces, ends, start, length = [], [], 0, 0
        for position in positions:
            pieces.append(decoder.decode(self.join(ids[start : position + 1])))
            start, length = position + 1, length + len(pieces[-1])
            ends.append((length, decoder.getstate()[0]))
        return "".join(pieces), ends

    def find(self, text: str) -> int | None:
        """The token that is exactly `text`."""
        return self._ids.get(text.encode())

    def spell(self, text: str, before: str = "", begun: bytes = b"") -> tuple[int, ...]:
        """The tokens that the tokenizer gives `text` after `before`, less its first bytes, `begun`.

        There are none if the text cannot be spelled.
        """
        if not text.encode().startswith(begun):
            return ()
        data, ids = text.encode()[len(begun) :], list(self.encode(before + text)) if self.encode else []
        tail: list[int] = []
        while ids and (token := self._bytes[ids[-1]]) and data.endswith(token):
            tail.insert(0, ids.pop())
            data = data[: -len(token)]
        # What is left is the end of a token that the text so far has cut into.
        head = self._longest_tokens(data)
        return (*head, *tail) if head or not data else ()

    def _recall(self, ids: Sequence[int]) -> bytes:
        """As `join`. A long text is read again at many steps, and all of its chunks but the last stay the same."""
        if len(ids) < _CHUNK:
            return self.join(ids)
        key = (ids.format, ids.tobytes()) if isinstance(ids, memoryview) else tuple(ids)
        if (data := self._chunks.get(key)) is None:
            if len(self._chunks) >= _MOST_CHUNKS:
                self._chunks.clear()
            data = self._chunks[key] = self.join(ids)
        return data

    def _longest_tokens(self, data: bytes) -> tuple[int, ...]:
        ids = []
        while data:
            starts = (data[:length] for length in range(min(len(data), _LONGEST_SPELLED), 0, -1))
            if (token := next(filter(self._ids.__contains__, starts), None)) is None:
                return ()
            ids.append(self._ids[token])
            data = data[len(token) :]
        return tuple(ids)

    @cached_property
    def _texts(self) -> list[str]:
        return [self._bytes[id_].decode(errors="replace") for id_ in range(self.size)]

    @cached_property
    def _ids(self) -> dict[bytes, int]:
        # SentencePiece lists its fallback for each byte first, and the ordinary token with the same text later.
        return {self._bytes[id_]: id_ for id_ in range(self.size)}
