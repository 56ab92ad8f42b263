"""The R-norm of shallow ReLU networks: its value, weight decay, splines and sparse minimisers.

The R-norm of f on a convex body is the least total variation of a signed measure rho with
f = affine + the integral of relu(b.x + c) d rho, over unit vectors b. For finitely many units,
`r_norm` adds up the jumps of the gradient, and rests on the argument that no measure costs less.
"""

from fractions import Fraction
from itertools import pairwise
from random import Random
from typing import Any

from verify import (
    Ball,
    Box,
    Cube,
    Exact,
    Network,
    Points,
    Reals,
    Statement,
    activate,
    claim,
    compose,
    construction,
    derivative_variation,
    equal,
    exact,
    inputs,
    kink_count,
    l1_error,
    layer,
    least_norm_spline,
    lipschitz,
    path_norm,
    r_norm,
    rebalance,
    reduce_units,
    shallow,
    sup_error,
    uncheckable,
    weight_decay,
)

Unit = tuple[Any, list[Any], Any]  # (a, b, c) for a * relu(b.x + c)
Data = list[tuple[Any, Any]]
Statements = list[Statement]

TALK = (
    "Ardeshir, Hsu, Sanford, Intrinsic dimensionality and generalization properties of the "
    "R-norm inductive bias (talk)"
)
SAVARESE = "Savarese et al., How do infinite width bounded norm networks look in function space?"
HANIN = "Hanin, Ridgeless interpolation with shallow ReLU networks in 1D"
JUMPS = "the argument behind r_norm: every measure for f has at least the jumps of its gradient"

INTERVAL, LINE = Box(x=(-1, 1)), Reals("x")
SEEDS = range(4)
RAMP: list[Unit] = [(1, [1], 0)]

UNCHECKABLE = [
    uncheckable(
        "R-FNORM",
        "The formula for the norm through the Radon transform is about smooth functions on all of "
        "R^d, not about a network with finitely many units.",
    )
]


def _nonzero(random: Random, most: int = 9) -> int:
    return random.choice((-1, 1)) * random.randint(1, most)


def random_units(seed: int, d: int, width: int) -> list[Unit]:
    random = Random(seed)
    return [
        (
            Fraction(_nonzero(random), 4),
            [_nonzero(random, 4) for _ in range(d)],
            Fraction(random.randint(-12, 12), 3),
        )
        for _ in range(width)
    ]


def random_data(seed: int, n: int) -> Data:
    random = Random(seed)
    return [(x, Fraction(_nonzero(random), 2)) for x in sorted(random.sample(range(-20, 21), n))]


@construction
def spline(n: int = 8, seed: int = 0) -> Network:
    """The least-norm interpolant of n seeded points on the line."""
    return least_norm_spline(random_data(seed, n))


@claim(source=TALK, covers="R-NET", erratum="missing hypothesis", corrected="sum_of_weights")
def sum_of_weights_anywhere() -> Statement:
    """Units with |b| = 1 on distinct hyperplanes have R-norm sum |a|.

    The kink of relu(x + 1) only touches [-1, 1], so its norm there is 0.
    """
    return r_norm(shallow([(1, [1], 1)]), on=INTERVAL) == 1


@claim(source=TALK, covers="R-NET", width=(1, 2, 5, 20))
def sum_of_weights(width: int) -> Statement:
    """Units with |b| = 1 on distinct hyperplanes that meet the interior have R-norm sum |a|."""
    random = Random(width)
    units: list[Unit] = [
        (_nonzero(random), [Fraction(1 - t * t, 1 + t * t), Fraction(2 * t, 1 + t * t)], f"1/{t}")
        for t in range(2, width + 2)
    ]
    return (r_norm(shallow(units), on=Ball(2)) == sum(abs(a) for a, _, _ in units)).trusting(JUMPS)


_MERGERS: dict[str, tuple[list[Unit], str]] = {
    "opposite-add": ([(1, [1], 0), (1, [-1], 0)], "2"),
    "opposite-cancel": ([(1, [1], 0), (-1, [-1], 0)], "0"),
    "tangent": ([(1, [1], 1)], "0"),
    "mixed": (
        [(1, [3, 4], 1), ("-1/4", [-6, -8], -2), (2, [1, 1], 0), (7, [1, 0], 1)],
        "5/2 + 2*sqrt(2)",
    ),
}


@claim(source=TALK, covers="R-NET", example=_MERGERS)
def shared_hyperplanes(example: str) -> Statement:
    """The norm is the sum, over hyperplanes that meet the interior, of |sum of a * |b|| on each.
    Opposite units add."""
    units, norm = _MERGERS[example]
    return (r_norm(shallow(units), on=Ball(len(units[0][1]))) == norm).trusting(JUMPS)


@claim(source=TALK, covers="R-TV", seed=SEEDS)
def variation(seed: int) -> Statement:
    """On an interval, the R-norm is the total variation of the derivative inside it."""
    net = shallow(random_units(seed, 1, 12))
    total = derivative_variation(net, on=INTERVAL).value()
    return (r_norm(net, on=INTERVAL) == total).trusting(JUMPS)


@claim(source=TALK, covers="R-TV", n=(2, 8, 64))
def smooth_variation(n: int) -> Statements:
    """For a smooth f the norm is the integral of |f''|. For x^3 on [-1, 1] that is 6, and the
    spline with 2n equal pieces comes within 6/n of it."""
    zero = shallow([], linear=[0])
    integral = l1_error(zero, "6*x", on=INTERVAL).value()
    chords = least_norm_spline((Fraction(k, n), Fraction(k, n) ** 3) for k in range(-n, n + 1))
    return [
        (r_norm(zero, "x^3", on=INTERVAL) == integral).trusting(JUMPS),
        r_norm(chords, on=INTERVAL) == integral - Fraction(6, n),
    ]


@claim(source=SAVARESE, covers="R-TV", seed=SEEDS, tilt=(0, 7, -500))
def cost_without_affine_part(seed: int, tilt: int) -> Statements:
    """If only a constant is free, f on the line costs max(TV(f'), |f'(-inf) + f'(inf)|).

    A network of that cost is built and shown to equal f.
    """
    units = random_units(seed, 1, 6)
    f, far = shallow(units, linear=[tilt]), 20
    bends = sorted({Fraction(-c, b) for _, (b,), c in units})
    step = Fraction(1, 100)  # less than the gap between two bends
    jumps = {t: (f(t + step) - 2 * f(t) + f(t - step)) / step for t in bends}
    ends = f(far + 1) - f(far) + f(-far) - f(-far - 1)
    bending = exact(sum(abs(jump) for jump in jumps.values()))
    # Each jump is shared between a unit that opens to the right and one that opens to the left.
    used = max(-bending, min(ends, bending))
    shares: list[Unit] = [
        ((jump + side * abs(jump) * used / bending) / 2, [side], -side * t)
        for t, jump in jumps.items()
        for side in (1, -1)
    ]
    shares += [(side * (ends - used) / 2, [side], 0) for side in (1, -1)]
    cheapest = shallow(shares, constant=f(0) - shallow(shares)(0))
    cost = max(r_norm(f, on=LINE).value(), abs(ends))
    return [
        equal(cheapest, f, on=LINE),
        (path_norm(cheapest) == cost).trusting(f"no network costs less ({SAVARESE})"),
    ]


@claim(source=TALK, covers="R-DECAY", seed=SEEDS)
def rebalancing(seed: int) -> Statements:
    """Rescaling each unit keeps the function and lowers sum(a^2 + |b|^2) to 2 * sum |a| |b|."""
    net = shallow(random_units(seed, 3, 6))
    balanced = rebalance(net)
    return [
        weight_decay(balanced) == 2 * path_norm(net),
        weight_decay(net) >= 2 * path_norm(net),
        # The difference is affine, and vanishes at the corners of a cube.
        r_norm(balanced, net, on=Reals("x y z")) == 0,
        equal(balanced, net, on=Cube(3)),
    ]


def _cheap_one(a: Fraction) -> Network:
    return shallow([(a, [0], 1 / a)])


@claim(source=TALK, covers="R-DECAY", erratum="missing hypothesis", corrected="rebalancing", cap=2)
def decay_with_capped_biases(cap: int) -> Statement:
    """Weight decay equals twice the least sum |a| over units with |b| = 1 and |c| <= cap.

    That needs free constants. Under the cap, f = 1 costs 1/cap (see `capped_constant`), but
    a * relu(1/a) makes it with as little weight decay as one likes.
    """
    return weight_decay(_cheap_one(Fraction(1, 100))) >= Fraction(2, cap)


@claim(source=TALK, covers="R-DECAY", cap=(1, 2, 10))
def capped_constant(cap: int) -> Statements:
    """With |b| = 1, |c| <= cap and no free constant, f = 1 on [-1, 1] costs 1/cap, since no such
    unit passes cap at 0. Yet a * relu(1/a) is also 1."""
    one = shallow([(Fraction(1, 2 * cap), [side], cap) for side in (1, -1)])
    return [
        path_norm(one) == 1 / shallow([(1, [1], cap)])(0),
        equal(one, 1, on=INTERVAL),
        equal(_cheap_one(Fraction(1, 100)), 1, on=INTERVAL),
    ]


def _with_affine_terms(f: Network) -> Exact:
    return r_norm(f, on=INTERVAL).value() + abs(f(0)) + abs(f(1) - f(0))


@claim(source=TALK, covers="R-FNORM", erratum="false as written", corrected="equivalent_norms")
def norm_without_affine_part() -> Statement:
    """With no free affine part, the least cost is |f|_R + |f(0)| + sum |f(e_k) - f(0)|.

    relu(x) is a network of cost 1, and the formula gives 2.
    """
    return path_norm(shallow(RAMP)) >= _with_affine_terms(shallow(RAMP))


@claim(source=TALK, covers="R-FNORM", seed=SEEDS)
def equivalent_norms(seed: int) -> Statements:
    """On [-1, 1], with |c| <= 1, a network with no free affine part makes f at a cost between 1/3
    and 2 times |f|_R + |f(0)| + |f(1) - f(0)|.

    That bounds the least cost from above. From below it is checked for this network alone.
    """
    random = Random(seed)
    # These units vanish at 0, and two more with kinks at the ends make up the affine part.
    inner: list[Unit] = [
        (_nonzero(random), [1 if t >= 0 else -1], Fraction(-abs(t), 8))
        for t in random.sample(range(-7, 8), 5)
    ]
    value, slope = _nonzero(random), _nonzero(random)
    f = shallow(inner, linear=[slope], constant=value)
    plain = shallow(inner + [(Fraction(value + side * slope, 2), [side], 1) for side in (1, -1)])
    return [
        path_norm(plain) <= 2 * _with_affine_terms(f),
        path_norm(plain) >= _with_affine_terms(f) / 3,
        equal(plain, f, on=INTERVAL),
    ]


def _even(units: list[Unit]) -> Network:
    """The network of the even part of the measure: (b, c) and (-b, -c) share each weight."""
    halves = ((Fraction(a, 2), [s * w for w in b], s * c) for a, b, c in units for s in (1, -1))
    return shallow(halves)


@claim(source=TALK, covers="R-FNORM", erratum="false as written", corrected="even_measure")
def even_measure_without_affine_part() -> Statement:
    """With no free affine part, an even measure is optimal.

    relu(x) fits (0, 0) and (1, 1) at cost 1. An even measure of mass 1 mixes functions
    |x + c|/2, whose slope is at most 1/2, so it needs mass 2.
    """
    steepest = lipschitz(_even(RAMP), on=LINE).value()
    return exact(1 / steepest, "least mass of an even measure") <= path_norm(shallow(RAMP))


@claim(source=TALK, covers="R-FNORM", seed=SEEDS)
def even_measure(seed: int) -> Statements:
    """With a free affine part, a measure's even part makes the same function at no more cost."""
    units = random_units(seed, 2, 6)
    return [
        r_norm(_even(units), shallow(units), on=Reals("x y")) == 0,
        path_norm(_even(units)) <= path_norm(shallow(units)),
    ]


@claim(
    source=TALK,
    covers="R-FNORM",
    erratum="false as written",
    corrected="density",
    mass=(1, 10**3, 10**30),
)
def every_continuous_function(mass: int) -> Statement:
    """Every continuous function is the network of some finite measure.

    A measure of a given mass makes a function with no slope above that mass, but sqrt|x| has a
    steeper chord from 0 to 1/(2 * mass)^2.
    """
    x = Fraction(1, (2 * mass) ** 2)
    return exact(exact(f"sqrt({x})") / x, "slope of a chord of sqrt|x|") <= mass


@claim(source=TALK, covers="R-FNORM", n=(1, 4, 16))
def density(n: int) -> Statement:
    """Networks do come arbitrarily near: a spline with 2n pieces is within 1/(4n) of sqrt|x|."""
    knots = [Fraction(k, n) for k in range(-n, n + 1)]
    net = least_norm_spline([(t * abs(t), abs(t)) for t in knots])
    # With x = t|t|, which runs over [-1, 1] as t does, the error is piecewise polynomial.
    (t,) = inputs("t")
    in_t = Network([t], [net(activate("relu2", t) - activate("relu2", -t))])
    return sup_error(in_t, "abs(t)", on=Box(t=(-1, 1))) == Fraction(1, 4 * n)


_ROW = (Fraction(3, 5), Fraction(4, 5))


@claim(source=TALK, covers="R-PROJ", erratum="typo", corrected="projection")
def projection_transposed() -> Statement:
    """The k x d matrix W of a projection satisfies W^T W = I.

    W^T W is d x d and has rank k. For W = (3/5, 4/5) its first entry is 9/25; W W^T is meant.
    """
    return exact(_ROW[0] ** 2, "first entry of W^T W") == 1


@claim(source=TALK, covers="R-PROJ", seed=SEEDS)
def projection(seed: int) -> Statements:
    """If W W^T = I, then g(Wx) has on a domain the norm that g has on that domain's image."""
    g = shallow(random_units(seed, 1, 12))
    f = compose(g, Network.from_layers([layer([_ROW], activation="identity")]))
    reach = sum(_ROW)
    return [
        r_norm(f, on=Ball(2)) == r_norm(g, on=INTERVAL).value(),
        r_norm(f, on=Box(x=(-1, 1), y=(-1, 1))) == r_norm(g, on=Box(t=(-reach, reach))).value(),
    ]


def _slope_changes(data: Data) -> list[Fraction]:
    slopes = [Fraction(y1 - y0, x1 - x0) for (x0, y0), (x1, y1) in pairwise(data)]
    return [after - before for before, after in pairwise(slopes)]


@claim(source=TALK, covers="R-SPLINE", seed=SEEDS, n=(3, 12))
def spline_is_optimal(seed: int, n: int) -> Statements:
    """The linear spline has the least R-norm among interpolants: the sum of |change of slope|.

    Multipliers that annihilate affine functions, and give at most 1 on every unit, show that no
    interpolant does better.
    """
    data = random_data(seed, n)
    xs, changes = [x for x, _ in data], _slope_changes(data)
    signs = [0, *((change > 0) - (change < 0) for change in changes), 0]
    multipliers = _slope_changes([(xs[0] - 1, 0), *zip(xs, signs), (xs[-1] + 1, 0)])

    def paired(values: list[Any]) -> Any:
        return sum(m * value for m, value in zip(multipliers, values))

    # As a function of its kink, a unit's pairing is linear between the data points.
    on_units = max(abs(paired([max(x - kink, 0) for x in xs])) for kink in xs)
    norm = r_norm(spline(n, seed), on=LINE)
    return [
        norm == sum(map(abs, changes)),
        equal(spline(n, seed), dict(data), on=Points(xs)),
        exact(abs(paired([1] * n)) + abs(paired(xs)), "pairing with affine functions") == 0,
        exact(on_units, "largest pairing with a unit") <= 1,
        norm == paired([y for _, y in data]),
    ]


@claim(source=TALK, covers="R-SPLINE")
def spline_is_not_unique() -> Statements:
    """(0, 0), (1, 0), (2, 1), (3, 3) have two interpolants of the least norm, 2: the spline and
    2 relu(x - 3/2)."""
    data = {0: 0, 1: 0, 2: 1, 3: 3}
    nets = [least_norm_spline(data), shallow([(2, [1], "-3/2")])]
    return [
        *(r_norm(net, on=LINE) == 2 for net in nets),
        *(equal(net, data, on=Points(data)) for net in nets),
        r_norm(*nets, on=LINE) > 0,
    ]


@claim(source=HANIN, covers="R-SPLINE", seed=SEEDS)
def minimisers_follow_the_data(seed: int) -> Statements:
    """Between neighbours whose changes of slope differ in sign, a minimiser cannot leave the chord;
    where both are positive it cannot rise above it, and where both are negative not fall below.

    Checked at each midpoint: to pass 1/1000 to the wrong side of it raises the least norm.
    """
    data = random_data(seed, 10)
    least, changes = r_norm(least_norm_spline(data), on=LINE).value(), _slope_changes(data)
    detours = [
        (Fraction(x0 + x1, 2), (y0 + y1) / 2 + Fraction(side, 1000))
        for ((x0, y0), (x1, y1)), bends in zip(pairwise(data[1:]), pairwise(changes))
        for side in (1, -1)
        if any(side * bend > 0 for bend in bends)
    ]
    return [r_norm(least_norm_spline([*data, point]), on=LINE) > least for point in detours]


@claim(source=TALK, covers="R-REP", erratum="missing hypothesis", corrected="few_units")
def few_units_as_counted() -> Statement:
    """Squared loss + lambda * R-norm on n points has a minimiser with at most n + 1 - d units.

    That holds if the points span R^d affinely. For d = 4, lambda = 0 and the points -e1, 0, e1 with
    labels 0, 1, 0, the loss can be 0. The count allows no unit, but an affine map has a second
    difference of 0 at these points.
    """
    tent = shallow([(-2, [1, 0, 0, 0], 0)], linear=[1, 0, 0, 0], constant=1)
    left, middle, right = (tent(x, 0, 0, 0) for x in (-1, 0, 1))
    return exact(left - 2 * middle + right, "second difference of the labels") == 0


@claim(source=TALK, covers="R-REP", seed=range(2), d=(1, 2, 4), n=(6, 12))
def few_units(seed: int, d: int, n: int) -> Statements:
    """On n points that span R^d affinely, any network can be replaced by one with the same values,
    no greater norm, an affine part and at most n - d - 1 units."""
    random = Random(seed)
    corners = [[int(i == j) for j in range(d)] for i in range(d + 1)]
    points = corners + [[random.randint(-3, 3) for _ in range(d)] for _ in range(n - d - 1)]
    net = shallow(random_units(seed, d, 30))
    reduced, ball = reduce_units(net, points), Ball(d, f"3*sqrt({d})")
    return [
        kink_count(reduced, on=Reals(*ball.variables)) <= n - d - 1,
        equal(reduced, net, on=Points(points)),
        r_norm(reduced, on=ball) <= r_norm(net, on=ball).value(),
    ]
