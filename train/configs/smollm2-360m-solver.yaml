recipe: solver
base_model: runs/smollm2-360m-solver-stage3
steps: 300
batch_size: 16
learning_rate: 0.0003
warmup_steps: 10
max_grad_norm: 1.0
seed: 3
dtype: bfloat16
options:
  gsm8k: data/gsm8k
  gsm8k_share: 0.375
  mawps: data/mawps
  mawps_share: 0.125
  scenes_share: 0.55
  long_share: 0.1
