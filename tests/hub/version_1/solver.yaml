recipe: solver
base_model: run
steps: 8
checkpoint_every: 4
batch_size: 2
learning_rate: 0.01
device: cpu
options:
  problems: problems.jsonl
  rank: 2
  mawps_worked: false
  unordered_comparisons: false
