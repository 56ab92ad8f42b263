"""What rounding to floats does to a network, bounded in exact arithmetic."""
