"""transformers' server, with a model that `arb run` could load. The model runs in a process of its own."""

import asyncio
from typing import Any

from arb_calculator import OPTION_NAMES, Calculator
from arb_engines.extras import needs_extra
from hub_card.releases import load

from .middleware import ArbMiddleware, current_exchange

with needs_extra("serve", "the server of transformers 5.27 or newer"):
    import fastapi  # noqa: F401  (transformers' modules load without these two, and fail later)
    import openai  # noqa: F401
    import uvicorn
    from transformers.cli.serving.chat_completion import ChatCompletionHandler
    from transformers.cli.serving.completion import CompletionHandler
    from transformers.cli.serving.model_manager import EngineClient, ModelLoader, ModelManager
    from transformers.cli.serving.response import ResponseHandler
    from transformers.cli.serving.server import build_server
    from transformers.cli.serving.systemone import SystemOneHandler
    from transformers.cli.serving.transcription import TranscriptionHandler
    from transformers.cli.serving.utils import GenerationState, canonical_model_id


class _Loader(ModelLoader):
    """Loads in the model's process alone, which then tells the server what it needs to know."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def load_model_and_processor(self, model_id: str, on_progress: Any = None) -> Any:
        return load(*self.arguments)

    def load_config(self, model_id: str) -> Any:
        return None, None

    def load_processor(self, model_id: str) -> Any:
        return None


def _describe(model: Any, tokenizer: Any) -> tuple[Any, ...]:
    return model.config, model.generation_config, tokenizer, model.arb_options


class _Engine(EngineClient):
    async def generate_non_streaming(self, inputs: Any, generation_kwargs: dict[str, Any]) -> Any:
        result = await super().generate_non_streaming(inputs, self._begin(inputs, generation_kwargs))
        current_exchange.get().reply = result[-1]
        return result

    def generate_streaming(self, inputs: Any, generation_kwargs: dict[str, Any], response_parser: Any = None) -> Any:
        queue, streamer = super().generate_streaming(inputs, self._begin(inputs, generation_kwargs), response_parser)
        reply, put_token = current_exchange.get().reply, streamer.put_token

        def note_and_put(token_id: int) -> None:
            reply.append(token_id)
            put_token(token_id)

        streamer.put_token = note_and_put
        return queue, streamer

    @staticmethod
    def _begin(inputs: Any, generation_kwargs: dict[str, Any]) -> dict[str, Any]:
        exchange = current_exchange.get()
        exchange.prompt = inputs["input_ids"][0].tolist()
        # A request's `generation_config` may hold options too.
        kwargs = generation_kwargs | exchange.options
        exchange.options = {name: kwargs[name] for name in OPTION_NAMES if name in kwargs}
        return kwargs


def build(model: str, device: str | None, dtype: str, context: int | None) -> uvicorn.Server:
    loader, state = _Loader(model, device, dtype), GenerationState(max_model_len=context)
    engine = _Engine(canonical_model_id(model), loader, state)
    try:
        engine.model_config, engine.generation_config, engine.processor, defaults = asyncio.run(
            engine.submit(_describe)
        )
    except RuntimeError as error:
        raise ValueError(f"{model} did not load: {error}") from None

    manager = ModelManager(loader, state)
    manager.force_model, manager.engines[engine.model_id] = model, engine
    app = build_server(
        manager,
        ChatCompletionHandler(manager, state),
        CompletionHandler(manager, state),
        ResponseHandler(manager, state),
        TranscriptionHandler(manager),
        SystemOneHandler(manager, state),
    )

    async def stop_if_the_model_died() -> None:
        server.should_exit |= manager.is_dead

    app_with_block = ArbMiddleware(app, Calculator.from_tokenizer(engine.processor), defaults)
    server = uvicorn.Server(uvicorn.Config(app_with_block, callback_notify=stop_if_the_model_died, timeout_notify=5))
    return server
