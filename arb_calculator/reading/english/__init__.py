"""English, for the reader."""
