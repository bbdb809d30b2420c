recipe: solver
base_model: runs/smollm2-360m-solver-stage2
steps: 1200
batch_size: 16
learning_rate: 0.0006
warmup_steps: 20
max_grad_norm: 1.0
seed: 2
dtype: bfloat16
options:
  gsm8k: data/gsm8k
  gsm8k_share: 0.125
  mawps: data/mawps
  mawps_share: 0.19
  scenes_share: 0.55
  long_share: 0.1
