"""Whole lines, ties and identities: what no enclosure on a bounded cell can settle."""
