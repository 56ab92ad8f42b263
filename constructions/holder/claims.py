"""The hats, the glued Taylor polynomials, and the whole network."""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from operator import or_

from constructions._calculus import (
    ceiling,
    sup_norm,
    unit_cube,
    variables,
)
from constructions._results import lectures
from constructions._sources import LECTURES, OURS, RECALLED
from constructions.holder.network import approximant, design_of, hat
from constructions.holder.taylor import (
    degree_of,
    glued_formula,
    grid,
    hat_formula,
    norm_bounds,
    norm_terms,
)
from constructions.mult import sharp
from constructions.product import rounds
from verify import (
    Box,
    Number,
    Quantity,
    Statement,
    claim,
    exact,
    sup_error,
    uncheckable,
    vanishes,
)

CASES = (
    {"f": "x*(1 - x)", "r": 1, "beta": 2, "m": 8},
    {"f": "x*(1 - x)", "r": 1, "beta": 3, "m": 8},
    {"f": "sin(x)", "r": 1, "beta": "3/2", "m": 8},
    {"f": "x*y/2", "r": 2, "beta": 2, "m": 8},
)


@claim(r=(1, 2), M=(1, 2, 3), source=LECTURES, covers=lectures.HATS)
def partition_of_unity(r: int, M: int) -> Statement:
    """The hats add up to 1 on the whole cube."""
    return sup_norm(" + ".join(hat_formula(a, M) for a in grid(r, M)) + " - 1", r) <= 0


@claim(r=(1, 2, 3), m=(2, 6), source=OURS, covers=lectures.TAYLOR.step)
def hat_network(r: int, m: int) -> Iterator[Statement]:
    """With `2 + (m + 4)*ceil(log2(r))` layers and parameters in [-1, 1], a network is within
    `(r - 1)*4^(-m - 2)` of `H_a/M^r`, and exactly 0 wherever `H_a` is. Here `M = 3` and a = (1/3,
    ..., 1/3)."""
    M, a, cube = 3, (Fraction(1, 3),) * r, unit_cube(r)
    network = hat(a, M, m)
    yield sup_error(network, f"{hat_formula(a, M)}/{M**r}", on=cube) <= (r - 1) * sharp(m)
    whole = dict.fromkeys(variables(r), (0, 1))
    outside = (Box(**{**whole, x: span}) for x in whole for span in (0, ("2/3", 1)))
    yield vanishes(network, on=reduce(or_, outside))
    yield network.depth == 2 + (m + 4) * rounds(r)
    yield network.largest_parameter <= 1


@claim(
    cases=[{key: case[key] for key in ("f", "r", "beta")} for case in CASES],
    source=OURS,
    covers=lectures.HOLDER.step,
)
def in_the_ball(f: str, r: int, beta: Number) -> Iterator[Statement]:
    """Each term of the Hölder norm of f is within its share of the radius `K` that is used."""
    terms = zip(norm_terms(f, r, degree_of(beta)), norm_bounds(f, r, degree_of(beta)))
    return (sup_norm(term, r) <= bound for term, bound in terms)


def taylor_error(f: str, r: int, beta: Number, M: int) -> Quantity:
    return sup_norm(f"{f} - ({glued_formula(f, r, degree_of(beta), M)})", r)


@claim(
    cases=[
        {"f": "x^4", "r": 1, "beta": 3},
        {"f": "sin(x)", "r": 1, "beta": "3/2"},
        {"f": "x^2*y", "r": 2, "beta": 2},
    ],
    M=5,
    source=RECALLED,
    covers=lectures.TAYLOR,
)
def glued_taylor(f: str, r: int, beta: Number, M: int) -> Statement:
    """For these functions, the sum of the `H_a*P_a` is within `K*M^-beta` of f."""
    K = sum(norm_bounds(f, r, degree_of(beta)))
    return taylor_error(f, r, beta, M) <= f"{K}*{M}^-({beta})"


@claim(M=(1, 2, 5), source=OURS, covers=lectures.TAYLOR.remark)
def taylor_for_the_square(M: int) -> Statement:
    """For `x^2` and `beta = 2`, the glued Taylor polynomials err by exactly `1/(4*M^2)`."""
    return taylor_error("x^2", 1, 2, M) == Fraction(1, 4 * M * M)


@claim(cases=CASES, source=OURS, covers=lectures.HOLDER)
def whole_network(
    f: str, r: int, beta: Number, m: int, N: int | None = None, K: Number | None = None
) -> Statement:
    """For these functions, our whole network errs by at most
    `K*M^-beta + B*4^(-m - 2)*(r*(2*M)^r + relu(n - 1)/2)`, plus `4^(-m - 4)` for each rounded
    coefficient of `P_a`.

    By default `N` is the least that is at least `(beta + 1)^r` and `(K + 1)*e^r`, `M` is the
    largest with `(M + 1)^r <= N`, and `B = ceil(2*K*e^r)`.
    """
    design = design_of(f, r, beta, m, N, K)
    return sup_error(approximant(f, r, beta, m, N, K), f, on=unit_cube(r)) <= design.error


@claim(cases=CASES, source=RECALLED, covers=lectures.HOLDER.remark)
def recalled_bound(
    f: str, r: int, beta: Number, m: int, N: int | None = None, K: Number | None = None
) -> Statement:
    """At these sizes, our error bound is below the recalled
    `(2*K + 1)*(1 + r^2 + beta^2)*6^r*N*2^-m + K*3^beta*N^(-beta/r)`.

    That says little, since the recalled bound is then larger than the functions themselves.
    """
    design = design_of(f, r, beta, m, N, K)
    return design.error <= design.recalled_error


@claim(cases=CASES, source=RECALLED, covers=lectures.HOLDER)
def size(
    f: str, r: int, beta: Number, m: int, N: int | None = None, K: Number | None = None
) -> Iterator[Statement]:
    """For these functions, our network's parameters lie in [-1, 1], at most
    `141*(r + beta + 1)^(3 + r)*N*(m + 6)` are not zero, and the width is at most
    `6*(r + ceil(beta))*N`.

    The depth is at most `m + 10 + (m + 4)*ceil(log2(max(r, n)))`, which is within the recalled
    `8 + (m + 5)*(1 + ceil(log2(max(r, beta))))`.
    """
    design = design_of(f, r, beta, m, N, K)
    network, N = approximant(f, r, beta, m, N, K), design.N
    yield network.largest_parameter <= 1
    yield network.nonzero_parameters <= f"141*({r} + {beta} + 1)^{3 + r}*{N * (m + 6)}"
    yield network.width <= 6 * (r + ceiling(beta)) * N
    yield network.depth <= design.depth
    yield exact(design.depth, "depth") <= 8 + (m + 5) * (1 + rounds(max(r, ceiling(beta))))


EVERY_FUNCTION = uncheckable(
    lectures.HOLDER,
    "It ranges over all dimensions and every smoothness. For one or two variables and the "
    "smoothness 2 or 3, the error is proved in pieces, from Taylor's theorem and with unrounded "
    "coefficients. A whole network, and its size, are checked for a few functions only.",
)
