"""Text → expression."""
