"""Building networks: from units, from matrices and from other networks."""
