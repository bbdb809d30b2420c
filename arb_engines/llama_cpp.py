"""The block in llama.cpp: `ArbLlama` is used as `llama_cpp.Llama` is. It imports no torch."""

import ctypes
import inspect
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack
from contextvars import Context, ContextVar, copy_context
from functools import cache, partial, wraps
from typing import Any

import numpy as np

from arb_calculator import Action, ArithmeticRules, Calculator, Options
from arb_calculator.chat_templates import Renderer
from arb_calculator.logits import LogitShaper
from arb_calculator.writing.vocabulary import Vocabulary

from .extras import needs_extra
from .options import split_options

with needs_extra("llama-cpp", "llama-cpp-python"):
    import llama_cpp
    from llama_cpp._internals import LlamaSampler
    from llama_cpp.llama_chat_format import Jinja2ChatFormatter

_HIDDEN = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
_GENERATE = inspect.signature(llama_cpp.Llama.generate)

# Chat handlers pass on only the arguments that they know, so a call's options reach `generate` beside them.
# None outside a completion.
_call_options: ContextVar[Mapping[str, Any] | None] = ContextVar("arb_call_options", default=None)


def _taking_options(method: Callable[..., Any]) -> Any:
    @wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        options, kwargs = split_options(kwargs)
        context = copy_context()
        context.run(_call_options.set, {**(_call_options.get() or {}), **options})
        result = context.run(method, *args, **kwargs)
        return _stream_in(context, result) if isinstance(result, Iterator) else result

    return call


def _stream_in(context: Context, chunks: Iterator[Any]) -> Iterator[Any]:
    yield from iter(partial(context.run, next, chunks, None), None)


def _token_bytes(vocab: Any) -> Iterator[bytes]:
    """`Llama.detokenize` would fail on a token of more than 32 bytes."""
    buffer = ctypes.create_string_buffer(64)
    for token in range(llama_cpp.llama_vocab_n_tokens(vocab)):
        while (length := llama_cpp.llama_token_to_piece(vocab, token, buffer, len(buffer), 0, True)) < 0:
            buffer = ctypes.create_string_buffer(-length)
        yield buffer.raw[:length]


def _renderer(template: str, eos_token: str, bos_token: str) -> Renderer:
    formatter = cache(partial(Jinja2ChatFormatter, template, eos_token, bos_token))

    def render(messages: Any, add_generation_prompt: bool = True, **variables: Any) -> str:
        return formatter(add_generation_prompt)(messages=messages, **variables).prompt

    return render


class ArbLlama(llama_cpp.Llama):
    """A `llama_cpp.Llama` that makes the result of every calculation the next tokens.

    The constructor takes `use_arb`, `arb_decimals` and the other options as defaults, and `rules` for mounted formulas.
    `create_completion`, `create_chat_completion`, `generate` and a call of the model take the options too.

    Attributes:
        arb_options: The defaults.
        calculator: The block for the file's tokenizer and chat template.
        render_chat: Gives the prompt for a list of messages, by the file's template. None if it has none.
    """

    _sampler: LlamaSampler | None
    _stack = ExitStack()  # `Llama.__del__` closes it, even after a bad option has ended the constructor

    def __init__(self, model_path: str, *, rules: ArithmeticRules | None = None, **kwargs: Any) -> None:
        options, kwargs = split_options(kwargs)
        self.arb_options = Options(rules or ArithmeticRules()).updated(options)
        super().__init__(model_path, **kwargs)

        vocab, tokenize = self._model.vocab, self.tokenizer_.tokenize
        special = [id_ for id_ in range(self.n_vocab()) if llama_cpp.llama_vocab_get_attr(vocab, id_) & _HIDDEN]
        vocabulary = Vocabulary(_token_bytes(vocab), special, lambda text: tokenize(text.encode(), False, True))
        edges = (self.token_eos(), self.token_bos(), llama_cpp.llama_vocab_pad(vocab))
        template = self.metadata.get("tokenizer.chat_template")
        eos, bos = (vocabulary.decode([id_]) if id_ >= 0 else "" for id_ in edges[:2])
        self.render_chat = _renderer(template, eos, bos) if template else None
        if template:  # The stock handler adds a needless stopping criterion, which would hold known tokens back.
            self._chat_handlers["chat_template.default"] = Jinja2ChatFormatter(template, eos, bos).to_chat_handler()
        self.calculator = Calculator.from_template(vocabulary, self.render_chat, edges)
        self._shaper = LogitShaper(vocabulary, vocabulary.size, np)

    __call__ = _taking_options(llama_cpp.Llama.__call__)
    create_completion = _taking_options(llama_cpp.Llama.create_completion)
    create_chat_completion = _taking_options(llama_cpp.Llama.create_chat_completion)

    def generate(self, *args: Any, **kwargs: Any) -> Generator[int, Sequence[int] | None, None]:
        given, kwargs = split_options(kwargs)
        options = self.arb_options.updated(_call_options.get() or {}).updated(given)
        arguments = _GENERATE.bind(self, *args, **kwargs).arguments
        del arguments["self"]
        return self._generate(options, **arguments)

    def _generate(
        self,
        options: Options,
        tokens: Sequence[int],
        reset: bool = True,
        stopping_criteria: Any = None,
        **sampling: Any,
    ) -> Generator[int, Sequence[int] | None, None]:
        """`Llama.generate`, started again behind each answer. It evaluates what its cache lacks in one batch."""
        ids = [*([] if reset else self._input_ids.tolist()), *tokens]
        due: list[Action | None] = [None]
        sampler, sampled = self._shaping_sampler(due, sampling), None
        # A grammar or a processor may rule a digit out, so with either of them each token goes through the sampler.
        looks_ahead = options.arb_lookahead and sampling.get("grammar") is None and not sampling.get("logits_processor")
        # Where nothing reads the model's state, known tokens go out before their batch, which the reply may never need.
        is_watched = _call_options.get() is None or stopping_criteria or self._logits_all or self.cache is not None
        try:
            while True:
                start = len(ids)
                due[0] = action = self.calculator.action(ids, options.rules) if options.use_arb else None
                while looks_ahead and action and action.is_certain and len(ids) + len(action.tokens) <= self._n_ctx:
                    if not is_watched:
                        yield from action.tokens
                    if llama_cpp.llama_vocab_is_eog(self._model.vocab, action.tokens[-1]):
                        break
                    ids += action.tokens
                    due[0] = action = self.calculator.action(ids, options.rules)
                if sampled is None or len(ids) > start:
                    for token in ids[start:]:
                        sampler.accept(token)
                    sampled = super().generate(ids, logits_processor=sampler)
                ids.append(next(sampled))
                for place in range(start if is_watched else len(ids) - 1, len(ids)):
                    if stopping_criteria and stopping_criteria(self._input_ids[:place], self._scores[:place][-1]):
                        return
                    if sent := (yield ids[place]):
                        ids[place + 1 :], sampled = sent, None
                        break
        finally:
            # A sampler refers to itself and holds 12 bytes for each token, which would pile up until a full collection.
            if self._sampler is sampler:
                self._sampler = None
            sampler.close()

    def _shaping_sampler(self, due: list[Action | None], sampling: dict[str, Any]) -> LlamaSampler:
        """The usual chain of samplers, with the action in `due` after the processors, the penalties and the grammar."""
        sampler, shaper = super()._init_sampler(**sampling), self._shaper

        def shape(candidates: Any) -> None:
            if due[0] is not None:
                # Up to this place in the chain there is one (id, logit, probability) for each token, in order.
                data = ctypes.cast(candidates.contents.data, ctypes.POINTER(ctypes.c_float))
                shaper.apply(np.ctypeslib.as_array(data, (1, candidates.contents.size, 3))[..., 1], due)

        chain = sampler.sampler
        place = 1 + sum(sampling.get(name) is not None for name in ("logits_processor", "grammar"))
        count = llama_cpp.llama_sampler_chain_n(chain) - place
        later = [llama_cpp.llama_sampler_chain_remove(chain, place) for _ in range(count)]
        sampler.add_custom(shape)
        for link in later:
            llama_cpp.llama_sampler_chain_add(chain, link)
        return sampler

    def _init_sampler(self, *args: Any, **kwargs: Any) -> LlamaSampler:
        """A generation that starts again keeps its sampler, with its penalties and its random state."""
        given = kwargs.get("logits_processor")
        return given if isinstance(given, LlamaSampler) else super()._init_sampler(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"arb_options": self.arb_options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        options = state.pop("arb_options")
        super().__setstate__(state)
        self.arb_options = options
