"""Finite domains, above all the cube {-1, 1}^d."""
