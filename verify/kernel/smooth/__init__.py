"""Taylor models in ball arithmetic: the rule `taylor`. docs/smooth.md describes the method."""
