"""Rules for piecewise-linear networks in any number of inputs, which list no vertices."""
