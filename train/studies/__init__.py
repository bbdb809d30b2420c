"""The studies of `arb study`. Each is a set of runs of the product's own trainer, a table and a plot."""
