base_model: HuggingFaceTB/SmolLM2-360M-Instruct
base_revision: a10cc1512eabd3dde888204e902eca88bddb4951
steps: 100
batch_size: 2
learning_rate: 0.3
