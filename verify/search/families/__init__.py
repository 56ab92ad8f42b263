"""Finds proofs for all values of the parameters, and values at which a theorem fails."""
