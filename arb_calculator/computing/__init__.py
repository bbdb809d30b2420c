"""Expression → exact value."""
