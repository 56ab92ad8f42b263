"""Networks with parameters, and proofs for all values of those parameters."""
