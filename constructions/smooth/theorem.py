"""The error and size of the whole network."""

from collections.abc import Iterator

from constructions._calculus import multi_indices, partial, sup_norm, unit_cube, variables
from constructions._sources import POSTER
from constructions.smooth.assembly import Design, approximant, cellwise
from verify import Statement, claim, exact, good_region, sup_error, uncheckable

LSYZ = 'Lu, Shen, Yang and Zhang, "Deep network approximation for smooth functions", as recalled'
CUBIC = "x^3/6"


def _cases(f: str, d: int, *sizes: tuple[int, int, int]) -> list[dict[str, object]]:
    return [{"f": f, "d": d, "q": q, "n": n, "ell": ell} for q, n, ell in sizes]


CASES = [
    *_cases(CUBIC, 1, (1, 2, 1), (2, 2, 1), (2, 3, 1), (2, 2, 2), (3, 2, 1)),
    *_cases("sin(x)", 1, (2, 2, 1)),
    *_cases("x^2*y/2", 2, (2, 2, 1)),
]


@claim(
    cases=[{"f": CUBIC, "d": 1}, {"f": "sin(x)", "d": 1}, {"f": "x^2*y/2", "d": 2}],
    q=3,
    source=POSTER,
    covers="C4",
)
def hypothesis(f: str, d: int, q: int) -> Iterator[Statement]:
    """The functions used here, and their partial derivatives up to order q, lie in [-1, 1]."""
    return (sup_norm(partial(f, alpha), d) <= 1 for alpha in multi_indices(d, q + 1))


@claim(cases=CASES, source=POSTER, covers="C2 C3 C4")
def error(f: str, d: int, q: int, n: int, ell: int) -> Statement:
    """With delta = 1/(3 K^q), the error on the whole cube is at most
    B = K^-q (d^q/q! + sum over k < q of (d/K)^k/k! + sum over |alpha| < q of |alpha|/4 + d/3)."""
    network = approximant(f, d, q, n, ell)
    return sup_error(network, f, on=unit_cube(d)) <= Design(d, q, n, ell).error


@claim(cases=(CASES[1], CASES[-1]), source=POSTER, covers="C4")
def error_on_the_cells(f: str, d: int, q: int, n: int, ell: int) -> Statement:
    """Before the medians, the error off the strips is at most B - d delta."""
    design = Design(d, q, n, ell)
    cells = good_region(*variables(d), cells=design.cells, delta=design.delta)
    return sup_error(cellwise(f, design), f, on=cells) <= design.cell_error


@claim(q=(1, 2), source=POSTER, covers="C4")
def medians_are_needed(q: int) -> Statement:
    """Before the medians, the error on the strips exceeds 1. Here f = x^3/6, N = 2 and L = 1."""
    return sup_error(cellwise(CUBIC, Design(1, q, 2, 1)), CUBIC, on=unit_cube(1)) > 1


@claim(cases=CASES, source=POSTER, covers="C4")
def size(f: str, d: int, q: int, n: int, ell: int) -> Iterator[Statement]:
    """The depth is O(L log L), the width O(N log N), and no parameter exceeds
    max(3 (NL)^(2q/d), 2R, L, 6).

    With E = ceil(log2 2L), H = ceil((ceil(q log2 K) + 1)/E), R = max(N, 2), and m >= 1 least with
    R^(2m) >= K^q, the depth is 2 ell + 3 + L(1 + E) + (q - 1)(m + 1) + 2d. The width is at most
    3^d (binomial(q - 1 + d, d) max(H(N + 3) + 1, 2R + q + 2) + 2dn + 2N + d + 6).
    """
    network, design = approximant(f, d, q, n, ell), Design(d, q, n, ell)
    yield network.depth == design.depth
    yield network.width <= design.width
    yield network.largest_parameter <= design.largest_parameter


@claim(cases=CASES, source=LSYZ, covers="C1")
def published_bounds(f: str, d: int, q: int, n: int, ell: int) -> Iterator[Statement]:
    """A network of width 17 q^(d+1) 3^d d (N + 2) log2(8N) and depth 18 q^2 (L + 2) log2(4L) + 2d
    errs by at most 85 (q + 1)^d 8^q (NL)^(-2q/d). The network here is one, since its bound B is
    smaller still."""
    network, design = approximant(f, d, q, n, ell), Design(d, q, n, ell)
    N, L = design.N, design.L
    yield network.width <= f"{17 * q ** (d + 1) * 3**d * d * (N + 2)}*log2({8 * N})"
    yield network.depth <= f"{18 * q * q * (L + 2)}*log2({4 * L}) + {2 * d}"
    yield exact(design.error, "B") <= 85 * (q + 1) ** d * 8**q * design.rate


THEIR_NETWORKS = uncheckable(
    "C1 and C2, for the authors' own networks and for every f, N and L",
    "The poster does not give the weights of either network, and the statements range over all "
    "smooth functions. The variant here meets their bounds for the functions and sizes listed.",
)
