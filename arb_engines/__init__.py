"""One thin adapter for each inference engine: `arb_engines.vllm` and `arb_engines.llama_cpp`."""
