recipe: solver
base_model: smollm2-360m-instruct
warmup_steps: 20
max_grad_norm: 1.0
dtype: bfloat16
options:
  gsm8k: data/gsm8k
  mawps: data/mawps
stages:
  - steps: 850
    batch_size: 12
    learning_rate: 0.0007
    options: {gsm8k_share: 0.3, scenes_share: 0}
  - steps: 600
    batch_size: 12
    learning_rate: 0.0006
    seed: 1
    options: {gsm8k_share: 0.1, mawps_share: 0.2, scenes_share: 0, long_share: 0.15}
  - steps: 1200
    batch_size: 16
    learning_rate: 0.0006
    seed: 2
    options: {gsm8k_share: 0.125, mawps_share: 0.19, scenes_share: 0.55, long_share: 0.1}
  - steps: 300
    batch_size: 16
    learning_rate: 0.0003
    warmup_steps: 10
    seed: 3
    options: {gsm8k_share: 0.375, mawps_share: 0.125, scenes_share: 0.55, long_share: 0.1}
