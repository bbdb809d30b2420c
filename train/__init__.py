"""Training with Accelerate. The folder is `train/`, and it installs as `arb_train`."""
