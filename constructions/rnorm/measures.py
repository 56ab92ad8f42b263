"""Functions as measures over units: the affine part, even measures, density and projections."""

from fractions import Fraction
from random import Random

from constructions._results import norms
from constructions._sources import NORM_TALK, OURS
from constructions.rnorm.notation import (
    INTERVAL,
    LINE,
    SEEDS,
    Statements,
    Unit,
    nonzero,
    random_units,
)
from verify import (
    Ball,
    Box,
    Exact,
    Network,
    Reals,
    Statement,
    activate,
    claim,
    compose,
    equal,
    exact,
    inputs,
    layer,
    least_norm_spline,
    lipschitz,
    min_error,
    path_norm,
    r_norm,
    shallow,
    sup_error,
    uncheckable,
)

RAMP: list[Unit] = [(1, [1], 0)]

UNCHECKABLE = [
    uncheckable(
        norms.MEASURES,
        "The equivalence, and that a minimum exists, rest on limits and compactness in the space "
        "of all measures. What is checked is the even part of finite ones.",
    ),
    uncheckable(
        norms.RADON,
        "The formula for the norm through the Radon transform is about smooth functions on all of "
        "R^d, not about a network with finitely many units.",
    ),
]


def _with_affine_terms(f: Network) -> Exact:
    return r_norm(f, on=INTERVAL).value() + abs(f(0)) + abs(f(1) - f(0))


@claim(
    erratum="false as written", corrected="equivalent_norms", source=NORM_TALK, covers=norms.RADON
)
def norm_without_affine_part() -> Statements:
    """If f is smooth enough, the least mass of a measure that makes it on the domain, with no free
    affine part, is its R-norm plus |f(0)| plus the sum of |f(e_k) - f(0)|.

    On [-1, 1], with biases up to 1, the smooth `1 + x` is the one unit `relu(x + 1)`, of mass 1.
    The formula gives 2.
    """
    f, unit = shallow([], linear=[1], constant=1), shallow([(1, [1], 1)])
    return [path_norm(unit) >= _with_affine_terms(f), equal(unit, f, on=INTERVAL)]


@claim(seed=SEEDS, source=OURS, covers=norms.RADON.remark)
def equivalent_norms(seed: int) -> Statements:
    """For these seeded f on [-1, 1], a network with `abs(c) <= 1` and no free affine part makes f
    at a cost between 1/3 and 2 times |f|_R + |f(0)| + |f(1) - f(0)|.

    That bounds the least cost from above. From below it is checked for this network alone.
    """
    random = Random(seed)
    # These units vanish at 0, and two more with kinks at the ends make up the affine part.
    inner: list[Unit] = [
        (nonzero(random), [1 if t >= 0 else -1], Fraction(-abs(t), 8))
        for t in random.sample(range(-7, 8), 5)
    ]
    value, slope = nonzero(random), nonzero(random)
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


@claim(
    erratum="false as written", corrected="even_measure", source=NORM_TALK, covers=norms.MEASURES
)
def even_measure_without_affine_part() -> Statement:
    """An even measure attains the least value of the mean square loss plus `2*lambda` times the
    mass, over all signed measures, with no free affine part.

    Take the data (0, 0) and (1, 1), and `lambda = 1/100`. Then `relu(x)` has the value 1/50. An
    even measure whose function rises by `s` between the two points has a mass of at least
    `2*abs(s)` and a loss of at least `(1 - s)^2/4`, so that its value is at least 24/625.
    """
    penalty, ramp = 2 * Fraction(1, 100), shallow(RAMP)
    attained = (ramp(0) ** 2 + (ramp(1) - 1) ** 2) / 2 + penalty * path_norm(ramp)
    (s,), steepest = inputs("s"), lipschitz(_even(RAMP), on=LINE).value()
    # A rise beyond [-1, 1] only adds to both terms.
    cost = Network([s], [abs(s) * (penalty / steepest)])
    least = min_error(cost, "-(1 - s)^2/4", on=Box(s=(-1, 1)))
    return (least <= attained).trusting("an even measure mixes the functions |x + c|/2")


@claim(seed=SEEDS, source=OURS, covers=norms.MEASURES.step)
def even_measure(seed: int) -> Statements:
    """For these seeded networks, the even part of the measure makes the same function up to an
    affine part, at no more cost."""
    units = random_units(seed, 2, 6)
    return [
        r_norm(_even(units), shallow(units), on=Reals("x y")) == 0,
        path_norm(_even(units)) <= path_norm(shallow(units)),
    ]


@claim(
    expect="refuted",
    corrected="density",
    mass=(1, 10**3, 10**30),
    source=OURS,
    covers=norms.FUNCTION_SPACE.remark,
)
def every_continuous_function(mass: int) -> Statement:
    """Control: a measure of the listed mass makes `sqrt(abs(x))` exactly.

    Such a measure allows no slope above its mass, and the chord from 0 to `1/(2*mass)^2` is
    steeper. This is no erratum: the talk's remark on continuous functions is informal, and it
    defines its space by a finite norm.
    """
    x = Fraction(1, (2 * mass) ** 2)
    return exact(exact(f"sqrt({x})") / x, "slope of a chord of sqrt|x|") <= mass


@claim(n=(1, 4, 16), source=OURS, covers=norms.FUNCTION_SPACE.remark)
def density(n: int) -> Statement:
    """A spline with `2*n` pieces is at a distance of exactly `1/(4*n)` from `sqrt(abs(x))` on [-1,
    1].

    It is measured in `t`, where `x = t*abs(t)`.
    """
    knots = [Fraction(k, n) for k in range(-n, n + 1)]
    net = least_norm_spline([(t * abs(t), abs(t)) for t in knots])
    # x runs over [-1, 1] as t does, and the error is piecewise polynomial in t.
    (t,) = inputs("t")
    in_t = Network([t], [net(activate("relu2", t) - activate("relu2", -t))])
    return sup_error(in_t, "abs(t)", on=Box(t=(-1, 1))) == Fraction(1, 4 * n)


_ROW = (Fraction(3, 5), Fraction(4, 5))


@claim(erratum="typo", corrected="projection", source=NORM_TALK, covers=norms.PROJECTION)
def projection_transposed() -> Statement:
    """The matrix W of a projection, with `k` rows and `d` columns, has W^T W equal to the identity
    of size `k`.

    W^T W has size `d`. For W = (3/5, 4/5) its first entry is 9/25; W W^T is meant.
    """
    return exact(_ROW[0] ** 2, "first entry of W^T W") == 1


@claim(seed=SEEDS, source=OURS, covers=norms.PROJECTION)
def projection(seed: int) -> Statements:
    """For W = (3/5, 4/5) and these seeded networks g, the function g(Wx) has on a disc and on a
    square the norm that g has on their images."""
    g = shallow(random_units(seed, 1, 12))
    f = compose(g, Network.from_layers([layer([_ROW], activation="identity")]))
    reach = sum(_ROW)
    return [
        r_norm(f, on=Ball(2)) == r_norm(g, on=INTERVAL).value(),
        r_norm(f, on=Box(x=(-1, 1), y=(-1, 1))) == r_norm(g, on=Box(t=(-reach, reach))).value(),
    ]
