"""Rules that bound an L^p norm part by part, by lemmas about other norms or simpler functions."""
