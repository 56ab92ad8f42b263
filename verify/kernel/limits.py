"""Sizes past which input is refused. docs/limits.md lists them for users."""

NUMBER_BITS = 2**20
TOTAL_NUMBER_BITS = 2**31
FORMULA_BITS = 2**24
NETWORK_BITS = 2**30
FORMULA_LENGTH = 2**20
FORMULA_DEPTH = 60
FILE_BYTES = 2**28
JSON_ENTRIES = 10**7
UNITS = 10**6
WEIGHTS = 4 * 10**6
DIGITS = 1000
LEMMA_DEPTH = 16
CASE_DEPTH = 100
FAMILY_LINES = 10**4
PRECISION_BITS = 2**16

# Past these a proof rule declines, and another is tried.
POLYNOMIAL_DEGREE = 256
POLYNOMIAL_TERMS = 10**5
CELL_VERTICES = 2**12
