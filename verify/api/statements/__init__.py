"""Statements, the exact numbers whose comparisons make them, and the claims that name them."""
