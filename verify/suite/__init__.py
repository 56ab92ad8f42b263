"""Finding claims, running them and keeping their results."""
