"""Proofs for all values of a whole-number parameter."""
