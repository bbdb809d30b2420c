"""Stream a model's replies, with the stretches that the block wrote marked."""

from collections.abc import Callable
from typing import Any

import torch
from transformers.generation import BaseStreamer

# Receives each new piece of a reply, and whether the block wrote it.
Show = Callable[[str, bool], None]


class _SpanStreamer(BaseStreamer):
    def __init__(self, model: Any, tokenizer: Any, show: Show, rules: dict[str, Any]) -> None:
        self.model, self.tokenizer, self.show, self.rules = model, tokenizer, show, rules
        self.ids: list[int] = []
        self.unshown = 0

    def put(self, value: torch.Tensor) -> None:
        is_prompt = not self.ids
        self.ids += value.flatten().tolist()
        if not is_prompt:
            text = self.tokenizer.decode(self.ids[self.unshown :], skip_special_tokens=True)
            if text.endswith("\N{REPLACEMENT CHARACTER}"):  # the rest of the character is still to come
                return
            spans = self.model.written_spans(self.ids, self.unshown, **self.rules)
            start = spans[0].start if spans else len(text)
            self.show(text[:start], False)
            self.show(text[start:], True)
        self.unshown = len(self.ids)

    def end(self) -> None:
        self.show(self.tokenizer.decode(self.ids[self.unshown :], skip_special_tokens=True), False)


class Conversation:
    """Chat turns, or separate completions if the model has no chat template or `raw` is set."""

    def __init__(self, model: Any, tokenizer: Any, raw: bool = False) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.is_chat = bool(tokenizer.chat_template) and not raw
        self.messages: list[dict[str, str]] = []

    def reply(
        self, prompt: str, show: Show, max_new_tokens: int, temperature: float = 0.0, use_arb: bool = True, **rules: Any
    ) -> str:
        if not prompt.strip():
            raise ValueError("The prompt is empty.")
        messages = [*self.messages, {"role": "user", "content": prompt}]
        if self.is_chat:
            prompt = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        inputs = self.tokenizer(prompt, return_tensors="pt", verbose=False).to(self.model.device)
        length, limit = inputs.input_ids.shape[1], self.model.config.max_position_embeddings
        if length >= limit:
            raise ValueError(f"The prompt has {length:,} tokens, and the model reads at most {limit:,}.")
        sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
        # With the block off, a right digit is the base model's own.
        marked: Show = show if use_arb else lambda text, written: show(text, False)
        output = self.model.generate(
            **inputs,
            **sampling,
            **rules,
            max_new_tokens=min(max_new_tokens, limit - length),
            pad_token_id=self.tokenizer.pad_token_id,
            streamer=_SpanStreamer(self.model, self.tokenizer, marked, rules),
            use_arb=use_arb,
        )
        text = self.tokenizer.decode(output[0, length:], skip_special_tokens=True)
        self.messages = [*messages, {"role": "assistant", "content": text}]
        return text
