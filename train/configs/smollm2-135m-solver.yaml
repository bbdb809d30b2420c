recipe: solver
base_model: smollm2-135m-instruct
steps: 900
batch_size: 12
warmup_steps: 20
max_grad_norm: 1.0
dtype: bfloat16
options:
  mawps: data/mawps
  scenes_share: 0
stages:
  - learning_rate: 0.001
    options: {gsm8k: data/gsm8k, gsm8k_share: 0.1}
  - learning_rate: 0.0007
    seed: 1
    options: {mawps_share: 0.25, long_share: 0.15}
