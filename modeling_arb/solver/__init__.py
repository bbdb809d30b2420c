"""The LoRA for word problems, and the turns in which it acts."""
