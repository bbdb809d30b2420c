recipe: solver
base_model: runs/smollm2-135m-solver-stage1
steps: 900
batch_size: 12
learning_rate: 0.0007
warmup_steps: 20
max_grad_norm: 1.0
seed: 1
dtype: bfloat16
options:
  mawps: data/mawps
  mawps_share: 0.25
  long_share: 0.15
  mawps_worked: false
  scenes_share: 0
