base_model: HuggingFaceTB/SmolLM2-360M
base_revision: f8027fd0eaeea54caa13c31d31b9fdc459c38b49
steps: 100
batch_size: 2
learning_rate: 0.3
