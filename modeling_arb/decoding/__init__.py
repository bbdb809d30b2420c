"""The block in `generate`."""
