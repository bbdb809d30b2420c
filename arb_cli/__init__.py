"""The `arb` command: arguments in, text out."""
