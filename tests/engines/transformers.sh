#!/usr/bin/env bash
# Check the engines' contract and `arb serve` on transformers: tests/engines/transformers.sh [MODEL ...]
# The active environment needs the extra "serve".
set -euo pipefail
cd "$(dirname "$0")/../.."
(($#)) || set -- HuggingFaceTB/SmolLM2-135M-Instruct ibm-granite/granite-4.0-350m

for model; do
    pytest tests/engines/check_contract.py --engine transformers --model "$model"
done
pytest -s tests/engines/check_serving.py --engine transformers --model "$1"
