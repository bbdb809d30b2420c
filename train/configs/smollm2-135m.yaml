base_model: HuggingFaceTB/SmolLM2-135M
base_revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
steps: 100
batch_size: 2
learning_rate: 0.3
