"""Value → spelled answer → tokens to write and to ban."""
