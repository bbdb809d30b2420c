"""The released adapters: finding, evaluating, describing, exporting and mounting them."""
