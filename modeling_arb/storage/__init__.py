"""Hub folders and their files."""
