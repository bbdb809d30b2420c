recipe: solver
base_model: smollm2-360m-instruct
steps: 850
batch_size: 12
learning_rate: 0.0007
warmup_steps: 20
max_grad_norm: 1.0
dtype: bfloat16
options:
  gsm8k: data/gsm8k
  gsm8k_share: 0.3
  mawps: data/mawps
  unordered_comparisons: false
  mawps_worked: false
  scenes_share: 0
