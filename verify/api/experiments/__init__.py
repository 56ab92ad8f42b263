"""Seeded experiments, whose statements are at best tested."""
