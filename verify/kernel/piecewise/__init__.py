"""Exact proof rules for piecewise-polynomial problems."""
