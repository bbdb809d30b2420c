"""`arb serve`: the servers of llama-cpp-python and transformers, behind one layer that adds options and spans."""
