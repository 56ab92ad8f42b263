"""Exact integrals over polytopes, and the inner products and projections built on them."""
