"""The representation f = g(Psi), and the smoothness that g inherits from f.

Throughout, |f(x) - f(y)| <= Q |x - y|^beta in the max norm, with beta <= 1.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, pairwise, product

from constructions._results import lectures
from constructions._sources import LECTURES, OURS
from constructions.kolmogorov.digits import HALF, Point, corners, interleave, separate
from verify import Statement, claim, exact, uncheckable

GRID = (Fraction(0), Fraction(1, 7), Fraction(1, 3), HALF, Fraction(5, 6), Fraction(1))
MISSED = ({"base": 3, "u": "1/3"}, {"base": 2, "u": "1/6"})
DEPTHS = ({"d": 1, "K": 7}, {"d": 2, "K": 4}, {"d": 3, "K": 2})


def _distance(x: Point, y: Point) -> Fraction:
    return max(abs(a - b) for a, b in zip(x, y))


def _exponent(d: int) -> str:
    return f"(log(2)/({d}*log(3)))"


@claim(d=(1, 2, 3), base=(2, 3), source=LECTURES, covers=lectures.INTERLEAVING)
def left_inverse(d: int, base: int) -> Statement:
    """Lambda(Psi(x)) = x at the points with coordinates 0, 1/7, 1/3, 1/2, 5/6 and 1, in base 3 and
    in base 2.

    All their digits are summed. Where this holds, f = g(Psi) whatever f is.
    """
    points = product(GRID, repeat=d)
    worst = max(_distance(separate(interleave(x, base), d, base), x) for x in points)
    return exact(worst, "largest |Lambda(Psi(x)) - x|") == 0


@claim(cases=MISSED, source=OURS, covers=lectures.INTERLEAVING.remark)
def not_onto(base: int, u: str) -> Statement:
    """For `d = 2`, Psi(Lambda(u)) is not `u` at the point 1/3 of the Cantor set, nor at 1/6 in base
    2.

    So Psi misses these values. The representation only needs it to be injective.
    """
    return exact(interleave(separate(Fraction(u), 2, base), base), "Psi(Lambda(u))") != u


def _closest_pairs(d: int, bits: int) -> dict[Fraction, Fraction]:
    """For each distance |Lambda(u) - Lambda(v)| among the values of Psi_K, the least |u - v|."""
    side, length = 2**bits, 3 ** (d * bits)
    whole = [(int(u * length), [int(a * side) for a in x]) for u, x in corners(d, bits)]
    gaps: dict[int, int] = {}
    for (u, x), (v, y) in combinations(whole, 2):
        apart = max([abs(a - b) for a, b in zip(x, y)])
        gaps[apart] = min(v - u, gaps.get(apart, length))
    return {Fraction(apart, side): Fraction(gap, length) for apart, gap in gaps.items()}


def sharp_constant(d: int) -> str:
    return f"2*({3**d - 1}/{3**d + 3})^{_exponent(d)}"


@claim(cases=DEPTHS, source=LECTURES, covers=lectures.OUTER_FUNCTION.step)
def outer_smoothness(d: int, K: int) -> Iterator[Statement]:
    """For any two values `u` and `v` of Psi_K, Lambda(u) and Lambda(v) are within
    `2*abs(u - v)^alpha`, where `alpha = log(2)/(d*log(3))`.

    That gives g its Hölder constant. We find that the factor 2 can be lowered to
    `2*((3^d - 1)/(3^d + 3))^alpha`.
    """
    ratios = (f"{apart}/({gap})^{_exponent(d)}" for apart, gap in _closest_pairs(d, K).items())
    constant = exact(f"max({', '.join(ratios)})", "Hoelder constant of Lambda")
    yield constant <= 2
    yield constant <= sharp_constant(d)


@claim(d=range(1, 7), source=OURS, covers=lectures.OUTER_FUNCTION.remark)
def outer_smoothness_is_sharp(d: int) -> Iterator[Statement]:
    """At `v = 2/(3^d - 1)` and `u = (1 - v)/3^d`, Lambda(u) and Lambda(v) are 1 apart, and
    `3^d*abs(u - v) = (3^d + 3)/(3^d - 1)`.

    Since `3^(d*alpha) = 2`, the lower factor is attained there.
    """
    v = Fraction(2, 3**d - 1)
    u = (1 - v) / 3**d
    yield exact(_distance(separate(u, d), separate(v, d)), "|Lambda(u) - Lambda(v)|") == 1
    yield exact(3**d * (v - u), "3^d |u - v|") == Fraction(3**d + 3, 3**d - 1)


@claim(n=(3, 10, 100), source=OURS, covers=lectures.OUTER_FUNCTION.remark)
def steep_off_the_image(n: int) -> Statement:
    """For `d = 1` and the step f at 1/2, our g = f(Lambda) has the difference quotient `3^n`
    between 1/3 and `1/3 - 3^-n`.

    The point 1/3 is outside the image of Psi, where the representation leaves g free.
    """
    gap = Fraction(1, 3**n)
    after, before = (separate(u, 1)[0] >= HALF for u in (Fraction(1, 3), Fraction(1, 3) - gap))
    return exact((after - before) / gap, "difference quotient of g") == f"3^{n}"


@claim(d=(1, 2, 3), k=(1, 2, 3), source=OURS, covers=lectures.OUTER_FUNCTION.step)
def lipschitz_on_the_image(d: int, k: int) -> Statement:
    """Psi keeps different dyadic cubes of side `2^-k` at least `3^(-k*d)` apart.

    So if f is constant on them, g is Lipschitz on the image of Psi.
    """
    starts = sorted(interleave(corner) for _, corner in corners(d, k))
    # The bits after the k-th add at most as much as at (1, ..., 1), where all are 1.
    reach = interleave((Fraction(1),) * d) - starts[-1]
    gap = min(v - u - reach for u, v in pairwise(starts))
    return exact(gap, "least gap between the images of two cubes") >= Fraction(1, 3 ** (k * d))


EVERY_POINT = uncheckable(
    lectures.INTERLEAVING,
    "It is about infinite expansions and arbitrary functions f. Psi and Lambda are checked at "
    "rational points, and on all pairs of points with a given number of digits.",
)
