"""Stream a model's replies, with the stretches that the block wrote marked."""

import codecs
from collections.abc import Callable
from typing import Any

import torch
from transformers.generation import BaseStreamer

from hub_card.evaluation.replies import room_after

# Receives each new piece of a reply, and whether the block wrote it.
Show = Callable[[str, bool], None]


class _MarkingStreamer(BaseStreamer):
    """It decodes bytes, since a tokenizer drops the space before a token that it is given alone."""

    def __init__(self, model: Any, show: Show, options: dict[str, Any], is_chat: bool) -> None:
        self.model, self.show, self.options = model, show, options
        self.vocabulary = model.calculator.vocabulary
        self.decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self.trims = is_chat and self.vocabulary.trims_start
        self.ids: list[int] = []

    def put(self, value: torch.Tensor) -> None:
        if not self.ids:  # the prompt
            self.ids = value.flatten().tolist()
            return
        for id_ in value.flatten().tolist():
            (step,) = self.model.trace(self.ids, len(self.ids) - 1, **self.options)
            self.ids.append(id_)
            text = "" if id_ in self.vocabulary.special_ids else self.decoder.decode(self.vocabulary.join([id_]))
            written = text.lstrip() if step.symbol == self.vocabulary.decode([id_]) else ""
            plain = text.removesuffix(written)
            self.show(plain.removeprefix(" ") if self.trims else plain, False)
            self.show(written, True)
            self.trims = self.trims and not text

    def end(self) -> None:
        self.show(self.decoder.decode(b"", final=True), False)


class Conversation:
    """Chat turns, or separate completions if the model has no chat template or `raw` is set."""

    def __init__(self, model: Any, tokenizer: Any, raw: bool = False) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.is_chat = bool(tokenizer.chat_template) and not raw
        self.messages: list[dict[str, str]] = []

    def reply(self, prompt: str, show: Show, max_new_tokens: int, temperature: float = 0.0, **options: Any) -> str:
        """`options` are those of the block, such as `use_arb` and `arb_decimals`."""
        if not prompt.strip():
            raise ValueError("The prompt is empty.")
        messages = [*self.messages, {"role": "user", "content": prompt}]
        if self.is_chat:
            prompt = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        # A chat template writes its own start token.
        encoded = self.tokenizer.encode(prompt, add_special_tokens=not self.is_chat, verbose=False)
        ids = torch.tensor([encoded], device=self.model.device)
        sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
        output = self.model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            **sampling,
            **options,
            max_new_tokens=room_after(self.model, len(encoded), max_new_tokens),
            pad_token_id=self.tokenizer.pad_token_id,
            streamer=_MarkingStreamer(self.model, show, options, self.is_chat),
        )
        text = self.tokenizer.decode(output[0, len(encoded) :], skip_special_tokens=True)
        self.messages = [*messages, {"role": "assistant", "content": text}]
        return text
