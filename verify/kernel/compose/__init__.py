"""Proof rules that build on lemmas about parts of a network."""
