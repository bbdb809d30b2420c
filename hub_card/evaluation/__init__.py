"""Scoring a model, for `arb eval` and the model card."""
