"""What is measured of a network: errors, norms, integrals, counts and the effects of rounding."""
