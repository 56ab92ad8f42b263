"""Networks and formulas as exact values, floats, mpmath numbers and SymPy expressions."""
