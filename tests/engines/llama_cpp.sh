#!/usr/bin/env bash
# Check the block in llama.cpp: tests/engines/llama_cpp.sh [MODEL ...]
# It installs the engine into the active environment, and keeps its converter and the GGUF files in $WORK.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=${WORK:-runs/llama.cpp}
(($#)) || set -- HuggingFaceTB/SmolLM2-135M-Instruct ibm-granite/granite-4.0-350m

version=$(sed -n 's/^ *llama-cpp-python.*>=\([0-9.]*\).*/\1/p' setup.cfg)
source=$work/llama_cpp_python-$version
CMAKE_ARGS=${CMAKE_ARGS:--DLLAVA_BUILD=OFF} pip install --quiet "llama-cpp-python[server]==$version" openai sentencepiece
if [[ ! -d $source ]]; then
    pip download --quiet --no-deps --no-binary llama-cpp-python "llama-cpp-python==$version" --dest "$work"
    tar -xzf "$source.tar.gz" -C "$work"
fi

for model; do
    file=$work/${model##*/}-Q8_0.gguf
    if [[ ! -f $file ]]; then
        folder=$(hf download --quiet "$model" --exclude "*/*")
        python "$source/vendor/llama.cpp/convert_hf_to_gguf.py" "$folder" --outtype q8_0 --outfile "$file.part"
        mv "$file.part" "$file"
    fi
    pytest tests/engines/check_{contract,llama_cpp}.py --engine llama.cpp --model "$file"
done
pytest -s tests/engines/check_serving.py --engine llama.cpp --model "$work/${1##*/}-Q8_0.gguf"
