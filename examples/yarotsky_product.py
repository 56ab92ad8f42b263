"""Yarotsky's product on [-M, M]^2, for every number m of teeth.

From "Error bounds for approximations with deep ReLU networks": xy = 2 M^2 (a^2 - b^2 - c^2) with
a = |x + y|/2M, b = |x|/2M and c = |y|/2M, and u^2 is u minus a sum of ever finer teeth.
"""

from fractions import Fraction

from verify import Box, Repeated, all_of, sup_error, theorem

M = 3
BOX = Box(x=(-M, M), y=(-M, M))
HALF = Fraction(1, 2)


def three_times(rows):
    """The same rows for each of the three squares, side by side."""
    size = len(rows[0])
    return [[0] * (i * size) + row + [0] * ((2 - i) * size) for i in range(3) for row in rows]


scale = Fraction(1, 2 * M)
absolute_values = [
    [s * a * scale, s * b * scale] for a, b in ((1, 1), (1, 0), (0, 1)) for s in (1, -1)
]

# Each square has three units: relu(t), relu(t - 1/2) and the running sum. A tooth is 2p - 4q.
PRODUCT = Repeated(
    first=[(absolute_values,), (three_times([[1, 1]] * 3), [0, -HALF, 0] * 3)],
    block=[(three_times([[2, -4, 0], [2, -4, 0], ["-2/4^k", "4/4^k", 1]]), [0, -HALF, 0] * 3)],
    over="k = 1..m-1",
    last=[
        (
            [[f"{2 * M**2 * sign} * {w}" for sign in (1, -1, -1) for w in ("-2/4^m", "4/4^m", 1)]],
            None,
            "identity",
        )
    ],
    state="p1 q1 s1  p2 q2 s2  p3 q3 s3",
)


@theorem(m=(1, 2, 6, 24))
def error():
    """Each square errs by at most 4^(-m-1), from above, so the product is within M^2 4^-m."""
    return sup_error(PRODUCT, "x*y", on=BOX) <= f"{M**2} * 4^-m"


@theorem(m=(1, 24))
def size():
    """It has m + 1 layers of at most nine units."""
    return all_of([PRODUCT.depth == "m + 1", PRODUCT.width == 9])
