"""A space of few dimensions is far from one of many orthonormal functions, and what follows."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, product
from math import comb, floor, prod

from constructions.random_relu.notation import (
    PI,
    TALK,
    are_orthonormal,
    cube,
    dot,
    feature,
    wave,
)
from verify import (
    Exact,
    FeatureSpan,
    Statement,
    claim,
    exact,
    inner_product,
    lattice_count,
    lattice_points,
    uncheckable,
)

# The arguments (a, t) of features relu(a.x - t); the fifth and the sixth repeat a direction.
RIDGES = (
    ((1, 1), 0),
    ((1, -1), 0),
    ((-1, -1), 0),
    ((1, 2), "1/2"),
    ((-1, 1), 0),
    ((2, 2), 0),
    ((0, 1), -2),
)
DIMENSION_LEMMA = "the dimension lemma for every space; dimension_lemma checks particular ones"
LEGENDRE = ("1", "sqrt(3)*x1", "sqrt(5)*(3*x1^2 - 1)/2", "sqrt(7)*(5*x1^3 - 3*x1)/2")


def relu_span(r: int) -> FeatureSpan:
    return FeatureSpan([feature(*ridge) for ridge in RIDGES[:r]], on=cube(2))


def width_fraction(eta: Exact) -> Exact:
    """The least r/N, if a squared distance of at most eta is to have probability 0.9.

    The expected squared distance is then at most 0.9 eta + 0.1, and it is at least 1 - r/N.
    """
    return exact(1 - (Fraction(9, 10) * eta + Fraction(1, 10)), "least r/N")


@claim(r=(1, 4, 7), source=TALK, covers="W-DIM")
def dimension_lemma(r: int) -> Iterator[Statement]:
    """The squared distances from N orthonormal functions to a space W sum to at least N - dim W,
    so one of them is at least 1 - dim W/N. Here W is spanned by r ReLUs, and N = 9."""
    span = relu_span(r)
    rank = int(span.dimension)
    distances = [span.squared_distance(wave(alpha)) for alpha in lattice_points("sqrt(2)", 2)]
    yield exact(sum(distances), "sum of squared distances") >= len(distances) - rank
    yield max(distances) >= 1 - Fraction(rank, len(distances))


@claim(r=(1, 2, 3, 4), source=TALK, covers="W-DIM")
def dimension_lemma_equality(r: int) -> Statement:
    """The sum is exactly N - dim W if W lies in the span of the N functions. Here they are the
    first four Legendre polynomials, and W is spanned by r cubics."""
    span = FeatureSpan([f"(x1 - {j})^3" for j in range(r)], on=cube(1))
    total = sum(map(span.squared_distance, LEGENDRE))
    return exact(total, "sum of squared distances") == len(LEGENDRE) - span.dimension


@claim(r=(1, 2, 3), source=TALK, covers="W-DIM")
def dimension_lemma_is_sharp(r: int) -> Iterator[Statement]:
    """If W is spanned by a uniform r-subset of the N functions, each has expected squared distance
    exactly 1 - r/N. Each also lies in some W: which function is far depends on W."""
    spans = [FeatureSpan(subset, on=cube(1)) for subset in combinations(LEGENDRE, r)]
    for phi in LEGENDRE:
        distances = [span.squared_distance(phi) for span in spans]
        mean = exact(sum(distances), "sum") / len(spans)
        yield exact(mean, "expected squared distance") == 1 - Fraction(r, len(LEGENDRE))
        yield min(distances) == 0


@claim(source=TALK, covers="W-LOWER")
def lower_bound_constant() -> Iterator[Statement]:
    """Under any distribution of features, some L-Lipschitz f has
    MinWidth >= 0.9 (1 - pi^2/162) Q(L/(18 eps), d).

    f is c T_alpha with c = L/(sqrt(2) pi k), k = L/(18 eps). Only L/k and eps enter, and scaling
    f makes eps = 1. What is checked is the constant that the dimension lemma then gives.
    """
    amplitude = 18 / exact("sqrt(2)*pi")
    fraction = width_fraction(1 / amplitude**2)
    yield (fraction == "9*(1 - pi^2/162)/10").trusting(DIMENSION_LEMMA)
    yield fraction > "0.84516"


@claim(r=(4, 7), source=TALK, covers="W-LOWER")
def lower_bound_instance(r: int) -> Iterator[Statement]:
    """With eps = 1, L = 18 sqrt(2) and d = 2, these r < 0.84516 Q features miss one of the
    L-Lipschitz functions c T_alpha by more than eps."""
    span, k = relu_span(r), exact("sqrt(2)")
    amplitude = 18 * k / (exact("sqrt(2)*pi") * k)
    yield exact(r, "width") < exact("0.84516") * lattice_count(k, 2)
    targets = (f"({amplitude})*{wave(alpha)}" for alpha in lattice_points(k, 2))
    yield max(map(span.squared_distance, targets)) > 1


@claim(
    terms=(1, 2, 10), source=TALK, covers="W-HARD", erratum="informal", corrected="hard_function"
)
def hard_function_as_stated(terms: int) -> Statement:
    """eps sin(pi (x1 + x2 + ...)) is hard to approximate within eps, so its norm exceeds eps.

    Its norm is eps/sqrt(2), so 0 approximates it. The talk suppresses the amplitude and the number
    of terms. Here eps = 1.
    """
    f = f"sin(pi*{dot([1] * terms)})"
    return exact(inner_product(f, f, on=cube(terms)), "squared norm") > 1


@claim(
    cases=[{"d": d, "lipschitz": L} for d, L in ((2, 18), (4, 18), (4, 26), (5, 100), (6, 31))],
    source=TALK,
    covers="W-HARD",
)
def hard_function(d: int, lipschitz: int) -> Iterator[Statement]:
    """f = 4 sqrt(2) eps sin(pi (x_1 + ... + x_l)), l = min(ceil(d/2), floor(L^2/(32 pi^2 eps^2))),
    is L-Lipschitz, and has MinWidth >= (27/32) C(d, l) under any symmetric distribution.

    Its C(d, l) permuted copies are orthogonal, of norm 4 eps and equally hard. Here eps = 1.
    """
    terms = min((d + 1) // 2, floor(lipschitz**2 / (32 * PI**2)))
    amplitude = exact("4*sqrt(2)")
    yield exact(amplitude * PI * exact(f"sqrt({terms})"), "Lipschitz constant") <= lipschitz
    sums = {dot([int(i in subset) for i in range(d)]) for subset in combinations(range(d), terms)}
    copies = [f"({amplitude})*sin(pi*{total})" for total in sorted(sums)]
    yield are_orthonormal([f"{f}/4" for f in copies], cube(d))
    eta = 1 / inner_product(copies[0], copies[0], on=cube(d))
    bound = exact(width_fraction(eta) * len(copies), "lower bound on MinWidth")
    yield (bound == Fraction(27, 32) * comb(d, terms)).trusting(DIMENSION_LEMMA)


def parity_errors(kernel: str, d: int, n: int) -> tuple[list[Exact], Exact]:
    """Each parity's least mean-square error from n queries, and the rank of the kernel's matrix."""
    points = list(product((-1, 1), repeat=d))

    def similarity(x: tuple[int, ...], y: tuple[int, ...]) -> int | Fraction:
        t = sum(a * b for a, b in zip(x, y))
        values = {"delta": int(t == d), "linear": t, "quadratic": (1 + t) ** 2}
        return Fraction(1, 1 + d - t) if kernel == "cauchy" else values[kernel]

    span = FeatureSpan([[similarity(x, query) for x in points] for query in points[:n]])
    subsets = product((0, 1), repeat=d)
    parities = ([prod(a**s for a, s in zip(x, subset)) for x in points] for subset in subsets)
    return list(map(span.squared_distance, parities)), span.dimension


QUERIES = ({"d": 3, "n": 5}, {"d": 4, "n": 4}, {"d": 4, "n": 14})


@claim(cases=QUERIES, kernel=("linear", "quadratic", "cauchy"), source=TALK, covers="W-KERNEL")
def kernel_bound(kernel: str, d: int, n: int) -> Iterator[Statement]:
    """The least mean-square errors of a kernel method on the 2^d parities sum to 2^d - rank. So
    error eps on all of them takes n >= (1 - eps) 2^d queries, if neither the kernel nor the
    queries depend on the target."""
    errors, rank = parity_errors(kernel, d, n)
    yield exact(sum(errors), "sum of the errors") == 2**d - rank
    yield exact(n, "queries") >= (1 - max(errors)) * 2**d


@claim(cases=QUERIES, source=TALK, covers="W-KERNEL")
def kernel_bound_is_sharp(d: int, n: int) -> Iterator[Statement]:
    """With the kernel 1{x = y} and n distinct queries, every parity has error exactly 1 - n/2^d."""
    errors, _ = parity_errors("delta", d, n)
    yield min(errors) == 1 - Fraction(n, 2**d)
    yield max(errors) == 1 - Fraction(n, 2**d)


UNCHECKABLE_LOWER_BOUNDS = uncheckable(
    "W-LOWER and W-HARD, for every distribution",
    "They range over all distributions of features. The dimension lemma is checked on particular "
    "spaces, as are the orthogonality and the constants that lead from it to the bounds.",
)
