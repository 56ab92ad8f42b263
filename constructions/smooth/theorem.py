"""The error and size of the whole network."""

from collections.abc import Iterator

from constructions._calculus import multi_indices, partial, sup_norm, unit_cube, variables
from constructions._results import poster
from constructions._sources import OURS, RECALLED
from constructions.smooth.assembly import Design, approximant, cellwise
from verify import Statement, claim, exact, good_region, sup_error, uncheckable

CUBIC, BOWL = "x^3/6", "(x^2 + y^2)/2"


def _cases(f: str, d: int, *sizes: tuple[int, int, int]) -> list[dict[str, object]]:
    return [{"f": f, "d": d, "q": q, "n": n, "ell": ell} for q, n, ell in sizes]


CASES = [
    *_cases(CUBIC, 1, (2, 3, 1), (2, 2, 2), (3, 2, 1)),
    *_cases("sin(x)", 1, (1, 3, 1), (2, 2, 1)),
    *_cases(BOWL, 2, (2, 2, 1)),
]


@claim(
    cases=[{"f": CUBIC, "d": 1}, {"f": "sin(x)", "d": 1}, {"f": BOWL, "d": 2}],
    q=3,
    source=OURS,
    covers=poster.DEEP.step,
)
def hypothesis(f: str, d: int, q: int) -> Iterator[Statement]:
    """The functions used here, and their partial derivatives up to order `q`, lie in [-1, 1]."""
    return (sup_norm(partial(f, alpha), d) <= 1 for alpha in multi_indices(d, q + 1))


@claim(cases=CASES, source=OURS, covers=poster.DEEP)
def error(f: str, d: int, q: int, n: int, ell: int) -> Statement:
    """For these functions and sizes, with `delta = 1/(3*K^q)`, our variant errs on the whole cube
    by at most `B = K^-q*(d^q/factorial(q) + S + T/4 + d/3)`.

    `S` is the sum of `(d/K)^k/factorial(k)` over `k < q`, and `T` the sum of the orders of the
    multi-indices of order below `q`.
    """
    network = approximant(f, d, q, n, ell)
    return sup_error(network, f, on=unit_cube(d)) <= Design(d, q, n, ell).error


@claim(cases=(CASES[0], CASES[-1]), source=OURS, covers=poster.DEEP.step)
def error_on_the_cells(f: str, d: int, q: int, n: int, ell: int) -> Statement:
    """Before the medians, the error of our variant off the strips is at most `B - d*delta`."""
    design = Design(d, q, n, ell)
    cells = good_region(*variables(d), cells=design.cells, delta=design.delta)
    return sup_error(cellwise(f, design), f, on=cells) <= design.cell_error


@claim(q=(1, 2), source=OURS, covers=poster.MEDIAN.remark)
def medians_are_needed(q: int) -> Statement:
    """Before the medians, our variant for `x^3/6` with `N = 2` and `L = 1` errs by more than 1."""
    return sup_error(cellwise(CUBIC, Design(1, q, 2, 1)), CUBIC, on=unit_cube(1)) > 1


@claim(cases=CASES, source=OURS, covers=poster.DEEP)
def size(f: str, d: int, q: int, n: int, ell: int) -> Iterator[Statement]:
    """For these functions and sizes, our variant has the depth
    `2*ell + 3 + L*(1 + E) + (q - 1)*(m + 1) + 2*d`, a width of at most
    `3^d*(binomial(q - 1 + d, d)*max(H*(N + 3) + 1, 2*R + q + 2) + 2*d*n + 2*N + d + 6)`, and no
    parameter above `max(3*(N*L)^(2*q/d), 2*R, L, 6)`.

    Here `E = ceil(log2(2*L))`, `H = ceil((ceil(q*log2(K)) + 1)/E)`, `R = max(N, 2)`, and `m >= 1`
    is the least with `R^(2*m) >= K^q`.
    """
    network, design = approximant(f, d, q, n, ell), Design(d, q, n, ell)
    yield network.depth == design.depth
    yield network.width <= design.width
    yield network.largest_parameter <= design.largest_parameter


@claim(cases=CASES, source=RECALLED, covers=poster.DEEP.remark)
def published_bounds(f: str, d: int, q: int, n: int, ell: int) -> Iterator[Statement]:
    """Our variant is within the recalled width `17*q^(d + 1)*3^d*d*(N + 2)*log2(8*N)` and depth
    `18*q^2*(L + 2)*log2(4*L) + 2*d`, and its bound `B` is below the recalled
    `85*(q + 1)^d*8^q*(N*L)^(-2*q/d)`.

    At these sizes the recalled error bound is larger than the functions themselves.
    """
    network, design = approximant(f, d, q, n, ell), Design(d, q, n, ell)
    N, L = design.N, design.L
    yield network.width <= f"{17 * q ** (d + 1) * 3**d * d * (N + 2)}*log2({8 * N})"
    yield network.depth <= f"{18 * q * q * (L + 2)}*log2({4 * L}) + {2 * d}"
    yield exact(design.error, "B") <= 85 * (q + 1) ** d * 8**q * design.rate


THEIR_NETWORKS = [
    uncheckable(
        theorem,
        "It is about the authors' network, whose weights are not given, and about all smooth "
        "functions and sizes. Our variant is checked for the functions and sizes listed.",
    )
    for theorem in (poster.DEEP, poster.POLYNOMIAL_GROWTH)
]
