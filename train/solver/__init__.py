"""The recipe that teaches an -Instruct model to write the calculations of a word problem."""
