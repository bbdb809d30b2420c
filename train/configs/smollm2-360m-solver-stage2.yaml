recipe: solver
base_model: runs/smollm2-360m-solver-stage1
steps: 600
batch_size: 12
learning_rate: 0.0006
warmup_steps: 20
max_grad_norm: 1.0
seed: 1
dtype: bfloat16
options:
  gsm8k: data/gsm8k
  gsm8k_share: 0.1
  mawps: data/mawps
  mawps_share: 0.2
  long_share: 0.15
  mawps_worked: false
  scenes_share: 0
