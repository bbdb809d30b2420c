"""The symbols that an injector learns to write, and the vocabulary of a model that has one."""

import json
from collections.abc import Mapping

from arb_calculator.writing.vocabulary import UNKNOWN, Vocabulary, byte_level_bytes

# The order is part of the adapter format. A pair stands here because the base model expects it as one token.
SYMBOLS = (*"0123456789.,- $€£", " -", " $", " €", " £", "-$")


class SymbolVocabulary(Vocabulary):
    """A byte-level BPE vocabulary with one token for each digit and each other symbol.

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
            raise ValueError(f"An injector needs a byte-level BPE tokenizer, and this one decodes by {decoder}.")

        tokens = {id_: byte_level_bytes(token) for token, id_ in ids.items()}
        for token in tokens.values():
            if len(token) > 1 and token.translate(None, b"0123456789") != token:
                raise ValueError(
                    "An injector needs a tokenizer with single-digit tokens, and this one has the token "
                    f"{token.decode(errors='replace')!r}. `modeling_arb.attach` takes any tokenizer."
                )
        tokens.update({token["id"]: token["content"].encode() for token in added})
        super().__init__(
            (tokens.get(id_, UNKNOWN.encode()) for id_ in range(max(tokens) + 1)),
            (token["id"] for token in added if token["special"]),
        )
        found = {symbol: id_ for symbol in SYMBOLS if (id_ := self.find(symbol)) is not None}
        if missing := [symbol for symbol in SYMBOLS if symbol not in found]:
            raise ValueError(f"The tokenizer has no single token for {missing}, which the block writes.")
        self.symbol_ids = list(found.values())
