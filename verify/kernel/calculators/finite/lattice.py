"""Counting the points of Z^d in a Euclidean ball about the origin."""

from math import isqrt
from operator import mul

from flint import fmpz_poly
from gmpy2 import mpz

from verify.kernel.errors import TooLarge

MOST_ROWS = 10**7  # the radius, for d = 2
MOST_SERIES_BITS = 2**28
LARGEST_POWERED_DIMENSION = 400  # above it the recurrence is the faster


def count_lattice_points(n: int, d: int) -> int:
    """The number of integer vectors of length d >= 1 with squared norm at most n >= 0.

    It is r_0 + ... + r_n, for the coefficients r_m of theta^d, theta = 1 + 2 sum_{j>=1} q^(j^2).
    """
    radius = isqrt(n)
    if d == 1:
        return 2 * radius + 1
    if d == 2 and radius <= MOST_ROWS:
        return 1 + 4 * sum(isqrt(n - x * x) + 1 for x in range(1, radius + 1))
    # The count is at most (2 radius + 1)^d, and at most (2d + 1)^n.
    bits = min(d * (radius.bit_length() + 1), n * (d.bit_length() + 1))
    if n * bits > MOST_SERIES_BITS:
        raise TooLarge(
            f"the radius is too large for this dimension: the count's power series "
            f"may take at most {MOST_SERIES_BITS} bits"
        )
    return _by_powering(n, d) if d <= LARGEST_POWERED_DIMENSION else _by_recurrence(n, d)


def _by_powering(n: int, d: int) -> int:
    theta = [1] + [0] * n
    for j in range(1, isqrt(n) + 1):
        theta[j * j] = 2
    return int(fmpz_poly(theta).pow_trunc(d, n + 1)(1))


def _by_recurrence(n: int, d: int) -> int:
    """R = theta^d has theta R' = d theta' R, so m r_m = 2 sum_j ((d + 1) j^2 - m) r_(m - j^2)."""
    squares = [j * j for j in range(1, isqrt(n) + 1)]
    r, zero = [mpz(1)], mpz(0)
    for m in range(1, n + 1):
        earlier = [r[m - square] for square in squares[: isqrt(m)]]
        weighted: mpz = sum(map(mul, earlier, squares), zero)
        r.append(2 * ((d + 1) * weighted - m * sum(earlier, zero)) // m)
    return int(sum(r, zero))
