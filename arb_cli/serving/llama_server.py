"""llama-cpp-python's server, with the block in its model."""

from collections.abc import Generator, Sequence
from functools import partial
from typing import Any

from arb_engines.extras import needs_extra
from arb_engines.llama_cpp import ArbLlama

from .middleware import CHAT_PATH, COMPLETION_PATH, ArbMiddleware, Body, current_exchange

with needs_extra("llama-cpp", "llama-cpp-python's server"):
    import llama_cpp
    import uvicorn
    from fastapi import FastAPI
    from llama_cpp.server import app as routes
    from llama_cpp.server.model import LlamaProxy
    from llama_cpp.server.settings import ModelSettings, ServerSettings
    from llama_cpp.server.types import CreateChatCompletionRequest, CreateCompletionRequest


class _ServedLlama(ArbLlama):
    def generate(self, tokens: Sequence[int], **kwargs: Any) -> Generator[int, Any, None]:
        exchange = current_exchange.get()
        exchange.prompt = list(tokens)
        for token in super().generate(tokens, **kwargs, **exchange.options):
            exchange.reply.append(token)
            yield token


def _prepare(llama: ArbLlama, path: str, body: Body) -> None:
    """Refuse a bad request here. The server would answer it with a 500, a broken stream or a crash."""
    if path == CHAT_PATH:
        body["max_tokens"] = body.pop("max_completion_tokens", None) or body.get("max_tokens")
        CreateChatCompletionRequest.model_validate(body)
        if llama.render_chat is None:
            raise ValueError(f"{llama.model_path} has no chat template. Use {COMPLETION_PATH}.")
        try:
            prompt = llama.render_chat(body["messages"], tools=body.get("tools"))
        except Exception as error:  # a template may fail in any way
            raise ValueError(f"The chat template refuses these messages: {error}") from None
    elif path == COMPLETION_PATH:
        prompt = CreateCompletionRequest.model_validate(body).prompt
        if not isinstance(prompt, str):
            raise ValueError("prompt must be a string.")
    else:
        return
    length = len(llama.tokenize(prompt.encode(), add_bos=path != CHAT_PATH, special=True))
    if length >= llama.n_ctx():
        raise ValueError(f"The prompt has {length:,} tokens, and --context allows {llama.n_ctx():,} with the reply.")
    if (grammar := body.get("grammar")) is not None:
        vocab = llama_cpp.llama_model_get_vocab(llama.model)
        if not (sampler := llama_cpp.llama_sampler_init_grammar(vocab, grammar.encode(), b"root")):
            raise ValueError("grammar is not a GBNF grammar with a rule named root.")
        llama_cpp.llama_sampler_free(sampler)


async def _admit_everyone() -> bool:
    return True


def build(llama_arguments: dict[str, Any]) -> uvicorn.Server:
    llama = _ServedLlama(**llama_arguments)

    class Proxy(LlamaProxy):
        @staticmethod
        def load_llama_from_model_settings(settings: ModelSettings) -> ArbLlama:
            return llama

    # The stock `create_app` would load a plain model, let any web page call it, and cut a stream off for a new request.
    routes.set_server_settings(ServerSettings(interrupt_requests=False))
    routes._llama_proxy = Proxy([ModelSettings(model=llama.model_path)])
    app = FastAPI()
    app.include_router(routes.router)
    # The stock check starts a thread for each waiting request. The model would then move among them, and leave its
    # buffers in the memory pool of each.
    app.dependency_overrides[routes.authenticate] = _admit_everyone
    return uvicorn.Server(
        uvicorn.Config(ArbMiddleware(app, llama.calculator, llama.arb_options, partial(_prepare, llama)))
    )
