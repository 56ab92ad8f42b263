"""Holding claims to a committed baseline, and telling CI what changed."""
