"""A space of few dimensions is far from one of many orthonormal functions, and what follows."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, product
from math import comb, floor, prod

from constructions._results import features
from constructions._sources import FEATURES_TALK, OURS
from constructions.random_relu.notation import (
    PI,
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


@claim(r=(1, 4, 7), source=FEATURES_TALK, covers=features.DIMENSION)
def dimension_lemma(r: int) -> Iterator[Statement]:
    """The squared distances from `N = 9` orthonormal sinusoids to the span W of `r` given ReLUs add
    up to at least N - dim W, and one of them is at least 1 - dim W/N."""
    span = relu_span(r)
    rank = int(span.dimension)
    distances = [span.squared_distance(wave(alpha)) for alpha in lattice_points("sqrt(2)", 2)]
    yield exact(sum(distances), "sum of squared distances") >= len(distances) - rank
    yield max(distances) >= 1 - Fraction(rank, len(distances))


@claim(r=(1, 2, 3, 4), source=OURS, covers=features.DIMENSION.remark)
def dimension_lemma_equality(r: int) -> Statement:
    """The squared distances from the first four Legendre polynomials to the span W of `r` cubics
    add up to exactly 4 - dim W."""
    span = FeatureSpan([f"(x1 - {j})^3" for j in range(r)], on=cube(1))
    total = sum(map(span.squared_distance, LEGENDRE))
    return exact(total, "sum of squared distances") == len(LEGENDRE) - span.dimension


@claim(r=(1, 2, 3), source=OURS, covers=features.DIMENSION.remark)
def dimension_lemma_is_sharp(r: int) -> Iterator[Statement]:
    """If W is spanned by a uniform `r`-subset of four Legendre polynomials, each has an expected
    squared distance of exactly `1 - r/4`. Each also lies in some W."""
    spans = [FeatureSpan(subset, on=cube(1)) for subset in combinations(LEGENDRE, r)]
    for phi in LEGENDRE:
        distances = [span.squared_distance(phi) for span in spans]
        mean = exact(sum(distances), "sum") / len(spans)
        yield exact(mean, "expected squared distance") == 1 - Fraction(r, len(LEGENDRE))
        yield min(distances) == 0


@claim(source=OURS, covers=features.LOWER_BOUND.step)
def lower_bound_constant() -> Iterator[Statement]:
    """Arithmetic for the constant: at `eta = pi^2/162`, the number `1 - (0.9*eta + 0.1)` is
    `0.9*(1 - pi^2/162)`, which exceeds 0.84516.

    That is the share of Q(L/(18 eps), d) which the dimension lemma gives for the sinusoids of
    amplitude `18*eps/(sqrt(2)*pi)`. The lower bound itself is not checked.
    """
    amplitude = 18 / exact("sqrt(2)*pi")
    fraction = width_fraction(1 / amplitude**2)
    yield (fraction == "9*(1 - pi^2/162)/10").trusting(DIMENSION_LEMMA)
    yield fraction > "0.84516"


@claim(r=(4, 7), source=OURS, covers=features.LOWER_BOUND.remark)
def lower_bound_instance(r: int) -> Iterator[Statement]:
    """With `eps = 1`, `L = 18*sqrt(2)` and `d = 2`, these `r < 0.84516*Q` features miss one of the
    `L`-Lipschitz sinusoids by more than `eps`."""
    span, k = relu_span(r), exact("sqrt(2)")
    amplitude = 18 * k / (exact("sqrt(2)*pi") * k)
    yield exact(r, "width") < exact("0.84516") * lattice_count(k, 2)
    targets = (f"({amplitude})*{wave(alpha)}" for alpha in lattice_points(k, 2))
    yield max(map(span.squared_distance, targets)) > 1


@claim(terms=(1, 2, 10), source=OURS, covers=features.HARD_FUNCTION.remark)
def hard_function_norm(terms: int) -> Statement:
    """The sine of `pi` times a sum of coordinates has the squared norm 1/2.

    So it takes an amplitude above `sqrt(2)*eps` to keep it `eps` away from 0.
    """
    f = f"sin(pi*{dot([1] * terms)})"
    return exact(inner_product(f, f, on=cube(terms)), "squared norm") == "1/2"


@claim(
    cases=[{"d": d, "lipschitz": L} for d, L in ((2, 18), (4, 18), (4, 26), (5, 100), (6, 31))],
    source=OURS,
    covers=features.HARD_FUNCTION.step,
)
def hard_function(d: int, lipschitz: int) -> Iterator[Statement]:
    """With `eps = 1`, `4*sqrt(2)` times the sine of `pi` times a sum of
    `l = min(ceil(d/2), floor(L^2/(32*pi^2)))` coordinates has a slope of at most `L`, and its
    `binomial(d, l)` permuted copies are orthogonal, of norm 4.

    Assuming the dimension lemma, its MinWidth is then at least `27/32*binomial(d, l)` under any
    symmetric distribution.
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


@claim(
    cases=QUERIES,
    kernel=("linear", "quadratic", "cauchy"),
    source=FEATURES_TALK,
    covers=features.KERNELS,
)
def kernel_bound(kernel: str, d: int, n: int) -> Iterator[Statement]:
    """For these kernels and `n` queries, the least mean square errors on the `2^d` parities add up
    to `2^d` less the rank, and `n >= (1 - eps)*2^d` for the largest of them, `eps`."""
    errors, rank = parity_errors(kernel, d, n)
    yield exact(sum(errors), "sum of the errors") == 2**d - rank
    yield exact(n, "queries") >= (1 - max(errors)) * 2**d


@claim(cases=QUERIES, source=OURS, covers=features.KERNELS.remark)
def kernel_bound_is_sharp(d: int, n: int) -> Iterator[Statement]:
    """With the kernel 1{x = y} and `n` distinct queries, every parity has an error of exactly
    `1 - n/2^d`."""
    errors, _ = parity_errors("delta", d, n)
    yield min(errors) == 1 - Fraction(n, 2**d)
    yield max(errors) == 1 - Fraction(n, 2**d)


UNCHECKABLE_LOWER_BOUNDS = [
    uncheckable(
        bound,
        "It ranges over all distributions of features. The dimension lemma is checked on "
        "particular spaces, as are the orthogonality and the constant that lead from it to this.",
    )
    for bound in (features.LOWER_BOUND, features.HARD_FUNCTION)
]
