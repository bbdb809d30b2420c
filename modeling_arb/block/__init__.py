"""From the calculator's steps to hidden states and logits."""
