base_model: tiny/base
steps: 120
checkpoint_every: 60
device: cpu
