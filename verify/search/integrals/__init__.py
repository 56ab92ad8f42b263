"""Plans proofs of L^p bounds by thin sets, by rivals with few pieces, and by ranges."""
