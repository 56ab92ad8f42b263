"""Plans for the exact rules on piecewise-polynomial problems."""
