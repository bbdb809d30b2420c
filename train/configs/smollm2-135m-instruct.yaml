base_model: HuggingFaceTB/SmolLM2-135M-Instruct
base_revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
steps: 100
batch_size: 2
learning_rate: 0.3
