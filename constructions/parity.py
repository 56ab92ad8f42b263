"""Parity on {-1, 1}^d needs R-norm of order d^1.5 as a ridge function, but only d otherwise.

Norms are taken on the ball of radius sqrt(d). Below, m = floor(d/2), p = d mod 2 and
B = C(d - 2, m - 1). The talk's sawtooth is for even d; the shift by p, the exact constants and the
optimal interpolant are derived here. Claims that hold for every d sweep `d`; those tied to chosen
dimensions call it `size`, so that setting d leaves them alone.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, combinations_with_replacement, count, pairwise, product
from math import ceil, comb, prod
from random import Random
from typing import Any

from constructions._sawtooths import (
    Signs,
    active_share,
    average_sum,
    central,
    hat,
    optimal_sum,
    random_draws,
    random_signs,
    ridge_sum,
    sign_vectors,
    subsample_sum,
)
from constructions.rnorm import TALK
from verify import (
    Ball,
    Cube,
    Exact,
    Network,
    Points,
    Reals,
    SignSum,
    Statement,
    claim,
    construction,
    correlation,
    equal,
    exact,
    kink_count,
    l1_error,
    l2_error,
    least_norm_spline,
    r_norm,
    shallow,
    sup_error,
    uncheckable,
)

Statements = list[Statement]

DERIVED = f"derived here, after {TALK}"
LITTLEWOOD_OFFORD = "the Erdos-Littlewood-Offord theorem, which bounds every unit's correlation"
SMALL, LARGE = range(2, 9), (9, 10, 16, 20, 100, 1000, 1001)
ERRORS = ("1/10", "1/2")

UNCHECKABLE = [
    uncheckable(
        "R-SAMPLE",
        "That least-norm interpolants of n random points approximate parity from n of order d^3, "
        "and fail below d^2, is stated up to constants and logarithms, as is the table of "
        "regression rates. No finite instance can refute either.",
    )
]


def _ball(d: int) -> Ball:
    return Ball(d, f"sqrt({d})")


def _root(d: int) -> Exact:
    return exact(f"sqrt({d})")


def _fits(f: Network | SignSum, d: int, method: str | None = None) -> Statement:
    cube = Cube(d, method=method)
    return equal(f, cube.parity, on=cube)


def _least_norm(d: int) -> Exact:
    """R*"""
    return _root(d) * Fraction(2 ** (d - 1), central(d))


@construction
def average(d: int = 6) -> Network:
    """The sum of all 2^d sawtooths over C(d, m): parity, with R-norm of order d."""
    return average_sum(d).network()


@construction
def ridge(d: int = 6) -> Network:
    """Parity as a zigzag in x1 + ... + xd, with d units."""
    return ridge_sum(d).network()


@construction
def optimal(d: int = 6) -> Network:
    """The interpolant of parity with the least R-norm."""
    return optimal_sum(d).network()


@construction
def subsampled(d: int = 8, k: int = 120, seed: int = 0) -> Network:
    """The average of k random sawtooths, scaled to have parity as its mean."""
    return subsample_sum(d, random_draws(d, k, seed)).network()


@claim(source=TALK, covers="R-MOD", erratum="false as written", corrected="sign_rule", d=(2, 3))
def sum_modulo_two(d: int) -> Statement:
    """On {-1, 1}^d, parity is x1 + ... + xd modulo 2.

    That holds for bits. For signs, the remainder is the same at every point.
    """
    total = " + ".join(Cube(d).variables)
    return equal(ridge(d), f"{total} - 2*floor(({total})/2)", on=Cube(d))


@claim(source=TALK, covers="R-MOD", size=range(2, 5))
def sign_rule(size: int) -> Iterator[Statement]:
    """For every sign vector w, parity(x) = parity(w) * (-1)^((d - w.x)/2)."""
    cube, zero = Cube(size), shallow([], linear=[0] * size)
    for w in sign_vectors(size):
        inner = " + ".join(f"{sign}*{x}" for sign, x in zip(w, cube.variables))
        yield equal(zero, f"{cube.parity} - {prod(w)}*(-1)^(({size} - ({inner}))/2)", on=cube)


@claim(source=TALK, covers="R-RIDGE", d=(*SMALL, 20, 101, 1000))
def ridge_norm(d: int) -> Iterator[Statement]:
    """A ridge network of d units computes parity, with R-norm 2(d - 1) sqrt(d)."""
    f: Network | SignSum = ridge_sum(d)
    if d in SMALL:
        f = ridge(d)
        yield f.width == d
    yield r_norm(f, on=_ball(d)) == 2 * (d - 1) * _root(d)
    yield kink_count(f, on=_ball(d)) == d - 1
    yield _fits(f, d)


@claim(source=TALK, covers="R-RIDGE-LB", d=SMALL, eps=ERRORS)
def ridge_lower_bound(d: int, eps: str) -> Iterator[Statement]:
    """The least R-norm of a ridge function within eps of parity is 2(1 - eps)(d - 1) sqrt(d).

    The shrunken ridge network attains it. Flipping the coordinates one by one, with the two largest
    |w_i| first and last, shows a norm of at least (1 - eps) * sum k_i/|w_i| along a unit vector w,
    where k = (1, 1, 2, ..., 2) and |w_i| falls. The sums of k checked here bound that for every w.
    """
    shrink, cube = 1 - Fraction(eps), Cube(d)
    f, k = ridge_sum(d, shrink), [1, 1] + [2] * (d - 2)
    norm = r_norm(f, on=_ball(d))
    yield norm == 2 * shrink * (d - 1) * _root(d)
    yield sup_error(f, cube.parity, on=cube) == eps
    # If no partial sum of k passes its share, sum k_i/|w_i| >= mean(k) * sum 1/|w_i|.
    excess = max(partial - Fraction(j * sum(k), d) for j, partial in enumerate(accumulate(k), 1))
    yield exact(excess, "largest excess of a partial sum of k") <= 0
    bound = shrink * Fraction(sum(k), d) * d * _root(d)
    least = (norm == bound).trusting("the bound along a path of flips, for every direction w")
    yield least.trusting("the power mean inequality: sum 1/|w_i| >= d^1.5 for unit w")


@claim(source=TALK, covers="R-RIDGE-LB", size=range(2, 6))
def ridge_directions(size: int) -> Iterator[Statement]:
    """Along each w with entries from 1 to 3, the points of that path alone force the norm
    sum k_i |w|/w_i, which is at least 2(d - 1) sqrt(d)."""
    for first, last, *middle in combinations_with_replacement((3, 2, 1), size):
        w = [first, *middle, last]
        levels = accumulate((2 * entry for entry in w), initial=-sum(w))
        zigzag = least_norm_spline((t, (-1) ** j) for j, t in enumerate(levels))
        forced = r_norm(zigzag, on=Reals("t"))
        yield forced == Fraction(1, first) + Fraction(1, last) + sum(Fraction(2, v) for v in middle)
        yield forced >= 2 * (size - 1) * _root(size) / _root(sum(entry**2 for entry in w))


@claim(source=TALK, covers="R-SAW", erratum="missing hypothesis", corrected="sawtooth", size=(3, 5))
def sawtooth_in_odd_dimension(size: int) -> Statement:
    """The sawtooths parity(x) * 1{w.x = 0} add up to C(d, m) times parity.

    That needs an even d. For an odd one w.x is never 0, and they all vanish on the cube.
    """
    height = Fraction((-1) ** (size // 2), comb(size, size // 2))
    narrow = shallow((a * height, [1], c) for a, c in ((1, 1), (-2, 0), (1, -1)))
    return _fits(SignSum(narrow, size, "parity"), size)


@claim(source=TALK, covers="R-SAW", d=SMALL)
def sawtooth(d: int) -> Iterator[Statement]:
    """Three units give s_w = parity(x) * 1{w.x = p} on the cube. For d >= 4 their norm is
    2 sqrt(d), the least for a ridge along w; a hat of half the width costs twice that."""
    w, cube, p = random_signs(Random(d), d), Cube(d), d % 2
    tooth, narrow = (SignSum(hat(d, 1, half), d, {w: prod(w)}).network() for half in (2, 1))
    inner = " + ".join(f"{sign}*{x}" for sign, x in zip(w, cube.variables))
    norm = r_norm(tooth, on=_ball(d))
    yield norm == {2: "sqrt(2)", 3: "3*sqrt(3)/2"}.get(d, 2 * _root(d))
    yield kink_count(tooth, on=_ball(d)) == min(d - 1, 3)
    for net in (tooth, narrow):
        yield equal(net, f"{cube.parity} * relu(1 - abs({inner} - {p}))", on=cube)
    cheapest = least_norm_spline((t, int(t == p)) for t in range(-d, d + 1, 2))
    yield norm == r_norm(cheapest, on=Reals("t")).value() * _root(d)
    if d >= 4:
        yield r_norm(narrow, on=_ball(d)) == 4 * _root(d)


_METHODS = {"units": range(2, 8), "transform": (*SMALL, 15, 20), "symmetry": (*SMALL, *LARGE, 5000)}


@claim(
    source=TALK,
    covers="R-AVG",
    cases=[{"d": d, "method": method} for method, sizes in _METHODS.items() for d in sizes],
)
def average_fits(d: int, method: str) -> Statement:
    """The sum of all sawtooths, divided by C(d, m), equals parity at all 2^d points."""
    return _fits(average_sum(d), d, method)


@claim(source=TALK, covers="R-AVG", d=(*SMALL, *LARGE))
def average_norm(d: int) -> Iterator[Statement]:
    """For d >= 4 the average has R-norm 2^(d+1) sqrt(d) / C(d, m), which is between sqrt(2 pi) d
    and sqrt(2 pi) (d + 1). Opposite sign vectors share kinks, and never cancel."""
    f = average(d) if d in SMALL else average_sum(d)
    norm, kinks = r_norm(f, on=_ball(d)), kink_count(f, on=_ball(d))
    yield norm == {2: "2*sqrt(2)", 3: "4*sqrt(3)"}.get(d, 2 * _root(d) / active_share(d))
    yield kinks == {2: 2, 3: 8}.get(d, (3 + d % 2) * 2 ** (d - 1))
    if d >= 4:
        yield (norm > f"sqrt(2*pi)*{d}") & (norm < f"sqrt(2*pi)*{d + 1}")
    yield _fits(f, d)


def _unit_correlation(b: Signs, c: int) -> Exact:
    """|mean of parity * relu(b.x + c)| / |b|"""
    cube = Cube(len(b))
    mean = correlation(shallow([(1, b, c)]), cube.parity, on=cube).value()
    return abs(mean) / _root(sum(entry**2 for entry in b))


def _dual_bound(d: int) -> Exact:
    """M_d: with b sorted, summing over x1 and x2 leaves at most 2 b1 / 2^d times the number of
    sign vectors in a half-open interval of length 2 b2. Here b1 <= 1/sqrt(d)."""
    most_in_an_interval = max(comb(d - 2, j) for j in {(d - 2) // 2, (d - 1) // 2})
    return exact(Fraction(2 * most_in_an_interval, 2**d)) / _root(d)


@claim(source=DERIVED, covers="R-CORR", d=(*SMALL, 20, 101))
def largest_correlation(d: int) -> Statements:
    """No unit with |b| = 1 has a correlation with parity above M_d = B / (2^(d-1) sqrt(d)), which
    the unit along (1, ..., 1) attains. Affine functions have none."""
    best = exact(_unit_correlation((1,) * d, -(d % 2)), "correlation of the best unit")
    cube = Cube(d)
    # Permuting the inputs keeps parity, so their sum stands for each of them.
    affine = [shallow([], linear=[0] * d, constant=1), shallow([], linear=[1] * d)]
    return [
        best == central(d) / (2 ** (d - 1) * _root(d)),
        (best == _dual_bound(d)).trusting(LITTLEWOOD_OFFORD),
        *(correlation(f, cube.parity, on=cube) == 0 for f in affine),
    ]


@claim(source=DERIVED, covers="R-CORR", size=range(2, 6))
def correlation_of_small_units(size: int) -> Statement:
    """Without that theorem: among all b with entries from 1 to 3, and all real c, the largest
    correlation is M_d. It is piecewise linear in c, with bends where c = -b.x."""
    correlations = (
        _unit_correlation(b, c)
        for b in combinations_with_replacement((1, 2, 3), size)
        for c in range(-sum(b), sum(b) + 1, 2)
    )
    return exact(max(correlations), "largest correlation") == _dual_bound(size)


@claim(source=DERIVED, covers="R-OPT R-CORR", d=(*SMALL, *LARGE))
def least_norm(d: int) -> Statements:
    """The least R-norm of any interpolant of parity is R* = 1/M_d = 2^(d-1) sqrt(d) / B.

    A network attains it, and every interpolant has 1 = mean(f * parity) <= |f|_R * M_d.
    """
    f = optimal(d) if d in SMALL else optimal_sum(d)
    norm = r_norm(f, on=_ball(d))
    return [
        norm == _least_norm(d),
        (norm == 1 / _dual_bound(d)).trusting(LITTLEWOOD_OFFORD),
        kink_count(f, on=_ball(d)) == 2 ** (d - 1 + d % 2),
        _fits(f, d),
    ]


@claim(source=DERIVED, covers="R-OPT R-CORR", d=(*SMALL, 100), eps=ERRORS)
def least_norm_with_error(d: int, eps: str) -> Statements:
    """At L1, L2 or sup error eps, the least R-norm is (1 - eps) R*. Up to error 1/2 that is above
    the paper's lower bound, d/16."""
    shrink, cube = 1 - Fraction(eps), Cube(d)
    f = optimal_sum(d, shrink)
    norm = r_norm(f, on=_ball(d))
    return [
        (norm == shrink / _dual_bound(d)).trusting(LITTLEWOOD_OFFORD),
        norm >= Fraction(d, 16),
        *(error(f, cube.parity, on=cube) == eps for error in (l1_error, l2_error, sup_error)),
    ]


@claim(source=DERIVED, covers="R-OPT R-AVG", most=3000)
def least_norm_is_linear(most: int) -> Statements:
    """sqrt(2) d <= R* < sqrt(2 pi) d for every d from 2 to `most`, where the ratio is near its
    limit. So the talk's "at most about d" hides a constant above 1."""
    squares = [Fraction(4 ** (d - 1), d * central(d) ** 2) for d in range(2, most + 1)]
    bounds = [
        exact(max(squares), "largest (R*/d)^2") < "2*pi",
        exact(min(squares), "least (R*/d)^2") == 2,
        exact(squares[-1], "last (R*/d)^2") > f"2*pi*(1 - 2/{most})",
    ]
    formula = "the formula for R* at every d; least_norm proves it at those that it lists"
    return [bound.trusting(formula) for bound in bounds]


@claim(source=DERIVED, covers="R-OPT R-AVG", d=(*SMALL, *LARGE))
def average_is_nearly_optimal(d: int) -> Statement:
    """For d >= 4 the average's norm is R* times d/(d - 1) if d is even, and (d + 1)/d if odd.
    For d = 2 and 3 it is R*."""
    excess = Fraction(d + d % 2, d + d % 2 - 1) if d >= 4 else 1
    least = r_norm(optimal_sum(d), on=_ball(d)).value()
    return (r_norm(average_sum(d), on=_ball(d)) == excess * least).trusting(LITTLEWOOD_OFFORD)


@claim(source=TALK, covers="R-SEP", erratum="informal", corrected="separation", size=(2, 3))
def separation_in_every_dimension(size: int) -> Statement:
    """No least-norm interpolant of parity is a ridge function.

    The talk compares orders of growth, and is right from d = 4 on. For d = 2 and 3 the ridge
    network is optimal.
    """
    ball = _ball(size)
    beaten = r_norm(optimal(size), on=ball) < r_norm(ridge(size), on=ball).value()
    return beaten.trusting(LITTLEWOOD_OFFORD)


@claim(source=TALK, covers="R-SEP", d=(*range(2, 13), 100, 1000))
def separation(d: int) -> Statement:
    """From d = 4 on, an interpolant has a smaller norm than the best ridge function, so no
    minimiser is one. From d = 8 on it beats every ridge function within 1/2, and not before."""
    norm = r_norm(optimal_sum(d), on=_ball(d))
    best, rough = (
        r_norm(ridge_sum(d, scale), on=_ball(d)).value() for scale in (1, Fraction(1, 2))
    )
    return (
        (norm < best if d >= 4 else norm == best) & (norm < rough if d >= 8 else norm >= rough)
    ).trusting("that these networks are the best of their kinds (ridge_lower_bound, least_norm)")


_ENOUGH = {8: 120, 12: 228, 20: 530}


@claim(source=DERIVED, covers="R-SUB", cases=[{"size": d, "k": k} for d, k in _ENOUGH.items()])
def subsample(size: int, k: int) -> Statements:
    """For even d >= 4, the average of k random sawtooths has width at most 3k and norm exactly
    2 sqrt(d)/q, with q = C(d, m)/2^d. This seeded draw is within 1/2 of parity everywhere."""
    network, cube = subsampled(size, k), Cube(size)
    f = network if size in SMALL else subsample_sum(size, random_draws(size, k, 0))
    return [
        sup_error(f, cube.parity, on=cube) <= "1/2",
        r_norm(f, on=_ball(size)) == 2 * _root(size) / active_share(size),
        network.width <= 3 * k,
    ]


@claim(
    source=DERIVED,
    covers="R-SUB",
    cases=[{"size": 4, "k": 1}, {"size": 4, "k": 2}, {"size": 6, "k": 1}],
)
def subsample_mean_square(size: int, k: int) -> Statement:
    """Over all draws of k sawtooths, the mean square error averages (1 - q)/(kq)."""
    cube, q = Cube(size), active_share(size)
    errors: list[Any] = [
        l2_error(subsample_sum(size, list(draws)), cube.parity, on=cube).value() ** 2
        for draws in product(sign_vectors(size), repeat=k)
    ]
    return exact(Fraction(sum(errors), len(errors)), "expected mean square error") == (1 - q) / (
        k * q
    )


def _risk(d: int, k: int) -> Fraction:
    """2^(d-1) P(|N - kq| > kq/2) for N ~ Bin(k, q): x and -x have the same N active sawtooths."""
    hit, total = active_share(d).as_integer_ratio()
    term, outside = (total - hit) ** k, 0
    for n in range(k + 1):
        outside += term if 2 * abs(n * total - k * hit) > k * hit else 0
        term = term * (k - n) * hit // ((n + 1) * (total - hit))
    return Fraction(2 ** (d - 1) * outside, total**k)


@claim(source=DERIVED, covers="R-SUB", cases=[{"size": d, "k": k} for d, k in _ENOUGH.items()])
def subsample_size(size: int, k: int) -> Statements:
    """The exact union bound first gives sup error 1/2 with probability 9/10 at this k, though
    it is not monotone in k. Chernoff's k = 12 ln(10 * 2^d)/q passes it too."""
    risk = Fraction(1, 10)
    chernoff = ceil(exact(f"12*log(10*2^{size})/({active_share(size)})").enclose()[1])
    later = [_risk(size, n) for n in range(k, k + 10)]
    first = next(n for n in count(1) if _risk(size, n) <= risk)
    return [
        exact(first, "least k that passes") == k,
        exact(max(b - a for a, b in pairwise(later)), "largest rise of the risk") > 0,
        exact(_risk(size, int(chernoff)), "risk at Chernoff's k") <= risk,
    ]


@claim(
    source=DERIVED,
    covers="R-SAMPLE",
    cases=[{"size": 12, "n": 6, "error": "1/2"}, {"size": 64, "n": 200, "error": "3/4"}],
)
def small_sample(size: int, n: int, error: str) -> Iterator[Statement]:
    """Every least-norm interpolant of this seeded sample is at least `error` from parity in L2.

    One unit for each point fits it with some norm U, and a function of norm at most U is at least
    1 - U/R* from parity.
    """
    sample = sorted(set(random_draws(size, n, 0)))
    masks = [sum(1 << j for j in range(size) if x[j] < 0) for x in sample]
    gaps = [2 * min((a ^ b).bit_count() for b in masks if b != a) for a in masks]
    f = shallow((Fraction(prod(x), gap), x, gap - size) for x, gap in zip(sample, gaps))
    cube, norm = Cube(size), r_norm(f, on=_ball(size)).value()
    distance = exact(1 - norm * _dual_bound(size), "1 - U/R*")
    yield (distance >= error).trusting(LITTLEWOOD_OFFORD)
    yield equal(f, cube.parity, on=Points(sample))
    yield norm <= _root(size) * sum(Fraction(1, gap) for gap in gaps)
    if size <= 16:
        yield l2_error(f, cube.parity, on=cube) >= distance
